package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestAppControlsASession(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	phone, id := browser.OpenSession(m, harness.Script(harness.Say("Busy"), harness.Hold("never")))
	phone.See("Busy")
	appSend(phone, "then drop this")
	appSend(phone, "then keep this")
	m.AwaitSession(id, "two queued prompts", func(s protocol.Session) bool { return len(s.Queue) == 2 })
	phone.See("Queued")
	phone.Check("queue")

	phone.Tap("Interrupt")
	phone.See("Interrupted", "Paused")
	phone.Await(`document.querySelector("textarea").value.startsWith("script:")`) // the interrupted prompt
	phone.Check("paused")
	phone.Tap("Cancel")
	phone.See("Cancelled")
	phone.Tap("Discard")
	phone.SeeNo("then drop this")
	phone.Tap("Send now")
	phone.See("OK.")
	input := m.FakeInput()
	if strings.Contains(input, "then drop this") || strings.Count(input, "then keep this") != 1 {
		t.Errorf("the agent was sent:\n%s", input)
	}

	phone.Tap("Session menu")
	phone.See("rcd/the-task", "Usage Unknown", "Cost Unknown")
	phone.Check("menu")
	phone.Tap("Rename")
	phone.Type("Title", "A better name")
	phone.Tap("Save")
	m.AwaitSession(id, "the new title", func(s protocol.Session) bool { return s.Title == "A better name" })

	pid := m.Session(id).PID
	phone.Tap("Session menu")
	phone.Tap("Stop the agent")
	phone.See("Stopped")
	if harness.Alive(pid) {
		t.Error("the agent outlived its stop")
	}
	phone.SeeNo("Rename")
	phone.Tap("Session menu")
	phone.Tap("Resume the agent")
	phone.See("Idle")

	appSend(phone, harness.Script(harness.Stderr("panic: out of cheese"), harness.Exit(3)))
	phone.See("Failed", "panic: out of cheese", "The turn was cut short")
	phone.Check("failure")
	appSend(phone, harness.Script(harness.Say("Back again.")))
	phone.See("Back again.")
}

func TestAppShowsEveryOpenApprovalAndWhoAnswered(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	phone, id := browser.OpenSession(m,
		harness.Script(harness.Together(harness.Bash("touch one"), harness.Bash("touch two")),
			harness.Say("Finished.")))
	phone.Await(`document.querySelectorAll(".approval").length === 2`)
	phone.Check("approvals")
	// The two approvals may be listed in either order.
	for _, approval := range m.Session(id).Approvals {
		if strings.Contains(approval.Summary, "one") {
			m.Run("deny", approval.ID, "--reason", "from the desk")
		}
	}
	phone.See("from the desk")
	phone.Await(`document.querySelectorAll(".approval").length === 1`)
	phone.Tap("Allow")
	phone.See("Finished.", "Allowed by you")

	transcript := m.Transcript(id)
	desk := transcript.Of(protocol.KindUser)[0].By.Name
	phone.See(desk+" · ", "Denied by "+desk)
	if got := m.Git(m.Session(id).Dir, "status", "--porcelain"); got != "?? two" {
		t.Errorf("changes = %q, want only the allowed one", got)
	}
}

func TestAppShowsRefusalsWarningsAndProblems(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	gone := m.NewRepo("gone")
	m.Start()
	m.Run("run", gone, "--yes")
	shared := filepath.Join(m.Dir, "shared")
	m.WriteFile(filepath.Join(shared, "notes.txt"), "")
	m.Run("run", shared, "--yes")
	m.Shutdown()
	harness.Check(t, os.RemoveAll(gone))
	m.Start()
	phone := browser.Pair(m)
	phone.See("No sessions yet", gone)
	phone.Check("problem")

	phone.Tap("New session")
	expect.Equal(t, "the first choice of workspace", phone.Value("Workspace"), shared)
	phone.Choose("Workspace", m.Repo)
	phone.Type("Prompt", "keep these words")
	phone.Choose("Agent", harness.Fake)
	phone.Tap("More choices")
	phone.Type("Start from", "no-such-branch")
	phone.Tap("Start")
	phone.Await(`document.querySelector("[role=alert]")?.innerText.includes("no-such-branch")`)
	phone.Check("new-session-refused")
	if got := phone.Value("Prompt"); got != "keep these words" {
		t.Errorf("the prompt after a refusal = %q", got)
	}

	m.Run("new", "--dir", shared, "--agent", harness.Fake)
	phone.Choose("Workspace", shared)
	phone.Tap("Start")
	phone.See("OK.")
	phone.Await(`document.querySelector(".banners .warning")?.innerText.includes("share")`)
	phone.Tap("Dismiss")
	phone.Await(`!document.querySelector(".banners .warning")`)

	dir := m.Session(m.NewSession(harness.Fake, "")).Dir
	m.Run("send", filepath.Base(dir),
		harness.Script(harness.Tool("Edit", map[string]any{
			"file_path": dir + "/a.go", "old_string": "old", "new_string": "new",
		})))
	phone.Tap("Back")
	phone.See("min left a.go − old + new")
	appShowsOnce(t, phone, gone, "Edit needs your approval")
	appInView(phone, ".approval .primary")
}
