package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/internal/protocol"
)

// appGoTo opens one of the only machine's screens, from another of them.
func appGoTo(phone *browser.Phone, screen string) {
	browser.Eval[string](phone, `location.hash = location.hash.split("/", 2).join("/") + "/`+screen+`"`)
}

func TestAppShowsNothingStaleAndFailsNothingSilently(t *testing.T) {
	t.Parallel()
	gateway := browser.NewGateway(t)
	m := harness.New(t)
	m.Start(append(gateway.Flags(), "--mode", "same-dir")...)
	id := m.Run("new", "--agent", "demo", "--title", "The task", "hello")
	phone := browser.Pair(m)
	browser.Enter(phone, "The task")

	// What is done elsewhere reaches a screen that is already open.
	appGoTo(phone, "rules")
	phone.See("No rules")
	ask := m.AwaitApproval(id)
	harness.Call(m, protocol.Decide, protocol.DecideArgs{Approval: ask.ID, Verdict: protocol.AllowAlways})
	phone.See(ask.Rule.Text)
	m.AwaitTurns(id, 1)
	m.Run("rules", "withdraw", ask.ID)
	phone.See("No rules")

	appGoTo(phone, "session/"+id)
	appSend(phone, "/model instant")
	phone.Find(".chip", "instant")

	// A warning stays with its session.
	appGoTo(phone, "new")
	phone.Type("Prompt", harness.Script(harness.Bash("echo proposed")))
	phone.Choose("Agent", harness.Fake)
	phone.Tap("Start")
	phone.Await(`document.querySelector("main .callout.warning")`)
	phone.Check("session-warning")
	second := browser.Eval[string](phone, `location.hash.split("/").pop()`)
	appGoTo(phone, "decisions/"+second)
	phone.See("No decisions yet")
	if browser.Eval[bool](phone, `!!document.querySelector(".callout.warning")`) {
		t.Error("a session's warning follows to other screens")
	}
	harness.Call(m, protocol.Decide, protocol.DecideArgs{
		Approval: m.AwaitApproval(second).ID, Verdict: protocol.AllowEdited, Input: []byte(`{"command":"echo edited"}`),
	})
	phone.Find(".command", "echo edited")
	phone.See("Instead of: echo proposed")
	phone.Check("decisions-edited")
	m.AwaitTurns(second, 1)

	// A commit fails after its sheet and its screen have closed.
	hook := filepath.Join(m.Repo, ".git/hooks/pre-commit")
	m.WriteFile(hook, `#!/bin/sh
touch "$HOME/began"
until test -e "$HOME/go"; do sleep 0.05; done
printf '\033[31mlint\033[0m says no'
exit 1
`)
	harness.Check(t, os.Chmod(hook, 0o700))
	m.PutFiles(m.Repo, "new.txt", "new\n")
	appGoTo(phone, "changes/"+second+"/0")
	phone.Tap("Commit…")
	phone.Tap("Commit")
	phone.See("Are you sure?")
	phone.SwipeBack() // from a sheet that has taken another's place
	phone.SeeNo("Are you sure?")
	phone.Tap("Commit…")
	phone.Tap("Commit")
	phone.Tap("Go ahead")
	harness.Eventually(t, "the hook to begin", func() bool { return harness.Exists(m.Home, "began") })
	phone.Tap("Close")
	appGoTo(phone, "session/"+second)
	phone.Await(`document.querySelector(".composer")`)
	m.WriteFile(filepath.Join(m.Home, "go"), "")
	phone.See("Changes: git commit failed", "lint says no")
	phone.Check("late-failure")
	phone.Tap("Dismiss")
	phone.SeeNo("lint says no")

	gateway.SetDown(true)
	phone.See("The machine does not answer")
	for _, screen := range []string{
		"rules", "trash", "doctor", "import/x", "decisions/" + id, "checkpoints/" + id, "changes/" + id + "/0",
		"changes/" + id + "/0/new.txt", "session/" + id,
	} {
		appGoTo(phone, "devices")
		phone.SeeNo("This loads when the link is back.")
		appGoTo(phone, screen)
		phone.See("This loads when the link is back.")
		if strings.Contains(phone.Text(), "Loading…") {
			t.Errorf("the screen %s claims to be loading with no link", screen)
		}
	}
	gateway.SetDown(false)
	phone.See("set the model to instant")
}

func TestAppOffersTheRemedyAndNamesNoCommand(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	appCommit(m, ".rcd.toml", `setup = 'seq 20000; printf "\033[31mmissing\033[0m-$((6*7))"; exit 1'`)
	m.Start()
	phone, id := browser.OpenSession(m, harness.Script(harness.Hold("turn")))
	namesNoCommand := func(screen string) {
		t.Helper()
		phone.Check(screen)
		if _, after, found := strings.Cut(phone.Text(), "rcd "); found {
			t.Errorf("the screen %s says: rcd %.80s", screen, after)
		}
	}
	phone.See("The setup failed", "missing-42", "Run it again, or skip it.")
	phone.Await(`((box) => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 2)` +
		`(document.querySelector(".output"))`)
	namesNoCommand("setup-end")
	harness.Contains(t, m.Run("log", id), "rcd setup the-task")
	phone.Tap("Show from the start")
	phone.See("1 2 3 4")
	phone.Tap("Skip it")

	m.AwaitState(id, protocol.Working)
	dir := m.Session(id).Dir
	m.PutFiles(dir, "new.txt", "new\n")
	phone.Tap("Changes")
	phone.Tap("More")
	phone.Tap("Update from main")
	phone.See("Wait for the turn to end")
	namesNoCommand("remedy-button")
	phone.Tap("Interrupt the turn")
	phone.See("You can try again")
	m.AwaitTurns(id, 1)
	phone.Tap("Close")

	m.Run("stop", id)
	harness.Check(t, os.RemoveAll(dir))
	phone.Reload()
	phone.See("was deleted outside rcd")
	phone.Tap("Restore")
	phone.See("Restored “The task”")
	if !harness.Exists(dir, "README.md") {
		t.Error("the worktree is not back")
	}

	phone.Tap("Session menu")
	phone.Tap("Move to trash")
	phone.See("“The task” is in the trash.")
	phone.SeeNo("rcd restore")

	// What only a terminal can do is said to be so.
	phone.Tap("Machines")
	phone.Tap("Checks")
	phone.See("checks that passed", "no phone can reach")
	phone.SeeNo("--public-url")
	phone.Tap("What to do at the machine")
	phone.See("--public-url")
	phone.Check("doctor")
}
