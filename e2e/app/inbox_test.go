package app

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// appCards waits until the inbox's cards are those of these sessions, in order.
func appCards(phone *browser.Phone, titles ...string) {
	phone.Await(
		fmt.Sprintf(`[...document.querySelectorAll(".source > :first-child")].map((e) => e.innerText).join() === %q`,
			strings.Join(titles, ",")))
}

func TestAppOpensOnWhatWaits(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	finished := m.NewTitled("Café menu", harness.Write("menu.txt", "tea\ncake\n"),
		harness.Say("The menu is **written**."))
	m.Run("approve", m.AwaitApproval(finished).ID)
	m.AwaitTurns(finished, 1)
	failed := m.NewTitled("Doomed",
		harness.Raw(1, `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"Read"}]}}`),
		harness.Exit(3))
	m.AwaitState(failed, protocol.Failed)
	asking := m.NewTitled("Asking", harness.Bash("touch asked"), harness.Hold("never"))
	m.AwaitApproval(asking)
	m.AwaitTurns(m.NewTitled("Chat", harness.Say("Only words.")), 1)

	phone := browser.Pair(m)
	appCards(phone, "Asking", "Doomed", "Café menu")
	phone.See("touch asked", "min left", "The agent failed",
		"Ready for review 1 file +2", "The menu is written.")
	phone.Await(`document.title === "(3) rcd"`)
	phone.Check("inbox")

	phone.Tap("Allow")
	phone.Tap("Retry")
	m.AwaitState(failed, protocol.Idle)
	phone.Tap("Review")
	phone.See("menu.txt")
	phone.SwipeBack()
	phone.See("Nothing needs you", "Idle · Only words.", "Working · ")
	harness.Eventually(t, "the allowed command", func() bool { return harness.Exists(m.Session(asking).Dir, "asked") })

	phone.Type("Search", "CAFE repo")
	phone.SeeNo("Doomed")
	phone.See("Café menu", "+2")
	phone.Type("Search", "no such thing")
	phone.See("No session matches")
	phone.Type("Search", "chat")
	phone.Await(`document.querySelectorAll(".unread").length === 1`)
	browser.Enter(phone, "Chat")
	phone.See("Only words.")
	phone.Tap("Back")
	phone.Reload()
	phone.See("Connected", "Nothing needs you")
	phone.Check("inbox-calm")
	phone.Tap("Get notified when an agent needs you")
	phone.Check("notifications")
	phone.SwipeBack()
	phone.Tap("No notifications")
	phone.SeeNo("Get notified")
	phone.Type("Search", "chat")
	phone.Await(`document.querySelectorAll(".session-row").length === 1 && !document.querySelector(".unread")`)

	// A dismissed session returns to the inbox when it finishes another turn.
	m.Send(finished, "more")
	phone.Tap("1 waiting")
	appCards(phone, "Café menu")
	phone.Tap("Dismiss")
	phone.See("Nothing needs you")
}

func TestAppSuitsThumbsAndKeyboards(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	m.AwaitApproval(m.NewTitled("Older", harness.Say("Said in the older."), harness.Bash("touch x")))
	newer := m.NewTitled("Newer", harness.Say("Said in the newer."), harness.Hold("composing"),
		harness.Say(" And more."), harness.Hold("never"))
	phone := browser.Pair(m)
	within := func(selector string, top, bottom int) {
		t.Helper()
		phone.Await(fmt.Sprintf(
			`(({top, bottom}) => top >= %d && bottom <= %d)(document.querySelector(%q).getBoundingClientRect())`,
			top, bottom, selector))
	}

	phone.SetSafeArea(47, 34)
	within("[aria-label=Machines]", 47, 844)
	within(".new-session", 0, 844-34)
	phone.SetSafeArea(0, 0)

	phone.See("Working")
	phone.Await(`document.getAnimations().length > 0`)
	phone.Prefer("prefers-reduced-motion", "reduce")
	phone.Await(`document.getAnimations().length === 0`)

	phone.Tap("New session")
	phone.Check("new-session")
	phone.Await(`(({scrollHeight, clientHeight}) => scrollHeight === clientHeight)(document.querySelector(".scroll"))`)
	phone.Tap("More choices")
	phone.See("Start from", "Model", "Title")
	phone.Check("new-session-more")

	// The back gesture goes up through the screens that led here, never into one that was left with Back.
	phone.Tap("Back")
	phone.See("Inbox")
	browser.Enter(phone, "Newer")
	phone.Tap("Changes")
	phone.Tap("Checkpoints")
	phone.Tap("Back")
	phone.See("No changes")
	phone.SwipeBack()
	phone.See("Said in the newer.")

	// With a sheet open it closes only that, and a sheet that was closed in another way costs no second gesture.
	address := browser.Eval[string](phone, "location.href")
	phone.Tap("Session menu")
	phone.Tap("Rename")
	phone.SwipeBack()
	phone.SeeNo("Rename session")
	expect.Equal(t, "the address", browser.Eval[string](phone, "location.href"), address)
	phone.Tap("Session menu")
	phone.Tap("Decisions")
	phone.See("No decisions yet")
	phone.SwipeBack()
	phone.Tap("Session menu")
	phone.Tap("Close")
	phone.SeeNo("Move to trash")
	phone.SwipeBack()
	phone.See("Inbox")
	browser.Enter(phone, "Newer")

	// Android's keyboard shrinks the page. Safari's covers it, and only the visual viewport tells.
	phone.Resize(browser.Size{Width: 390, Height: 480})
	within(".composer", 0, 480)
	phone.Resize(browser.Usual)
	const keyboard = `(%s, visualViewport.dispatchEvent(new Event("resize")))`
	browser.Eval[bool](phone,
		fmt.Sprintf(keyboard, `Object.defineProperty(visualViewport, "height", {value: 500, configurable: true})`))
	within(".composer", 0, 500)
	browser.Eval[bool](phone, fmt.Sprintf(keyboard, `delete visualViewport.height`))

	phone.Type("Message", "say ")
	phone.Compose("にほん")
	m.Model.Release("composing")
	phone.See("And more.")
	phone.Insert("日本")
	phone.Press(kb.Enter + "jk")
	if got := phone.Value("Message"); got != "say 日本\njk" || len(m.Session(newer).Queue) > 0 {
		t.Errorf("after composing, the field has %q and the queue %v", got, m.Session(newer).Queue)
	}

	phone.Resize(browser.Wide)
	phone.See("Inbox", "Said in the newer.", "Bash needs your approval")
	phone.Press(kb.Escape + "j")
	phone.See("Said in the older.")
	phone.Await(`document.querySelectorAll(".approval").length === 1 && document.querySelector("main .approval")`)
	phone.Press("a")
	phone.Await(`document.activeElement.matches(".approval")`)
	phone.Press("k")
	phone.See("Said in the newer.")
	phone.Press("m")
	phone.Await(`document.activeElement.value === "say 日本\njk"`)
	phone.Press(kb.Escape + "c")
	phone.See("No changes")
	phone.Press("/old")
	phone.Await(`document.querySelectorAll(".session-row").length === 1`)
	phone.Press(kb.Escape + "n")
	phone.See("More choices")
	phone.Check("two-panes")
}
