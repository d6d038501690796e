package app

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/internal/protocol"
)

func TestAppShowsEveryItemOnceAcrossReloadAndRestart(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start("--listen", browser.FreeAddress(t))
	// Enough text for several parts of one answer, and several pages of history.
	var steps []harness.Step
	var marks []string
	for i := range 30 {
		marks = append(marks, fmt.Sprintf("mark-%d-", i))
		steps = append(steps, harness.Say(marks[i]), harness.Repeat(10, strings.Repeat(" filler", 150)+"\n\n"))
	}
	phone, id := browser.OpenSession(m, harness.Script(steps...))
	m.AwaitTurns(id, 1)
	appSend(phone, harness.Script(harness.Say("before-"), harness.Hold("reload"), harness.Say(" between-"),
		harness.Hold("restart"), harness.Say(" after-")))
	phone.See("before-")

	phone.Type("Message", "half a thought")
	phone.Reload()
	m.Model.Release("reload")
	phone.See("before- between-")
	if got := phone.Value("Message"); got != "half a thought" {
		t.Errorf("the draft after a reload = %q", got)
	}
	m.Run("restart")
	m.Model.Release("restart")
	phone.See("before- between- after-")

	if strings.Contains(phone.Text(), marks[0]) {
		t.Error("the whole history was loaded at once")
	}
	phone.See("The start of this message is not loaded")
	phone.Await(`(document.querySelector(".transcript .scroll").scrollTop = 0,
		!document.body.innerText.includes("Earlier messages"))`)
	phone.SeeNo("The start of this message is not loaded")
	appShowsOnce(t, phone, append(marks, "before-", "between-", "after-")...)
	if got, want := strings.Count(phone.Text(), "filler"), 30*10*150; got != want {
		t.Errorf("the long answer has %d words, want %d", got, want)
	}
}

// appLongSession makes a session of about n items: thoughts, and the answers "line-0-" and up.
func appLongSession(m *harness.Machine, title string, n int) string {
	m.T.Helper()
	var steps []harness.Step
	for i := range n / 2 {
		steps = append(steps, harness.Think("hm"), harness.Say(fmt.Sprintf("line-%d- of the **answer**", i)))
	}
	id := m.Run("new", "--agent", harness.Fake, "--title", title)
	m.Send(id, harness.Script(steps...))
	m.AwaitSession(id, "the end of the turn", func(s protocol.Session) bool { return s.LastTurn != nil })
	return id
}

// appScrollThrough scrolls to one end of the transcript, a screen at a time. It
// reports the lines that it passed, the most rows on the page, and the largest
// distance that a line moved by itself.
const appScrollThrough = `(async (direction, last) => {
	const scroller = document.querySelector(".transcript .scroll");
	const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
	const lines = new Set();
	let rows = 0, jump = 0;
	while (!lines.has(last)) {
		if (lines.size > 0) scroller.scrollTop += direction * 600;
		const inView = [...document.querySelectorAll(".prose")].filter((line) => {
			const { top, bottom } = line.getBoundingClientRect();
			return bottom > 0 && top < innerHeight;
		});
		for (const line of inView) lines.add(line.innerText.split(" ")[0]);
		const top = inView[0]?.getBoundingClientRect().top;
		do await frame(); while (scroller.querySelector(".link.centered:disabled"));
		await frame();
		if (inView[0] && document.querySelector(".to-end"))
			jump = Math.max(jump, Math.abs(inView[0].getBoundingClientRect().top - top));
		rows = Math.max(rows, document.querySelectorAll("[data-first]").length);
	}
	return { Lines: lines.size, Rows: rows, Jump: jump };
})(%d, %q)`

func TestSoakAppScrollsALongTranscriptInASmallPage(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	const items = 600
	m := harness.New(t)
	m.Start()
	id := appLongSession(m, "Long", items)
	phone := browser.Pair(m)
	browser.Enter(phone, "Long")
	last := fmt.Sprintf("line-%d-", items/2-1)
	phone.See(last + " of the answer")

	for _, way := range []struct {
		direction int
		to        string
	}{{-1, "line-0-"}, {1, last}} {
		got := browser.Eval[struct{ Lines, Rows, Jump float64 }](phone,
			fmt.Sprintf(appScrollThrough, way.direction, way.to))
		if got.Lines != items/2 || got.Rows > 150 || got.Jump > 2 {
			t.Errorf("scrolling to %s: %+v, want all %d lines, at most 150 rows and no jump", way.to, got, items/2)
		}
	}

	const fromEnd = `(({scrollHeight, scrollTop, clientHeight}) => scrollHeight - scrollTop - clientHeight)` +
		`(document.querySelector(".transcript .scroll"))`
	browser.Eval[int](phone, `document.querySelector(".transcript .scroll").scrollTop -= 300`)
	phone.Await(`document.querySelector(".to-end")`)
	const reading = `document.elementFromPoint(100, 400).closest("[data-first], .rows").outerHTML.slice(0, 400)`
	before := browser.Eval[string](phone, reading)
	m.Send(id, harness.Script(harness.Say("A newcomer."), harness.Hold("more"), harness.Repeat(40, "\n\nMore."),
		harness.Say(" The end.")))
	phone.See("Working")
	m.AwaitText(id, protocol.KindText, "A newcomer.")
	if after := browser.Eval[string](phone, reading); after != before {
		t.Errorf("the reader was moved from %s to %s", before, after)
	}
	phone.Tap("Go to the latest")
	phone.See("A newcomer.")
	m.Model.Release("more")
	phone.See("The end.", "Idle")
	phone.Await(fromEnd + " < 2")
	phone.Type("Message", "one\ntwo\nthree\nfour")
	phone.Press("!")
	m.Send(id, harness.Script(harness.Say("Said while typing.")))
	phone.See("Said while typing.")
	phone.Await(fromEnd + " < 2")

	// A keyboard that changes size in successive frames has the browser pull the view back,
	// which is not the reader's doing.
	browser.Eval[bool](phone, `(async () => {
		const cover = (height) =>
			(document.documentElement.style.setProperty("--covered-bottom", height), document.body.offsetHeight);
		cover("200px");
		for (const next of [requestAnimationFrame, setTimeout]) await new Promise((done) => next(done));
		return !!(cover("0px") + cover("300px"));
	})()`)
	following := func(after string) {
		t.Helper()
		phone.Await(fromEnd + ` < 2 || document.querySelector(".to-end")`)
		if browser.Eval[bool](phone, `!!document.querySelector(".to-end")`) {
			t.Fatalf("the view stopped following its end after %s", after)
		}
	}
	m.Send(id, harness.Script(harness.Say("Said after a resize.")))
	phone.See("Said after a resize.")
	following("a resize")

	// The browser also pulls the view back when a render shrinks the content before it grows.
	// The scroll event is sent by hand, since Chromium's may come before or after the resize observer runs.
	browser.Eval[bool](phone, `((scroller) => {
		const pad = (height) => ((scroller.querySelector(".rows").style.marginBottom = height), scroller.scrollHeight);
		return !!(pad("-30px") + pad("100px")) && scroller.dispatchEvent(new Event("scroll"));
	})(document.querySelector(".transcript .scroll"))`)
	following("a render")

	// A reader gets away even while the content grows under the finger.
	browser.Eval[bool](phone, `((scroller) => {
		scroller.querySelector(".rows").style.marginBottom = "300px";
		scroller.dispatchEvent(new TouchEvent("touchmove"));
		return !!(scroller.scrollTop -= 100);
	})(document.querySelector(".transcript .scroll"))`)
	phone.Await(`document.querySelector(".to-end")`)
}

func TestAppKeepsMarkupAndEscapesAsText(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	const markup = `<img src=x onerror="document.title='ran'"><form><input></form>`
	phone, id := browser.OpenSession(m, markup+" "+harness.Script(
		harness.Think("weighing <b>it</b>"),
		harness.Say("## Plan\n\n"+markup+"\n\n<script>document.title='ran'</script> \x1b[31mred\n\n"+
			"[click](javascript:alert(1)) ![chart](http://images.test/x.png) [docs](https://docs.test/)\n\n"+
			"| File | Lines |\n|---|--:|\n| `a.go` | 12 |\n\n- [x] one\n- two\n\n```html\n<b>code</b>\n```\n\n"+
			strings.Repeat("long", 2500)+
			"\n\nשלום עולם 👩‍💻\n\n1. Then:\n   ```go\n   return \""+strings.Repeat("wide ", 40)+"\"\n   ```\n"),
		harness.Bash("echo safe \u202e; rm\u200b -rf\r x"),
	))
	m.Run("rename", id, "<i>title</i>")
	phone.See("<i>title</i>", "<script>document.title='ran'</script>", `\x1b[31mred`, "<b>code</b>", "☑ one",
		`echo safe \u202e; rm\u200b -rf\r x`)
	phone.Tap("Thought")
	phone.See("weighing <b>it</b>")
	phone.Await(`document.querySelector("li .code-block .hljs-keyword")?.innerText === "return"`)
	phone.Check("markdown")
	phone.Tap("Copy")
	phone.See("Copied")
	phone.Type("Message", "")
	phone.Paste()
	phone.Await(`document.querySelector("textarea").value === "<b>code</b>"`)

	if got := strings.Count(phone.Text(), markup); got != 2 {
		t.Errorf("the markup is shown as text %d times, want in the prompt and in the answer", got)
	}
	const links = "http://images.test/x.png,https://docs.test/"
	for expression, want := range map[string]string{
		`document.title`: "rcd",
		`[...document.querySelectorAll("main a[href]")].map((a) => a.href)`:                            links,
		`document.querySelectorAll(":is(.transcript, h1) :is(img, script, form, input, b, i)").length`: "0",
		`document.querySelectorAll("main :is(.markdown h2, table, pre > code)").length`:                "4",
		`performance.getEntriesByType("resource").some(({name}) => name.includes("x.png"))`:            "false",
		`document.querySelector(".scroll").scrollWidth`:                                                "390",
	} {
		if got := browser.Eval[string](phone, "String("+expression+")"); got != want {
			t.Errorf("%s = %s, want %s", expression, got, want)
		}
	}
}

func TestAppFetchesLargeBodies(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	padding := strings.Repeat("padding é ", 4000)
	phone, id := browser.OpenSession(m, harness.Script(
		harness.Bash("printf '%s' '"+padding+"'; printf 'output-%s' end # command-end"),
		harness.Write("big.txt", padding),
		harness.Say("Finished."),
	))
	// The end of the command is shown without a tap.
	phone.See("# command-end")
	phone.Tap("Allow")

	phone.See("Write needs your approval")
	phone.Tap("Edit first")
	input := phone.Value("Input")
	phone.Type("Input", "{not json")
	phone.Tap("Run edited")
	phone.See("not valid JSON")
	phone.Type("Input", strings.Replace(input, "big.txt", "renamed.txt", 1))
	phone.Tap("Run edited")
	phone.See("Finished.")
	if got := m.ReadFile(m.Session(id).Dir, "renamed.txt"); got != padding {
		t.Errorf("the edited write made %d bytes, want %d", len(got), len(padding))
	}

	phone.TapText("printf")
	phone.TapText("Show more (42 kB")
	phone.See("# command-end")
	if strings.Contains(phone.Text(), "output-end") {
		t.Error("a large output was sent unasked")
	}
	phone.TapText("Show more (42 kB")
	phone.See("output-end")

	appSend(phone, harness.Script(harness.Bash("seq 5000000 | head -c 5000000"), harness.Say("Printed.")))
	phone.Tap("Allow")
	phone.See("Printed.")
	phone.TapText("seq 5000000")
	phone.See("(5.0 MB not shown)")
	phone.Check("large-output")
	phone.TapText("5.0 MB")
	phone.See("(4.7 MB not shown)")
	phone.Await(`document.querySelector(".scroll").scrollWidth === innerWidth`)
}
