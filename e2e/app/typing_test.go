package app

import (
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// appHolds waits until a field has a text.
func appHolds(t *testing.T, phone *browser.Phone, label, text string) {
	t.Helper()
	harness.Eventually(t, label+" to hold "+text, func() bool { return phone.Value(label) == text })
}

// appLeftovers waits until exactly these texts are offered back, in order.
func appLeftovers(phone *browser.Phone, texts ...string) {
	phone.Await(fmt.Sprintf(`[...document.querySelectorAll(".leftover .bubble")].map((e) => e.innerText).join() === %q`,
		strings.Join(texts, ",")))
}

func TestAppKeepsWhatIsTypedOnCards(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	ask := func(header string, options ...string) harness.Step {
		return harness.Tool("AskUserQuestion", map[string]any{
			"questions": []any{harness.Question("Which?", header, false, options...)},
		})
	}
	id := m.NewTitled("The task",
		harness.Bash("touch original"), harness.Bash("touch denied"),
		ask("Database", "SQLite", "Postgres"), ask("Colour", "Red", "Blue"), ask("Size", "Small", "Large"),
		harness.Tool("ExitPlanMode", map[string]any{"plan": "Rewrite it all"}),
		harness.Bash("touch late"))
	phone := browser.Pair(m)

	phone.Tap("Edit first")
	phone.Type("Command", " ")
	phone.Await(`document.querySelector(".approval .primary").disabled`)
	phone.Type("Command", "touch edited")
	browser.Enter(phone, "The task")
	phone.Reload()
	appHolds(t, phone, "Command", "touch edited")
	phone.Tap("Run edited")

	phone.See("touch denied")
	expect.Equal(t, "what ran", m.Git(m.Session(id).Dir, "status", "--porcelain"), "?? edited")
	phone.Tap("Give a reason")
	long := strings.Repeat("too long ", 500)
	phone.Type("Reason", long)
	phone.Tap("Deny")
	phone.See("4 KiB")
	appHolds(t, phone, "Reason", long)
	phone.Check("reason-refused")
	phone.Type("Reason", "a short reason")
	phone.Tap("Deny")

	phone.Type("Your own answer: Database", "a flat file")
	phone.Tap("Back")
	phone.Tap("SQLite")
	phone.See("Only the chosen option is sent.")
	appHolds(t, phone, "Your own answer: Database", "a flat file")
	phone.Check("answer-set-aside")
	phone.Tap("Use my words")
	phone.Tap("Answer")

	// Words that an option or Skip has passed over are offered back.
	phone.Type("Your own answer: Colour", "teal")
	phone.Tap("Blue")
	phone.Tap("Answer")
	phone.Type("Your own answer: Size", "middling")
	phone.Tap("Skip")
	appLeftovers(phone, "teal", "middling")
	phone.Check("answers-unused")
	phone.Tap("Discard")
	appLeftovers(phone, "middling")
	phone.Tap("Discard")

	phone.Type("What to change", "only the parser")
	browser.Enter(phone, "The task")
	appHolds(t, phone, "What to change", "only the parser")
	phone.Tap("Keep planning")

	// The request closes under the person's fingers.
	phone.See("touch late")
	harness.Contains(t, m.FakeInput(), "a short reason", `"a flat file"`, `"Which?":"Blue"`, "only the parser")
	phone.Tap("Back")
	phone.Tap("Give a reason")
	phone.Type("Reason", "use the script")
	m.AllowNext(id)
	phone.See("Not sent: the request closed")
	expect.Equal(t, "leftovers", browser.Eval[int](phone, `document.querySelectorAll(".leftover").length`), 1)
	phone.Check("answer-left-over")
	phone.Tap("Bring back")
	appHolds(t, phone, "Message", "use the script")
}

func TestAppKeepsWhatIsTypedForTheQueue(t *testing.T) {
	t.Parallel()
	gateway := browser.NewGateway(t)
	m := harness.New(t)
	m.Start(gateway.Flags()...)
	phone, id := browser.OpenSession(m, harness.Script(harness.Say("Busy"), harness.Hold("busy")))
	m.Model.AwaitHold("busy")
	m.Send(id, "the old text")
	longTurn := harness.Script(harness.Repeat(300, strings.Repeat("work ", 40)+"\n\n"),
		harness.Think("Nearly."), harness.Say("Far along."), harness.Hold("never"))
	m.Send(id, longTurn)

	// The turn ends during an edit, which is then left and reloaded.
	phone.Tap("Edit")
	phone.Type("Queued message", "the new text")
	m.Model.Release("busy")
	m.AwaitTurns(id, 1)
	phone.Reload()
	phone.See("Idle", "Edit not saved", "Waiting for an edit")
	phone.Check("queue-held")
	phone.Tap("Edit")
	appHolds(t, phone, "Queued message", "the new text")
	phone.Tap("Save")
	phone.See("Far along.")
	expect.Equal(t, "the second prompt", m.Transcript(id).Of(protocol.KindUser)[1].Text, "the new text")

	// After a reload, the prompt of a long turn is not among the items in hand.
	m.Send(id, "paused words")
	phone.Reload()
	phone.See("Far along.")
	phone.Tap("Interrupt")
	appHolds(t, phone, "Message", longTurn)

	appSend(phone, harness.Script(harness.Hold("again")))
	m.Model.AwaitHold("again")
	phone.See("Paused")
	phone.Tap("Edit")
	phone.Type("Queued message", "urgent words")
	phone.Tap("Save")
	phone.Tap("Send now")
	m.AwaitText(id, protocol.KindUser, "urgent words")

	appSend(phone, harness.Script(harness.Hold("last")))
	m.Model.AwaitHold("last")
	appSend(phone, "cancelled by mistake")
	phone.Tap("Cancel")
	phone.See("Cancelled")
	phone.Check("cancelled")
	phone.Tap("Bring back")
	appHolds(t, phone, "Message", "cancelled by mistake")

	// The session goes while a prompt for it waits in the outbox.
	gateway.SetDown(true)
	phone.See("Was working")
	appSend(phone, "too late")
	phone.Type("Message", "half a thought")
	phone.Tap("Back")
	phone.See("Inbox")
	m.Run("stop", id)
	m.Run("rm", id)
	gateway.SetDown(false)
	phone.See("Refused")
	phone.Tap("Edit")
	appHolds(t, phone, "Prompt", "too late")

	// Its draft is offered too, is the session's again after a restore, and outlives a purge.
	phone.Tap("Back")
	appLeftovers(phone, "half a thought")
	phone.Check("draft-of-removed")
	m.Run("restore", id)
	phone.SeeNo("half a thought")
	browser.Enter(phone, "The task")
	appHolds(t, phone, "Message", "half a thought")
	m.Run("rm", id)
	m.Run("trash", "purge", id, "--yes")
	phone.See("This session is gone")
	phone.Check("session-gone")
	phone.Tap("Back")
	phone.Tap("Bring back")
	appHolds(t, phone, "Prompt", "too late\n\nhalf a thought")

	// A new session is refused after its form was left, and another has been begun there.
	gateway.SetDown(true)
	phone.See("The machine does not answer")
	phone.Choose("Agent", harness.Fake)
	phone.Tap("More choices")
	phone.Type("Start from", "no-such-branch")
	phone.Type("Title", "First title")
	phone.Tap("Start")
	phone.Tap("Back")
	phone.Tap("New session")
	phone.Choose("Agent", "demo")
	phone.Tap("More choices")
	phone.Type("Title", "Second title")
	phone.Tap("Back")
	phone.See("Inbox")
	gateway.SetDown(false)
	phone.See("Refused", "First title")
	phone.Check("new-refused")
	phone.Tap("Edit")
	appHolds(t, phone, "Title", "Second title / First title")
	appHolds(t, phone, "Agent", harness.Fake)

	// It is refused while its form is open.
	gateway.SetDown(true)
	phone.See("The machine does not answer")
	phone.Tap("Start")
	phone.See("Sending when the link is back")
	gateway.SetDown(false)
	appHolds(t, phone, "Prompt", "too late\n\nhalf a thought")
	appHolds(t, phone, "Title", "Second title / First title")
}

// appTypeAsTheFieldGoes closes the sheet between two keys, and reports whether the second was taken as a shortcut.
// Both are made first, since a key's time is that of its making.
const appTypeAsTheFieldGoes = `(async () => {
	const press = (key) => new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true });
	const [first, second] = [press("a"), press("n")];
	document.activeElement.dispatchEvent(first);
	document.querySelector("dialog").close();
	while (document.querySelector("dialog")) await new Promise(requestAnimationFrame);
	return !document.activeElement.dispatchEvent(second);
})()`

func TestAppKeepsCommentsAndTheKeysThatTypeThem(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	appCommit(m, "link", "was a file\n")
	m.Start()
	phone, id := browser.OpenSession(m, "hello")
	m.AwaitTurns(id, 1)
	dir := m.Session(id).Dir
	m.PutFiles(dir, "list.txt", "apples\npears\nplums\n")
	harness.Check(t, os.Remove(filepath.Join(dir, "link")))
	harness.Check(t, os.Symlink("list.txt", filepath.Join(dir, "link")))
	phone.Resize(browser.Wide)

	// Keys go wherever the focus is. These hold a space, which presses a button, and several shortcuts.
	const keys = "not a jam"
	phone.Tap("Session menu")
	phone.Press(keys)
	phone.Tap("Rename")
	phone.Press(keys)
	harness.Contains(t, phone.Value("Title"), keys)
	phone.Press(kb.Escape)
	phone.Tap("Changes")
	phone.Tap("Commit…")
	phone.Press(keys)
	phone.Reload()
	phone.Tap("Commit…")
	appHolds(t, phone, "Commit message", keys)
	expect.Equal(t, "a shortcut fired in the middle of a word", browser.Eval[bool](phone, appTypeAsTheFieldGoes), false)

	phone.TapText("link")
	phone.See("was a file", "Now a symbolic link to")
	phone.SeeNo("/dev/null")
	phone.Tap("Next file")
	phone.See("pears")
	other := phone.NewTab()
	other.Open(browser.Eval[string](phone, "location.href"))
	other.See("pears")

	phone.TapText("pears")
	phone.Press(keys)
	phone.TapOutside()
	phone.Await(`!document.querySelector("dialog")`)
	other.TapText("plums")
	other.Type("Comment", "from the other tab")
	other.Tap("Save comment")
	phone.See(keys, "from the other tab")

	m.PutFiles(dir, "list.txt", "figs\ndates\napples\npears\nprunes\n")
	phone.Reload()
	phone.See("4 + pears " + keys)
	phone.Tap("Send 2 comments")
	phone.See("list.txt:4")
	phone.Check("comments-moved")
	phone.Tap("Send to the agent")
	sent := m.AwaitTurns(id, 2).Of(protocol.KindUser)[1].Text
	harness.Contains(t, sent, "list.txt:4\n> pears\n"+keys,
		"since changed (it was line 3)\n> plums\nfrom the other tab")
	other.See("Tap a line to comment on it.")
}

func TestAppTakesPhotosWithNoWordsToAnotherMachine(t *testing.T) {
	t.Parallel()
	site := t.TempDir()
	host := httptest.NewServer(http.FileServer(http.Dir(site)))
	defer host.Close()
	address := host.URL + "/"
	start := func() *harness.Machine {
		m := harness.New(t)
		m.Configure(`app_url = "` + address + `"`)
		m.Start()
		return m
	}
	desk, laptop := start(), start()
	desk.Run("export-app", site)
	phone := browser.Pair(desk)
	phone.Tap("Machines")
	phone.Type("Pairing link", laptop.Run("pair", "--url"))
	phone.Tap("Pair")
	phone.See("2 machines")

	small := appPicture(t, func(w io.Writer, picture image.Image) error { return jpeg.Encode(w, picture, nil) })
	photo := string(small) + strings.Repeat("x", 3_600_000) // three pass the limit of a prompt
	phone.Tap("New session")
	phone.Choose("Machine", laptop.Status().ID)
	phone.See(laptop.Repo)
	phone.Tap("More choices")
	phone.Type("Title", "A photo")
	phone.Attach(appFile(desk, "first.jpg", string(small)))
	phone.Await(`document.querySelector(".file-chip button")`)
	phone.Choose("Machine", desk.Status().ID)
	phone.See(desk.Repo)
	phone.Await(`document.querySelector(".file-chip button")`)
	phone.SeeNo("Not attached")
	phone.Choose("Agent", harness.Fake)
	phone.Tap("Start")
	phone.See("OK.")
	id := browser.Eval[string](phone, `location.hash.split("/").pop()`)
	expect.Equal(t, "the title", desk.Session(id).Title, "A photo")
	expect.Equal(t, "photos", len(desk.Transcript(id).Of(protocol.KindUser)[0].Attachments), 1)

	phone.Attach(appFile(desk, "a.jpg", photo), appFile(desk, "b.jpg", photo), appFile(desk, "c.jpg", photo))
	phone.Await(`document.querySelectorAll(".file-chip button").length === 3`)
	phone.Tap("Send")
	expect.Equal(t, "more photos", len(desk.AwaitTurns(id, 2).Of(protocol.KindUser)[1].Attachments), 3)
}
