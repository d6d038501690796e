package e2e

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/internal/pointer"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle/holder"
)

// editJSON changes the fields of a state file.
func editJSON(m *harness.Machine, path string, changes map[string]any) {
	m.T.Helper()
	var fields map[string]any
	harness.Check(m.T, json.Unmarshal([]byte(m.ReadFile(path)), &fields))
	maps.Copy(fields, changes)
	encoded, err := json.Marshal(fields)
	harness.Check(m.T, err)
	m.WriteFile(path, string(encoded))
}

func terminate(m *harness.Machine) {
	m.T.Helper()
	m.Signal(syscall.SIGTERM)
	expectEqual(m.T, "exit code after SIGTERM", m.AwaitExit(), 0)
}

func startFrom(m *harness.Machine, dir string, args ...string) {
	m.T.Helper()
	cmd := m.Command(append([]string{"run", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Dir = dir
	m.StartCommand(cmd)
}

func TestContinueRestartsWhatSIGTERMStopped(t *testing.T) {
	m := startedMachine(t, "")
	running, stopped := idleSession(m), idleSession(m)
	m.Run("stop", stopped.ID)
	terminate(m)
	p, err := pointer.Read(m.Paths.Pointer())
	harness.Check(t, err)
	if len(p.Sessions) != 1 || p.Sessions[0].ID != running.ID || p.Sessions[0].Dir != running.Dir || p.TTLSeconds != 4*3600 {
		t.Fatalf("pointer = %+v, want the running session for 4 hours", p)
	}

	startFrom(m, running.Dir, "--continue")
	resumed := m.AwaitState(running.ID, protocol.Idle)
	harness.Contains(t, m.ReadFile("/proc", strconv.Itoa(resumed.PID), "cmdline"), "--resume="+p.Sessions[0].Conversation+"\x00")
	expectEqual(t, "the stopped session", m.Session(stopped.ID).State, protocol.Stopped)
	expectEqual(t, "prompts sent", strings.Count(m.FakeInput(), `"role":"user"`), 2)
	expectEqual(t, "workspaces", len(m.Status().Workspaces), 1)
}

func TestADeliberateEndClearsThePointer(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Machine){
		"shutdown":                (*harness.Machine).Shutdown,
		"shutdown with no daemon": func(m *harness.Machine) { m.Kill(); m.Run("shutdown") },
		"Ctrl-C":                  func(m *harness.Machine) { m.Signal(syscall.SIGINT); m.AwaitExit() },
	} {
		t.Run(name, func(t *testing.T) {
			m := startedMachine(t, "")
			wanted, other := idleSession(m), idleSession(m)
			harness.Eventually(t, "the pointer", func() bool { return harness.Exists(m.Paths.Pointer()) })
			end(m)
			expectNoFile(t, m.Paths.Pointer())

			startFrom(m, "/", "--continue", "--session-id", wanted.ID)
			m.AwaitState(wanted.ID, protocol.Idle)
			expectEqual(t, "the other session", m.Session(other.ID).State, protocol.Stopped)
		})
	}
}

func TestContinueAfterAPowerCut(t *testing.T) {
	m := startedMachine(t, "")
	id := m.NewSession(harness.Fake, "only once "+harness.Script(harness.Bash("touch made")))
	open := m.AwaitApproval(id)
	m.Kill()
	harness.Check(t, syscall.Kill(harness.Parent(agentPID(m, id)), syscall.SIGKILL))
	harness.Eventually(t, "the agent to end", func() bool { return len(m.Processes()) == 0 })
	editJSON(m, m.Paths.Pointer(), map[string]any{"boot_id": "an earlier boot"})
	editJSON(m, filepath.Join(holderFolder(m, id), holder.CardFile), map[string]any{"boot": "an earlier boot"})

	m.Start("--continue")
	m.AwaitState(id, protocol.Idle)
	expectOutcomes(t, m.Transcript(id), protocol.TurnCut)
	m.Refused("approve", open.ID)
	expectEqual(t, "times the cut prompt was sent", strings.Count(m.FakeInput(), "only once"), 1)
	harness.Contains(t, m.Run("log", id), "restarted")
}

func agentPID(m *harness.Machine, id string) int {
	m.T.Helper()
	card, err := holder.ReadCard(holderFolder(m, id))
	harness.Check(m.T, err)
	return card.Agent.PID
}

func TestADoubtfulPointerContinuesNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	for why, changes := range map[string]map[string]any{
		"expired":         {"updated": time.Now().Add(-5 * time.Hour)},
		"future":          {"updated": time.Now().Add(time.Hour)},
		"another machine": {"machine_id": "elsewhere"},
		"newer":           {"version": 99},
		"damaged":         nil,
	} {
		t.Run(why, func(t *testing.T) {
			m := startedMachine(t, "")
			s := idleSession(m)
			terminate(m)
			if editJSON(m, m.Paths.Pointer(), changes); changes == nil {
				m.WriteFile(m.Paths.Pointer(), m.ReadFile(m.Paths.Pointer())[:40])
			}

			m.Start("--continue")
			harness.Eventually(t, "the reason", func() bool { return strings.Contains(m.Output(), why) })
			expectEqual(t, "state", m.Session(s.ID).State, protocol.Stopped)
			m.Send(s.ID, "nothing was deleted")
			expectOutcomes(t, m.AwaitTurns(s.ID, 2), protocol.TurnDone, protocol.TurnDone)
		})
	}
}
