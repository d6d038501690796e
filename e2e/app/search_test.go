package app

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
)

// appInView waits until the element is whole on the screen, with nothing over it.
func appInView(phone *browser.Phone, selector string) {
	phone.Await(fmt.Sprintf(`((element) => {
		const { x, top, bottom } = element?.getBoundingClientRect() ?? {};
		return element && [top + 4, bottom - 4].every((y) => element.contains(document.elementFromPoint(x + 20, y)));
	})(document.querySelector(%q))`, selector))
}

// appHighlighted waits until the highlighted words are these, in view, and in a row that has the text around.
func appHighlighted(phone *browser.Phone, words, around string) {
	phone.Await(fmt.Sprintf(`(([range]) => {
		if (range?.toString() !== %q) return false;
		const { x, y, height } = range.getBoundingClientRect();
		const touched = document.elementFromPoint(x + 2, y + height / 2);
		return touched?.contains(range.startContainer) && touched.textContent.includes(%q);
	})(CSS.highlights.get("found") ?? [])`, words, around))
}

func TestAppSearchesTranscriptsAndOpensAtTheHit(t *testing.T) {
	m := harness.Started(t, "")
	id := m.NewTitled("Long talk", harness.Say("The very first answer."))
	m.AwaitTurns(id, 1)
	filler := strings.Repeat(strings.Repeat("Some words that fill the screen. ", 100)+"\n\n", 4)
	m.PlayTurn(id, harness.Say("A walrus, in passing.\n\n"+filler+"The **walrus** ate the <b>oysters</b>.\n\n"+filler))
	m.PlayTurn(id, harness.Bash("true"), harness.Bash("seq -f %0200g 100; echo nar''whal seen"), harness.Bash("true"))
	m.PlayTurn(id, harness.Say(strings.Repeat(filler, 3)))
	m.PlayTurn(id, harness.Say("The very last answer."))
	phone := browser.Pair(m)

	phone.Type("Search", "Walrus <b>oy")
	phone.See("No session matches", "Long talk", "The walrus ate the <b>oysters</b>", "Answer · fake")
	phone.Type("Search", "walrus oysters")
	phone.Await(`document.querySelector(".hit mark")?.innerText === "oysters"`)
	phone.Type("Search", "walrus ate")
	phone.Await(`document.querySelector(".hit mark")?.innerText === "walrus ate"`)
	phone.Check("search")
	phone.TapText("ate the")
	appHighlighted(phone, "walrus ate", "walrus")
	phone.Await(`[...CSS.highlights.get("found")][0].startContainer.parentElement.matches("strong")`)
	phone.SeeNo("The very last answer.")
	phone.Check("search-hit")

	// From the hit a reader can page on to the end, and what is new then arrives.
	phone.Await(`(document.querySelector(".transcript .scroll").scrollTop = 1e9,
		document.body.innerText.includes("The very last answer."))`)
	m.PlayTurn(id, harness.Say("A newer answer."))
	phone.See("A newer answer.")

	// This one is deep in the long output of a call, in a run that is folded.
	phone.Tap("Back")
	phone.See("ate the")
	phone.Type("Search", "narwhal")
	phone.TapText("narwhal seen")
	appHighlighted(phone, "narwhal", "narwhal seen")
	phone.Check("search-hit-call")
	phone.Reload()
	appInView(phone, ".found summary")
	phone.Tap("Go to the latest")
	phone.See("A newer answer.")

	// Beside the session, every tap on a hit leads to its words, though the address stays the same.
	phone.Resize(browser.Wide)
	phone.Type("Search", "walrus passing")
	phone.Await(`document.querySelector(".hit mark")?.innerText === "passing"`)
	phone.TapText("Answer · fake")
	appHighlighted(phone, "passing", "in passing")
	phone.Type("Search", "a walrus,")
	phone.Await(`document.querySelector(".hit mark")?.innerText === "A walrus,"`)
	phone.TapText("Answer · fake")
	appHighlighted(phone, "A walrus,", "in passing")
	phone.Await(`(dispatchEvent(new Event("wheel")), document.querySelector(".transcript .scroll").scrollTop = 1e9,
		document.body.innerText.includes("The very last answer."))`)
	phone.TapText("Answer · fake")
	appHighlighted(phone, "A walrus,", "in passing")
	phone.Resize(browser.Usual)
	phone.Tap("Back")

	// What waits at the end of a session is found too, and the hits follow the machine with no further typing.
	phone.Type("Search", "quokka")
	phone.See("Nothing found.")
	questions := []any{harness.Question("Which animal?", "Animal", false, "Quokka", "Wombat")}
	other := m.NewTitled("Another", harness.Tool("AskUserQuestion", map[string]any{"questions": questions}))
	m.AwaitApproval(other)
	m.Send(other, "Feed the quokka. "+filler)
	hits := func(want string) {
		phone.AwaitValue(`[...document.querySelectorAll(".hit")].map((hit) => hit.querySelector("h3").innerText + ": " +
			hit.querySelector(".meta").innerText.split(" ")[0]).join(", ")`, want)
	}
	hits("Another: Prompt, Another: Request")
	phone.TapText("Request · fake")
	appHighlighted(phone, "Quokka", "Quokka")
	phone.Check("search-hit-card")
	phone.Tap("Back")
	phone.TapText("fake · Queued")
	appHighlighted(phone, "quokka", "Feed the quokka")
	phone.Tap("Back")

	phone.Type("Search", "narwhal")
	hits("Long talk: Call")
	m.Run("rename", id, "Renamed")
	hits("Renamed: Call")
	m.Run("rm", id)
	phone.See("Nothing found.")
	phone.Type("Search", "narwhal seen")
	phone.See("Nothing found.")
	m.Run("restore", id)
	hits("Renamed: Call")
}

func TestAppKeepsSessionsAndSearchOneTapFromSevenCards(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.WriteFile(m.Paths.KeyFile(), "not a line of keys")
	gateway := browser.NewGateway(t)
	m.Start(gateway.Flags()...)
	m.AwaitTurns(m.NewTitled("Quiet", harness.Say("Only words.")), 1)
	for i := range 7 {
		m.NewTitled(fmt.Sprint("Task ", i), harness.Bash(fmt.Sprint("touch file", i)))
	}
	phone := browser.Pair(m)
	rows := func(n int) { phone.Await(fmt.Sprintf(`document.querySelectorAll(".session-row").length === %d`, n)) }
	phone.Await(`document.querySelectorAll(".card").length === 7`)
	appInView(phone, "[type=search]")
	phone.Check("inbox-seven")
	phone.Tap("Sessions")
	appInView(phone, ".session-row")
	phone.Await(`[...document.querySelectorAll(".session-row .agent")].map((e) => e.innerText).join("") ===
		"fake".repeat(8)`)
	phone.Check("inbox-sessions")
	phone.Tap("7 waiting")
	appInView(phone, ".card .source")

	for words, n := range map[string]int{"needs you": 7, "idle only words": 1, "touch file3": 1, "fake": 8} {
		phone.Type("Search", words)
		rows(n)
		appInView(phone, ".session-row")
	}
	phone.Tap("7 waiting")
	appInView(phone, ".card .source")

	// Notices pile up, and each goes at a tap. One that is still true can be brought back.
	m.Run("pair", "--url")
	phone.See("Was it you?", "key file is not used")
	gateway.SetDown(true)
	phone.See("The machine does not answer")
	phone.Await(`((box) => box.scrollHeight > box.clientHeight && box.offsetHeight < innerHeight / 3)(
		document.querySelector(".banners"))`)
	phone.Check("inbox-notices")
	notices := func(n int) { phone.Await(fmt.Sprintf(`document.querySelectorAll(".callout").length === %d`, n)) }
	for left := 3; left > 0; left-- {
		notices(left)
		phone.Tap("Dismiss")
	}
	notices(0)
	phone.See("Not connected")
	gateway.SetDown(false)
	phone.Reload()
	phone.See("Connected", "Show dismissed notices")
	notices(0)
	gateway.SetDown(true)
	phone.See("The machine does not answer")
	phone.Tap("Show dismissed notices")
	notices(2)
}
