package e2e

import (
	"fmt"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/browser"
	"rcd/e2e/harness"
	"rcd/extensions/chrome"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
)

// A chromeDesk is one browser and two sessions, which the parts of the test share.
type chromeDesk struct {
	t           *testing.T
	m           *harness.Machine
	popup       *browser.Phone
	one, two    *chromeAgent
	site, other *chromeSite
}

func (d *chromeDesk) page(html string) chromeArgs {
	return chromeArgs{"url": d.site.URL + "/page?html=" + url.QueryEscape(html)}
}

// show loads a page and returns its tree.
func (d *chromeDesk) show(html string) string {
	d.t.Helper()
	d.one.do("navigate", d.page(html))
	return d.one.do("read", nil)
}

func TestAgentsUseTheUsersBrowser(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	d := &chromeDesk{t: t, m: m, site: newChromeSite(t), other: newChromeSite(t), popup: chromeDesktop(m)}
	d.popup.Open(chrome.Origin() + "popup.html")
	d.popup.See("rcd is not running")
	m.Start()
	d.popup.See("Connected.")
	expectEqual(t, "status", m.Run("browser", "status"), "connected")
	d.one, d.two = newChromeAgent(m, "One"), newChromeAgent(m, "Two")

	d.originsNeedConsent()
	d.theAppIsRefused()
	d.scriptsAskEachTime()
	d.inputArrives()
	d.aLargePictureArrives()
	d.badPagesGiveErrors()
	d.theLinkOutlivesTheDaemon()
	d.thePopupSharesAndStops()
	d.theBrowserFails()
}

func (d *chromeDesk) originsNeedConsent() {
	home := chromeArgs{"url": d.site.URL + "/order"}
	d.one.asked("open", home, d.site.URL, "deny", "was not allowed")
	d.one.do("tabs", nil, "no tab")
	expectEqual(d.t, "requests to a denied origin", len(d.site.heard), 0)
	tab := chromeTab(d.t, d.one.asked("open", home, d.site.URL, "approve", "Thanks"))
	<-d.site.heard

	for _, tool := range []string{"read", "screenshot", "close"} {
		d.two.fail(tool, chromeArgs{"tab": tab}, "not this session's")
	}
	d.two.do("tabs", nil, "no tab")
	d.two.asked("open", home, d.site.URL, "deny")
	for _, address := range []string{"file:///", "chrome://version", chrome.Origin() + "popup.html", "javascript:1", "view-source:" + d.site.URL} {
		d.one.fail("navigate", chromeArgs{"url": address}, "only http and https")
	}

	private := d.other.URL + "/page?html=" + url.QueryEscape(`<title>private</title><script>console.log("private")</script>`)
	seen := d.one.asked("navigate", chromeArgs{"url": d.site.URL + "/away?to=" + url.QueryEscape(private)}, d.other.URL, "deny", "went to "+d.other.URL)
	seen += d.one.asked("read", nil, d.other.URL, "deny") + d.one.do("tabs", nil, "has not been allowed")
	_, err := harness.TryCall(d.m, protocol.Screenshot, protocol.ScreenshotArgs{Session: d.one.id})
	expectCode(d.t, err, protocol.CodeForbidden)
	link := chromeRef(d.t, d.show(`<a href="`+d.other.URL+`/page">Leave</a>`), "Leave")
	chromeLacks(d.t, seen+d.one.do("console", nil, "of other origins are left out"), "private")
	d.one.asked("click", chromeArgs{"ref": link}, d.other.URL, "deny", "went to")

	d.show(`<iframe src="` + d.other.URL + `/page"></iframe>`)
	d.one.asked("screenshot", nil, d.other.URL, "deny")
	d.one.asked("press", chromeArgs{"key": "Tab"}, d.other.URL, "deny")
	expectEqual(d.t, "screenshots", d.m.Transcript(d.one.id).Text(protocol.KindNotice), "")
}

func (d *chromeDesk) theAppIsRefused() {
	app := d.m.Status().Bridge.URL
	for _, address := range []string{app, strings.Replace(app, "127.0.0.1", "localhost", 1), d.site.URL + "/away?to=" + app} {
		d.one.fail("navigate", chromeArgs{"url": address}, "rcd's own app")
	}
	d.one.fail("read", nil, "rcd's own app")

	// The daemon cannot know this address of the app, so a person is asked, and even their word does not open it.
	copied := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, harness.Root()+"/web/src/index.html")
	}))
	defer copied.Close()
	call := d.one.begin("navigate", chromeArgs{"url": copied.URL})
	allowNext(d.m, d.one.id)
	d.one.expect(call, true, "rcd's own app")
	d.one.fail("evaluate", chromeArgs{"script": "1"}, "rcd's own app")
}

func (d *chromeDesk) evaluate(script string, parts ...string) {
	d.t.Helper()
	d.one.asked("evaluate", chromeArgs{"script": script}, script, "approve", parts...)
}

func (d *chromeDesk) scriptsAskEachTime() {
	d.show("<title>before</title>")
	d.evaluate(`Promise.resolve({sum: 1 + 2})`, `{"sum":3}`)
	const retitle = `document.title = "after"`
	d.one.asked("evaluate", chromeArgs{"script": retitle}, retitle, "deny", "the script was not allowed")
	d.one.do("read", nil, `"before"`)

	// The tab moves to another allowed origin while the person reads the script.
	call := d.one.begin("evaluate", chromeArgs{"script": retitle})
	approval := d.m.AwaitApproval(d.one.id)
	elsewhere := strings.Replace(d.site.URL, "127.0.0.1", "localhost", 1)
	moved := d.one.begin("navigate", chromeArgs{"url": elsewhere + "/page"})
	both := d.m.AwaitSession(d.one.id, "two approvals", func(s protocol.Session) bool { return len(s.Approvals) == 2 })
	d.m.Run("approve", both.Approvals[1].ID)
	d.one.expect(moved, false, elsewhere)
	d.m.Run("approve", approval.ID)
	d.one.expect(call, true, "allowed only on "+d.site.URL)
}

func (d *chromeDesk) inputArrives() {
	tree := d.show(`<input type=hidden id=kept><textarea aria-label=Letter oninput="kept.value = value; value = ''"
		onkeydown="if (event.key == 'Enter') fetch('/order', {method: 'POST', body: kept.value}).then(() => note.append('Sent'))"></textarea>
		<p id=note style="height: 3000px">`)
	// JSON spells each of these brackets in six bytes, so the host must split the message.
	long := strings.Repeat("<<<<<<<<é ", 25_000)
	d.one.do("type", chromeArgs{"ref": chromeRef(d.t, tree, "Letter"), "text": long})
	d.one.do("press", chromeArgs{"key": "Enter"})
	expectEqual(d.t, "the letter", harness.Receive(d.t, "the letter", d.site.heard), long)
	d.one.do("wait", chromeArgs{"text": "Sent"})
	d.one.do("resize", chromeArgs{"width": 390, "height": 844})
	d.one.do("scroll", chromeArgs{"down": 500})
	d.evaluate("[innerWidth, innerHeight, scrollY]", "[390,844,500]")
}

func (d *chromeDesk) aLargePictureArrives() {
	d.one.do("resize", chromeArgs{"width": 1400, "height": 1400})
	d.one.do("navigate", d.page(`<canvas id=c width=1400 height=1400></canvas><script>
		const noise = new ImageData(1400, 1400), pixels = new Uint32Array(noise.data.buffer);
		for (let i = 0; i < pixels.length; i++) pixels[i] = Math.random() < 0.5 ? 0xff000000 : 0xffffffff;
		c.getContext("2d").putImageData(noise, 0, 0)</script>`))
	d.one.do("screenshot", nil)
	file := d.m.Transcript(d.one.id).Of(protocol.KindNotice)[0].Attachments[0]
	picture, err := jpeg.Decode(strings.NewReader(d.m.ReadFile(d.m.Paths.Attachments(), d.one.id, file.ID, file.Name)))
	harness.Check(d.t, err)
	if file.Size <= 1<<20 || picture.Bounds().Dy() != 1400 {
		d.t.Errorf("the screenshot has %d bytes and bounds %v, want over 1 MiB and a height of 1400", file.Size, picture.Bounds())
	}
	d.one.do("resize", chromeArgs{"width": 390, "height": 844})
}

func (d *chromeDesk) badPagesGiveErrors() {
	tree := d.show(`<button onclick="if (confirm('Really?')) this.replaceWith('Gone')">Delete</button>`)
	button := chromeArgs{"ref": chromeRef(d.t, tree, "Delete")}
	d.one.fail("click", button, "a dialog blocks the page", "Really?")
	d.one.fail("read", nil, "browser_dialog")
	d.one.do("dialog", chromeArgs{"accept": true})
	d.one.fail("click", button, "stale")
	d.one.do("read", nil, "Gone")

	d.one.fail("navigate", chromeArgs{"url": d.site.URL + "/hang", "timeout_seconds": 1}, "did not finish loading within 1 s")
	d.one.do("navigate", d.page(`<script>for (let i = 1; i <= 1000; i++) console.log("line", i)</script>`))
	d.one.do("console", nil, "older entries]", "line 1000")
	expectCounted(d.m, "browser_log_entries_dropped", 800)

	long := d.show(`<script>for (let i = 1; i <= 100; i++) document.write("<h2>" + "word ".repeat(100) + i + "</h2>")</script>`)
	offset, _ := strconv.Atoi(chromeFind(d.t, long, `read on with offset (\d+)`))
	d.one.do("read", chromeArgs{"offset": offset}, fmt.Sprintf(`word %d"`, offset+1), `word 100"`)
	d.one.do("navigate", d.page(`<div hidden><script>document.write("<br>".repeat(30000))</script>`))
	d.one.fail("read", nil, "over the 20000 that can be read")

	closed := chromeArgs{"tab": chromeTab(d.t, d.one.do("open", d.page("")))}
	d.one.do("close", closed)
	d.one.fail("read", closed, "is closed")
}

func (d *chromeDesk) theLinkOutlivesTheDaemon() {
	d.show("<h1>Still here</h1>")
	d.m.Run("restart")
	chromeAwaitLink(d.m, true)
	d.one.do("read", nil, "Still here")

	call := d.one.begin("navigate", chromeArgs{"url": d.other.URL})
	approval := d.m.AwaitApproval(d.one.id)
	d.m.Kill()
	d.one.expect(call, true)
	d.m.Start()
	d.m.AwaitState(d.one.id, protocol.Idle)
	harness.Contains(d.t, d.m.Refused("approve", approval.ID), "has closed")
	chromeAwaitLink(d.m, true)

	d.kill("rcd-browser-host")
	harness.Eventually(d.t, "the extension to start another host", func() bool { return !(<-d.one.begin("tabs", nil)).failed })
}

func (d *chromeDesk) thePopupSharesAndStops() {
	d.popup.NewTab().Open(d.other.URL + "/page?html=<title>Mine</title>")
	d.popup.Reload()
	d.popup.See("One drives", "Share")
	choose := func(label, title string) {
		d.popup.Choose(label, browser.Eval[string](d.popup, `[...document.querySelectorAll("option")].find((o) => o.text == "`+title+`").value`))
	}
	choose("Tab", "Mine")
	choose("Session", "Two")
	d.popup.Check("chrome-popup")
	d.popup.Tap("Share")
	d.popup.See("Two drives Mine")
	shared := chromeArgs{"tab": chromeTab(d.t, d.two.asked("read", nil, d.other.URL, "approve", `"Mine"`))}
	d.one.fail("read", shared, "not this session's")

	d.popup.Tap("Stop")
	d.popup.See("Stopped.")
	d.one.fail("open", d.page(""), "the user has stopped")
	d.popup.Tap("Resume")
	d.popup.See("Connected.")
	d.two.fail("read", shared, "not this session's")

	d.two.do("open", chromeArgs{"url": d.other.URL + "/page?html=<title>Theirs</title>"})
	d.popup.Reload()
	d.popup.See("Two drives Theirs")
	d.m.Run("rm", d.two.id)
	d.popup.SeeNo("drives")
}

func (d *chromeDesk) theBrowserFails() {
	d.one.do("open", d.page("<h1>Fragile</h1>"))
	d.kill("--type=renderer")
	harness.Eventually(d.t, "the crash to be reported", func() bool {
		return strings.Contains((<-d.one.begin("read", nil)).text, "the page has crashed")
	})
	harness.Contains(d.t, d.show("<h1>Mended</h1>"), "Mended")

	<-d.site.hanging // of the page that never loaded
	call := d.one.begin("navigate", chromeArgs{"url": d.site.URL + "/hang"})
	harness.Receive(d.t, "the request", d.site.hanging)
	d.kill("")
	d.one.expect(call, true, "the browser quit")
	chromeAwaitLink(d.m, false)
	d.m.Send(d.one.id, "hello")
	expectOutcomes(d.t, d.m.AwaitTurns(d.one.id, 2), protocol.TurnDone, protocol.TurnDone)
}

// kill ends those of this browser's processes whose command line has the text. Only "" includes the extension's.
func (d *chromeDesk) kill(text string) {
	d.t.Helper()
	root, err := proctree.Find(d.popup.PID())
	harness.Check(d.t, err)
	var killed []proctree.Process
	for _, p := range proctree.Family([]proctree.Process{root}, "") {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID))
		if text == "" || strings.Contains(string(command), text) && !strings.Contains(string(command), "--extension-process") {
			p.Signal(syscall.SIGKILL)
			killed = append(killed, p)
		}
	}
	if len(killed) == 0 {
		d.t.Fatalf("the browser has no process with %q", text)
	}
	harness.Eventually(d.t, "them to end", func() bool { return len(proctree.Family(killed, "")) == 0 })
}
