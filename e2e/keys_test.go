package e2e

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

func TestClaudeGetsARenewedKeyWithoutARestart(t *testing.T) {
	m := claudeMachine(t)
	delete(m.Env, "ANTHROPIC_API_KEY")
	m.WriteFile(m.Paths.KeyFile(), "ANTHROPIC_API_KEY=sk-ant-dummy-old\n")
	m.Start()
	id := m.NewSession(harness.Claude, "hello")
	m.AwaitTurns(id, 1)
	pid := m.Session(id).PID
	expectEqual(t, "first key", m.Model.Last().Key, "sk-ant-dummy-old")

	m.WriteFile(m.Paths.KeyFile(), "\ufeff# renewed\r\nANTHROPIC_API_KEY=sk-ant-dummy-new\r\n")
	m.Send(id, "again")
	m.AwaitTurns(id, 2)
	expectEqual(t, "next key", m.Model.Last().Key, "sk-ant-dummy-new")
	expectEqual(t, "agent pid", m.Session(id).PID, pid)
	holders := m.Finish(m.Program("grep", "-rl", "sk-ant-dummy", m.Paths.State, m.Dir+"/output")).Stdout
	expectEqual(t, "files that hold a key", holders, m.Paths.KeyFile()+"\n")
}

func TestADamagedKeyFileIsReportedAndTheLastKeysStay(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.WriteFile(m.Paths.KeyFile(), "SOME_KEY=good\n")
	m.Start()
	m.WriteFile(m.Paths.KeyFile(), "sk-pasted-alone\n")
	problems := m.AwaitMachine("a problem", func(machine protocol.Machine) bool { return strings.Contains(fmt.Sprint(machine.Problems), "line 1") }).Problems
	expectEqual(t, "whether the problem quotes the file", strings.Contains(fmt.Sprint(problems), "sk-pasted"), false)
	harness.Contains(t, m.ReadFile("/proc", fmt.Sprint(idleSession(m).PID), "environ"), "SOME_KEY=good\x00")
}
