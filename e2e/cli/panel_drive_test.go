package cli

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

// panelAgree answers the question on the screen, once a key would count.
func panelAgree(w *tmux.Window, question ...string) {
	w.Await(append(question, "[y]")...)
	w.Press("y")
}

func TestThePanelTakesASessionFromItsPromptToAMerge(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	w := tmux.Open(m, 80, 24, "rcd", "run", "--yes", "--listen", "127.0.0.1:0", "--agent", harness.Fake)
	w.Await("link connected", "s start")
	w.Press("s")
	w.Await("Start a session", "repo", harness.Fake)
	w.Paste("Greet\n" + harness.Script(harness.Bash("echo hello >greeting; echo world >>greeting")))
	w.Press("Enter")
	w.Await("waiting", harness.Fake+" repo", "a answer")
	id := harness.RunJSON[[]protocol.Session](m, "ls", "--json")[0].ID

	w.Press("a", "n") // the n is typed before the request appears, so it must not deny
	panelAgree(w, "wants approval", "echo world >>greeting")
	w.Await("Allowed: Bash", "idle", "+2 -0")

	w.Press("r")
	w.Await("greeting", "2 │ +world", "c commit")
	m.WriteFile(m.Session(id).Dir+"/unseen", "text\n")
	w.Press("c")
	panelAgree(w, "Commit 1 file?")
	w.Await("That did not work", "changed")
	w.Press("r")
	w.Await("unseen", "c commit")
	w.Press("c")
	panelAgree(w, "Commit 2 files?")
	w.Await("m merge")
	w.Press("m")
	panelAgree(w, "Merge into main?")
	w.Await("nothing has changed")
	expect.Equal(t, "main's greeting", m.Git(m.Repo, "show", "main:greeting"), "hello\nworld")
}

func TestThePanelAttachesStopsAndAsksBeforeCtrlCEndsWork(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	w := tmux.Open(m, 160, 50, "rcd", "run", "--yes", "--listen", "127.0.0.1:0")
	w.Await("link connected")
	quiet := m.Run("new", "--agent", harness.Fake, "--title", "Quiet", harness.Script(harness.Say("said before")))
	m.AwaitTurns(quiet, 1)
	w.Await("Quiet idle")
	busy := m.Run("new", "--agent", harness.Fake, "--title", "Busy", harness.Script(harness.Hold("work")))
	m.Model.AwaitHold("work")
	agent := m.Session(busy).PID
	w.Await("Busy working", "Scan to pair")

	// The selection has stayed with Quiet, though Busy is now above it. A doubled key attaches once.
	w.Press("Enter", "Enter")
	w.Await("said before")
	w.Type("half")
	w.Press("C-c")
	w.Await("Workspaces")
	w.Press("Enter")
	w.Await("› half")
	w.Enter(" and whole")
	m.AwaitText(quiet, protocol.KindUser, "half and whole")
	m.AwaitTurns(quiet, 2)
	w.Press("C-c")
	w.Await("Busy working", "Quiet idle")

	w.Press("C-c", "C-c")
	if screen := w.Await("Stop rcd?", "Busy: working"); strings.Contains(screen, "Quiet") {
		t.Errorf("the question names a session at rest:\n%s", screen)
	}
	w.Press("n")
	w.Await("Workspaces")
	w.Press("x")
	panelAgree(w, "Quiet", "Stop this session?")
	w.Await("Stopped Quiet", "Quiet stopped", "Busy working")
	if !harness.Alive(agent) {
		t.Fatal("the working agent has ended")
	}

	w.Press("C-c")
	panelAgree(w, "Stop rcd?")
	w.Await("[exit 0]")
	if harness.Alive(agent) {
		t.Error("the agent has outlived rcd")
	}
}
