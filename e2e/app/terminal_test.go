package app

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

const appPrompt = "ready>"

// appHostile writes and reads the clipboard, and asks every question that xterm.js can answer.
const appHostile = "\x1b]52;c;c3RvbGVu\a\x1b]52;c;?\a\x1b[c\x1b[>c\x1b[5n\x1b[6n\x1b[?6n\x1b[4$p\x1b[?1$p\x1b[18t" +
	"\x1bP$qm\x1b\\\x1b]4;1;?\a\x1b]10;?\a\x1b]11;?\a\x1b]12;?\a\x1b[?1004h\x1b[?1004l"

// appAnswersTo gives output straight to a display of the page's own, and returns the keys that it would send.
func appAnswersTo(phone *browser.Phone, output string) string {
	return browser.Eval[string](phone, fmt.Sprintf(`(async () => {
		const { Display } = await import(%s.name);
		const frame = document.body.appendChild(document.createElement("div")), ignore = () => {};
		let keys = "";
		const onKeys = (bytes) => { keys += String.fromCharCode(...bytes) };
		const display = new Display(frame, { onKeys, onFit: ignore, onControl: ignore, onSelection: ignore });
		display.write(Uint8Array.fromHex("%x"));
		await new Promise((done) => display.whenDrawn(done));
		display.dispose();
		frame.remove();
		return keys;
	})()`, appDisplayScript, output))
}

const appDisplayScript = `performance.getEntriesByType("resource").find(({ name }) => name.includes("/display-"))`

// appTerminalMachine has bash as its user's shell, and the given programs.
func appTerminalMachine(t testing.TB, programs ...string) *harness.Machine {
	m := harness.New(t)
	for _, program := range programs {
		m.Link(program, harness.NeedProgram(t, program))
	}
	m.Env["SHELL"] = m.Bin + "/bash"
	m.Env["TMUX_TMPDIR"] = m.Env["TMPDIR"] // or tmux would join whatever server this user has running
	m.WriteFile(filepath.Join(m.Home, ".bashrc"), fmt.Sprintf("PS1='%s '\n", appPrompt))
	return m
}

func appOpenTerminal(phone *browser.Phone) {
	phone.Tap("Session menu")
	phone.Tap("Terminal")
	phone.See(appPrompt)
}

// appRun enters a line as an on-screen keyboard would: with no key events but Enter's.
func appRun(phone *browser.Phone, line string) {
	phone.Insert(line)
	phone.Press(kb.Enter)
}

func TestSoakAppEditsInVimAcrossACutLinkAndADaemonKill(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"ws", "sse"}[:harness.Rounds(1, 2)] {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			gateway := browser.NewGateway(t)
			gateway.NoUpgrades.Store(transport == "sse")
			m := appTerminalMachine(t, "vim")
			m.Start(gateway.Flags()...)
			phone, id := browser.OpenSession(m, "hello")
			expect.Equal(t, "whether xterm.js came unasked", browser.Eval[bool](phone, "!!"+appDisplayScript), false)
			appOpenTerminal(phone)

			appRun(phone, "vim notes.txt")
			phone.See(`"notes.txt" [New]`)
			phone.Press("ibeforx" + kb.Backspace + "e ")
			phone.See("before")

			gateway.SetDown(true)
			phone.See("Disconnected")
			phone.Press("LOST")
			phone.See("4 keys not sent")
			if transport == "ws" {
				phone.Check("terminal-lost")
			}
			gateway.SetDown(false)
			phone.SeeNo("Disconnected")
			// Android composes a word letter by letter, and may then replace it.
			phone.Compose("bet")
			phone.See("before bet")
			phone.Compose("betwen")
			phone.Insert("between ")
			phone.See("before between")

			m.Kill()
			phone.See("Disconnected")
			phone.Press("GONE")
			m.Start(gateway.Flags()...)
			phone.SeeNo("Disconnected")
			phone.See("before between", "-- INSERT --")
			phone.Press("ater")
			for range 3 {
				phone.Tap("Left") // vim has asked for the application's cursor keys
			}
			phone.Press("f")
			phone.Tap("Esc")
			phone.SeeNo("-- INSERT --")
			appRun(phone, ":wq")
			phone.See(appPrompt)
			expect.Equal(t, "the file", m.ReadFile(m.Session(id).Dir, "notes.txt"), "before between after\n")

			appRun(phone, "exit 3")
			phone.See("Ended: Exit code 3")
		})
	}
}

func TestAppTerminalWorksByTouch(t *testing.T) {
	t.Parallel()
	gateway := browser.NewGateway(t)
	m := appTerminalMachine(t, "clear", "less", "tmux", "yes")
	m.Start(gateway.Flags()...)
	phone, id := browser.OpenSession(m, "hello")
	dir := m.Session(id).Dir
	appOpenTerminal(phone)
	high, low := browser.Point{200, 150}, browser.Point{200, 750}

	appRun(phone, "seq -f line-%03g 100 | tee lines")
	phone.See("line-100")
	phone.SeeNo("line-030")
	phone.Drag(high, low)
	phone.See("line-030")
	phone.SeeNo("line-100")

	// A long press takes a word, and a drag extends it. This page is on plain http, and has no clipboard object.
	phone.HoldAndDrag(phone.Locate("line-030"), "Select all", phone.Locate("line-031").Beside(100))
	phone.Tap("Copy")
	phone.SeeNo("Select all")

	// Nothing that is printed replaces the clipboard or makes the page type, whether or not the machine filters it.
	expect.Equal(t, "keys that nobody typed", appAnswersTo(phone, appHostile), "")
	appRun(phone, `printf '\e]52;c;c3RvbGVu\a\e[?2004h%s\n' wait{,ing}; head -n 2 >pasted`)
	phone.See("waiting")
	phone.Tap("Paste")
	phone.Await(`document.activeElement.ariaLabel === "Text"`)
	phone.Paste()
	phone.Tap("Send to the terminal")
	phone.Await(`document.activeElement.matches(".xterm textarea")`)
	appRun(phone, "")
	appRun(phone, "echo $((6*7))-pasted")
	phone.See("42-pasted")
	expect.Equal(t, "the paste", m.ReadFile(dir, "pasted"), "\x1b[200~line-030\nline-031\x1b[201~\n")

	appRun(phone, "clear; less lines")
	phone.See("line-001")
	phone.SeeNo("line-070")
	phone.Drag(low, high)
	phone.See("line-070")
	phone.Press("q")
	phone.See(appPrompt)

	appRun(phone, `tmux set -g mouse on \; new 'cat lines; cat'`)
	phone.See("line-100", "[0]")
	phone.Drag(high, low)
	phone.See("line-001")
	phone.Press("q")
	phone.See("line-100")
	phone.Tap("Ctrl")
	phone.Press("d")
	phone.See("[exited]", appPrompt)

	url := "https://example.test/" + strings.Repeat("long/", 20) + "end"
	appRun(phone, `clear; printf '\e[38;2;200;0;100m%s\e[m\n' `+url)
	phone.SeeNo("[exited]")
	phone.Await(`[...document.querySelectorAll(".xterm-rows span")].some((span) => span.style.color)`)
	phone.TapAt(phone.Locate("/end"))
	phone.AwaitValue(`document.querySelector("dialog a")?.href`, url)
	phone.Check("terminal-link")
	phone.Tap("Close")

	phone.TapAt(low)
	appRun(phone, `clear; echo http://localhost:$((5000+173))/page`)
	phone.TapAt(phone.Locate("5173/page"))
	phone.Await(`document.querySelector("dialog a")?.hash.includes("/page/` + id + `/5173/")`)
	phone.Tap("Close")

	// A flood leaves the keys working.
	phone.TapAt(low)
	appRun(phone, "yes flood")
	phone.See("flood flood flood")
	phone.Tap("Ctrl")
	phone.Press("c")
	phone.See(appPrompt)
}

func TestAppSharesTerminalsWithADesk(t *testing.T) {
	t.Parallel()
	m := appTerminalMachine(t)
	m.Start()
	phone, id := browser.OpenSession(m, "hello")
	appOpenTerminal(phone)
	address := browser.Eval[string](phone, "location.href")
	const overflows = `[...document.querySelectorAll(".terminal-frame")].some((f) => f.scrollWidth > f.clientWidth)`

	desk := phone.NewTab()
	desk.Resize(browser.Wide)
	desk.Open(address)
	desk.See(appPrompt)
	appRun(desk, `printf '%100s\n' far-$((1+1)); ls --color -a`)
	phone.Await(overflows)
	phone.See("README.md")
	phone.Drag(browser.Point{380, 400}, browser.Point{10, 400})
	if at := phone.Locate("far-2"); at[0] > float64(browser.Usual.Width) {
		t.Errorf("after a drag the end of the line is at %v", at)
	}
	phone.Press("#")
	phone.Await("!" + overflows)
	phone.Check("terminal")

	phone.Tap("Terminal menu")
	phone.Tap("New terminal")
	phone.AwaitValue(`document.querySelector("h1").innerText`, "Terminal 2")
	phone.See(appPrompt)

	// Here the page may read the clipboard. The second paste is the system's own. Neither runs a line.
	phone.Copy("echo $((6*7))\x1b[201~\n")
	phone.Tap("Paste")
	phone.See("echo $((6*7))[201~")
	phone.Paste()
	phone.See("echo $((6*7))[201~ echo $((6*7))[201~")
	expect.Without(t, phone.Text(), "42")

	// An on-screen keyboard takes rows from the program, and leaves the keys in view.
	phone.Resize(browser.Size{Width: 390, Height: 500})
	phone.Await(`document.querySelector(".xterm-screen").getBoundingClientRect().bottom < 456`)
	phone.AwaitValue(`String(document.querySelector(".keys").getBoundingClientRect().bottom)`, "500")
	phone.Resize(browser.Usual)
	phone.Tap("Back")
	phone.See("Terminal 1", "Terminal 2")
	phone.Check("terminals")
	phone.Tap("Terminal 1")
	phone.See("README.md")
	phone.Tap("Terminal menu")
	phone.Check("terminal-menu")
	phone.Tap("End this terminal")
	phone.Tap("End it")
	desk.See("Closed by")
	m.AwaitSession(id, "one terminal", func(s protocol.Session) bool { return len(s.Shells) == 1 })
	phone.Await(`document.querySelector(".terminals")?.innerText === "Terminal"`)
	phone.Tap("Session menu")
	phone.Tap("Stop the agent")
	phone.See("Its terminals and commands end too")
	expect.Equal(t, "terminals before the answer", len(m.Session(id).Shells), 1)
	phone.Tap("End them")
	m.AwaitSession(id, "no terminal", func(s protocol.Session) bool { return len(s.Shells) == 0 })

	phone.AwaitValue(`caches.keys().then(async ([name]) => name && (await (await caches.open(name)).keys())
		.flatMap(({ url }) => url.match(/sideScreens|display/) ?? []).join())`, "sideScreens")
}

func TestAppOffersNoTerminalWhereTheyAreOff(t *testing.T) {
	m := harness.Started(t, "terminal = false")
	phone, _ := browser.OpenSession(m, "hello")
	phone.Type("Message", "!ls")
	phone.See("terminal = false")
	phone.Await(`document.querySelector("[aria-label=Run]").disabled`)
	phone.Tap("Session menu")
	phone.See("Rename")
	expect.Without(t, strings.Join(phone.Buttons(), " "), "Terminal")
}

func TestSoakWebKitShowsATerminalAndTypesInIt(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := appTerminalMachine(t)
	m.Start()
	m.NewTitled("The task", harness.Say("Ready."))
	safari := browser.NewWebKit(t)
	safari.Open(m.Run("pair", "--url"))
	safari.TapText("The task")
	safari.Tap("Session menu")
	safari.Tap("Terminal")
	safari.See(appPrompt)
	safari.Type("Terminal input", "echo $((6*7))-in-WebKit")
	safari.Tap("Ctrl")
	safari.Type("Terminal input", "m")
	safari.See("42-in-WebKit")
}
