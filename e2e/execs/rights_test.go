package execs

import (
	"os"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func TestCommandsHaveAnAgentsRightsAndAgentsStartNone(t *testing.T) {
	m, s := started(t, "")
	desk := harness.New(t)
	desk.Start()
	expect.Equal(t, "rcd connect", network.Connect(m, "desk", desk.Run("pair", "--url")).Code, 0)
	harness.Contains(t, m.Run("exec", s.ID, "--", "rcd", "ls"), s.Slug)
	harness.Contains(t, m.Try("exec", s.ID, "--", "rcd", "send", s.ID, "hi").Stderr, "may only read")
	harness.Contains(t, m.Try("exec", s.ID, "--", "env", "-u", "RCD_EXEC_OF", "rcd", "--machine", "desk", "ls").Stderr,
		"may not act on another machine")
	harness.Contains(t, awaitEnd(m, s, bang(m, s, "rcd pair --url")).Tool.Output.Text, "may only read")
	harness.Contains(t, m.Run("audit", s.ID), "rcd send "+s.ID+" hi", "rcd pair --url", "— from ")

	m.PlayTurn(s.ID, harness.Bash("rcd exec "+s.ID+" -- touch made 2>refusal"))
	harness.Contains(t, m.ReadFile(s.Dir, "refusal"), "may only read")
	expect.NoFile(t, s.Dir, "made")
}

func TestTheSettingTurnsCommandsOff(t *testing.T) {
	m, s := started(t, "terminal = false")
	expectOff(t, m, s, "terminal = false")
}

func expectOff(t *testing.T, m *harness.Machine, s protocol.Session, cause string) {
	t.Helper()
	r := m.Try("exec", s.ID, "--", "touch", "made")
	expect.Equal(t, "exit code", r.Code, 255)
	harness.Contains(t, r.Stderr, cause, "hint:")
	_, err := harness.TryCall(m, protocol.StartExec, protocol.StartExecArgs{Session: s.ID, Command: "touch made"})
	if err == nil {
		t.Fatal("! was accepted")
	}
	harness.Contains(t, err.Error(), cause)
	expect.NoFile(t, s.Dir, "made")
}

func TestThePolicyTurnsCommandsOff(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	setPolicy := func(text string) {
		m.WriteFile(m.Dir+"/etc/rcd/new", text)
		harness.Check(t, os.Rename(m.Dir+"/etc/rcd/new", m.Dir+"/etc/rcd/policy.toml"))
	}
	setPolicy("terminal = false")
	// The daemon gets a mount namespace in which /etc is a folder of the test's.
	m.StartCommand(m.Program(harness.NeedProgram(t, "unshare"),
		"--mount", "sh", "-c", `"$0" -n --bind "$1" /etc && exec rcd run --yes --listen "$2"`,
		harness.NeedProgram(t, "mount"), m.Dir+"/etc", network.Address()))
	s := prepare(m)
	expectOff(t, m, s, "forbids running commands")
	for _, limit := range []string{"agents = ['fake']", "modes = ['worktree']"} {
		setPolicy(limit)
		expectOff(t, m, s, "limits agents or modes")
		setPolicy(limit + "\nterminal = true")
		m.Run("exec", s.ID, "--", "sh", "-c", ":")
	}

	joined := tmux.Open(m, 100, 20, "rcd", "shell", s.ID)
	joined.Await("to leave this running")
	joined.Enter("echo $((6*7))")
	joined.Await("42")
	tmux.Open(m, 100, 20, "rcd", "shell", s.ID, "--terminal", "none").Await("one of: " + m.Session(s.ID).Shells[0].ID)
	setPolicy("terminal = false")
	joined.Enter("touch typed")
	joined.Await("forbids running commands", "[exit 255]")
	tmux.Open(m, 100, 20, "rcd", "shell", s.ID).Await("forbids running commands", "[exit 255]")
	expect.NoFile(t, s.Dir, "typed")

	setPolicy("terminal = maybe")
	expectOff(t, m, s, "policy.toml")
}

func TestCommandsAreLimitedInNumber(t *testing.T) {
	m, s := started(t, "")
	var last string
	for range 8 {
		last = bang(m, s, "sleep 600")
	}
	harness.Contains(t, m.Try("exec", s.ID, "--", "sh", "-c", ":").Stderr, "8 commands are running")
	expect.Counted(m, "execs_over_limit", 1)
	harness.Call(m, protocol.StopExec, protocol.ExecArgs{Session: s.ID, Item: last})
	m.Run("exec", s.ID, "--", "sh", "-c", ":")
}
