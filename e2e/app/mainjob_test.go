package app

import (
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/internal/protocol"
)

func TestMainJob(t *testing.T) {
	t.Parallel()
	mainJob(t, harness.Binary())
}

// mainJob is what rcd is for: a phone drives real Claude Code in two worktrees of a repository.
func mainJob(t *testing.T, binary string) {
	t.Helper()
	m := harness.New(t)
	m.Link("rcd", binary)
	m.UseClaude()
	m.Start()
	phone := browser.Pair(m)

	first := appStart(m, phone, harness.Claude, "Add a greeting", harness.Script(
		harness.Say("I will add "), harness.Hold("midway"), harness.Say("the **greeting** now."),
		harness.Bash("echo hello > allowed.txt"),
		harness.Bash("echo no > denied.txt"),
		harness.Say("The first is finished."),
	))
	phone.See("I will add") // while the model is still answering
	m.Model.Release("midway")
	phone.See("I will add the greeting now.", "Bash needs your approval", "echo hello > allowed.txt")
	if got := phone.Buttons(); !slices.Contains(got, "Allow") || !slices.Contains(got, "Deny") {
		t.Errorf("buttons = %q, want Allow and Deny", got)
	}
	if harness.Exists(first.Dir, "allowed.txt") {
		t.Fatal("the command ran before it was allowed")
	}

	phone.Tap("Back")
	second := appStart(m, phone, harness.Claude, "Write the notes", harness.Script(
		harness.Bash("echo proposed > proposed.txt"),
		harness.Write("notes.md", "# Notes\n\nWritten from a phone.\n"),
		harness.Say("The second is finished."),
	))
	phone.Tap("Edit first")
	phone.Type("Command", "echo edited > edited.txt")
	phone.Tap("Run edited")
	phone.See("Write needs your approval", "notes.md", "+ Written from a phone.")
	phone.Tap("Allow")
	phone.See("The second is finished.", "Edited and allowed by you", "Done ·", "tokens in")
	harness.Contains(t, m.Model.Last().Messages, "edited.txt")

	phone.Tap("Back")
	phone.Tap("Allow") // in the inbox
	phone.See("echo no > denied.txt")
	browser.Enter(phone, "Add a greeting")
	phone.See("Allowed by you", "echo no > denied.txt")
	phone.Tap("Give a reason")
	phone.Type("Reason", "one file is enough")
	phone.Tap("Deny")
	phone.See("The first is finished.", "Denied by you: one file is enough")
	harness.Contains(t, m.Model.Last().Messages, "one file is enough")

	for dir, want := range map[string]string{
		first.Dir: "?? allowed.txt", second.Dir: "?? edited.txt\n?? notes.md", m.Repo: "",
	} {
		if got := m.Git(dir, "status", "--porcelain", "--ignored"); got != want {
			t.Errorf("changes in %s = %q, want %q", dir, got, want)
		}
	}
	if got := m.ReadFile(first.Dir, "allowed.txt") + m.ReadFile(second.Dir, "edited.txt"); got != "hello\nedited\n" {
		t.Errorf("the commands wrote %q", got)
	}
	if strings.HasPrefix(first.Dir, m.Repo+"/") ||
		m.Git(first.Dir, "branch", "--show-current") != "rcd/add-a-greeting" {
		t.Errorf("the first session works in %s on %s", first.Dir, first.Branch)
	}
}

// appStart starts a session from the inbox, and returns it once the phone shows it.
func appStart(m *harness.Machine, phone *browser.Phone, agent, title, prompt string) protocol.Session {
	m.T.Helper()
	phone.Tap("New session")
	phone.Type("Prompt", prompt)
	phone.Choose("Agent", agent)
	phone.Tap("More choices")
	phone.Type("Title", title)
	phone.Tap("Start")
	phone.Await(`location.hash.includes("/session/")`)
	return m.Session(browser.Eval[string](phone, `location.hash.split("/").pop()`))
}

func appSend(phone *browser.Phone, text string) {
	phone.Type("Message", text)
	phone.Tap("Send")
}

// appShowsOnce fails the test unless the page shows each text exactly once, in order.
func appShowsOnce(t *testing.T, phone *browser.Phone, texts ...string) {
	t.Helper()
	phone.See(texts[len(texts)-1])
	page, last := phone.Text(), -1
	for _, text := range texts {
		at := strings.Index(page, text)
		if n := strings.Count(page, text); n != 1 || at < last {
			t.Fatalf("%q is shown %d times, or out of order, in:\n%.4000s", text, n, page)
		}
		last = at
	}
}
