package previews

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/site"
	"rcd/internal/relay/wire"
)

// tryEveryWay asks another origin for /wanted in each way that a page has, with and without a Referer. It returns what
// it could read.
const tryEveryWay = `(async (target) => {
	const read = [];
	const load = (tag, fields) => new Promise((done) =>
		document.body.append(Object.assign(document.createElement(tag), fields, { onload: done, onerror: done })));
	for (const referrerPolicy of ["unsafe-url", "no-referrer"]) {
		for (const mode of ["cors", "no-cors"]) for (const method of ["GET", "POST"]) {
			await fetch(target + "/wanted", { mode, method, referrerPolicy, credentials: "include" })
				.then((answer) => answer.text()).then((text) => read.push(text), () => {});
		}
		for (const tag of ["img", "script", "iframe"]) await load(tag, { referrerPolicy, src: target + "/wanted" });
	}
	await fetch(target + "/", { cache: "force-cache" }).then((a) => a.text()).then((text) => read.push(text), () => {});
	await new Promise((done) => Object.assign(new WebSocket(target + "/wanted"), {
		onopen: () => done(read.push("a WebSocket")), onerror: done,
	}));
	return read.join("");
})(%q)`

func TestAPreviewedPageGetsNothingOfAnotherPreview(t *testing.T) {
	m := newMachine(t)
	// On loopback the browser says who is asking. These two share a host, and so their cookies, as on Tailscale.
	m.Configure(`public_url = "https://desk.test"
		previews.tunnels = [
			{url = "http://localhost:7601", port = 7601}, {url = "http://localhost:7602", port = 7602},
		]`)
	m.Start("--lan")
	port := ":" + relayPort(m)
	shop, other := site.Start(m, "shop"), site.Start(m, "other")
	shopTab := browser.NewWhole(t)
	otherTab := shopTab.NewTab()
	for _, via := range []string{"http://" + lanIP + port, "https://desk.test", "http://localhost" + port} {
		origin := shop.Show(shopTab, "--via", via)
		if other.Show(otherTab, "--via", via) == origin {
			t.Fatalf("two sessions have the origin %s", origin)
		}
		site.Fetch(shopTab, "/set?cookie=login=shops-secret%3BHttpOnly%3BDomain=localhost%3BSecure")
		read := browser.Eval[string](otherTab, fmt.Sprintf(tryEveryWay, origin))
		expect.Equal(t, "what was read through "+via, read, "")
		expect.Without(t, shop.Requests(), "/wanted")

		expect.Equal(t, "the shop's cookies", site.Fetch(shopTab, "/cookies"), "200 login=shops-secret")
		expect.Equal(t, "the other's cookies", site.Fetch(otherTab, "/cookies"), "200 ")
		expect.Equal(t, "what a script sees of them", browser.Eval[string](otherTab, "document.cookie"), "")
		site.Fetch(otherTab, "/set?cookie=rcd-preview-x=1")
		site.Fetch(shopTab, "/set?cookie=login=%3BMax-Age=0")
		expect.Equal(t, "the shop's cookies after a logout", site.Fetch(shopTab, "/cookies"), "200 ")
	}
	expect.Without(t, shop.Requests()+other.Requests(), " cookie=rcd-", "; rcd-")
	expect.Counted(m, "preview_foreign_refused", 1)
	expect.Counted(m, "preview_strangers_refused", 1)
	expect.Counted(m, "preview_cookies_dropped", 3)

	// A page can send its tab to another preview, but only the person can go on from there.
	via := "http://" + lanIP + port
	origin := shop.Show(shopTab, "--via", via)
	other.Show(otherTab, "--via", via)
	browser.Eval[string](otherTab, fmt.Sprintf("location.href = %q", origin+"/wanted"))
	otherTab.ArriveAt("Go on to the preview?")
	otherTab.Check("preview-continue")
	expect.Without(t, shop.Requests(), "/wanted")
	otherTab.Follow()
	otherTab.ArriveAt("shop at /wanted")
	otherTab.Reload()
	otherTab.ArriveAt("shop at /wanted")
}

func TestAPreviewedPageGetsNothingOfTheAppOrTheRelay(t *testing.T) {
	m := newMachine(t)
	m.Start("--lan", "--listen", "127.0.0.1:7604")
	phone, shop := browser.NewWhole(t).Pair(m), site.Start(m, "shop")
	app := browser.Eval[string](phone, "localStorage.length > 0 && location.origin")
	tab := phone.NewTab()
	shop.Show(tab)
	expect.Equal(t, "the page's storage", browser.Eval[int](tab, "localStorage.length"), 0)

	connects := fmt.Sprintf(`new Promise((done) => Object.assign(new WebSocket(%q), {
		onopen: () => done(true), onerror: () => done(false) }))`, app+wire.PathWebSocket)
	stranger := phone.NewTab()
	stranger.ExpectErrors()
	stranger.Open("http://[::1]:" + shop.Port)
	keptOut := func(when string) {
		m.Run("pair", "--url")
		expect.Equal(t, "whether another site may try a link "+when, browser.Eval[bool](stranger, connects), true)
		expect.Equal(t, "whether the preview may "+when, browser.Eval[bool](tab, connects), false)
		stream := fmt.Sprintf("fetch(%q).then((answer) => answer.status)", app+wire.PathEvents)
		expect.Equal(t, "the status of its stream "+when, browser.Eval[int](tab, stream), http.StatusForbidden)
	}
	keptOut("at first")
	m.Run("restart")
	keptOut("after a restart")
	expect.Counted(m, "relay_refused_origin", 2)
	expect.Equal(t, "the preview after a restart", site.Fetch(tab, "/after"), "failed")

	browser.Eval[bool](tab, fmt.Sprintf(`new Promise((done) => document.body.append(
		Object.assign(document.createElement("iframe"), { src: %q, onload: () => done(true) })))`, app))
	expect.Equal(t, "what the frame holds", strings.Join(tab.Frames(), " "), "chrome-error://chromewebdata/")
}

func TestSoakNothingSurvivesTheReuseOfAnOrigin(t *testing.T) {
	m := newMachine(t)
	m.Configure(`public_url = "https://desk.test"
		previews.tunnels = [{url = "http://localhost:7603", port = 7603}]`)
	m.Start()
	first, second := site.Start(m, "first"), site.Start(m, "second")
	old := browser.NewWhole(t)
	origin := first.Show(old)
	const install = `navigator.serviceWorker.register("/worker.js").then(() => true, () => false)`
	expect.Equal(t, "whether a service worker installs", browser.Eval[bool](old, install), false)
	expect.Counted(m, "preview_workers_refused", 1)
	browser.Eval[bool](old, `(async () => {
		localStorage.left = document.cookie = "left=behind";
		await (await caches.open("left")).add("/kept");
		await new Promise((done) => indexedDB.open("left").onsuccess = done);
		await (await navigator.storage.getDirectory()).getFileHandle("left", { create: true });
		setInterval(() => fetch("/from-the-old-tab").catch(() => {}), 10);
		return true;
	})()`)
	const remains = `(async () => [
		...Object.keys(localStorage), document.cookie, ...await caches.keys(),
		...(await indexedDB.databases()).map((database) => database.name),
		...await Array.fromAsync((await navigator.storage.getDirectory()).keys()),
		...(await navigator.serviceWorker.getRegistrations()).map((registration) => registration.scope),
	].join(" "))()`
	tab := old.NewTab()
	first.Show(tab)
	expect.Equal(t, "the storage after a second link to the same preview", browser.Eval[string](tab, remains),
		"left left=behind left left left")

	inherit := func(next site.Site, tab *browser.Phone) {
		tab.Open(next.Link())
		tab.ArriveAt("Close the tabs of earlier previews")
		tab.Check("preview-close-tabs")
		tab.Follow()
	}
	inherit(second, tab)
	tab.ArriveAt("second at /")
	expect.Equal(t, "the second preview's origin", browser.Eval[string](tab, "location.origin"), origin)
	expect.Counted(m, "preview_evictions", 1)
	old.ArriveAt("No preview is open in this tab")
	expect.Equal(t, "what is left", browser.Eval[string](tab, remains), "")
	harness.Contains(t, browser.Eval[string](tab, `fetch("/kept", { cache: "force-cache" }).then((a) => a.text())`),
		"second at /kept")
	expect.Without(t, second.Requests(), "/from-the-old-tab", "left")

	// A tab that has been sent away is in nobody's way.
	inherit(first, tab)
	tab.ArriveAt("first at /")

	blind := old.NewTab()
	blind.BeforeEachLoad("delete Navigator.prototype.serviceWorker")
	inherit(second, blind)
	blind.ArriveAt("This browser cannot open the preview")

	if harness.Rounds(0, 1) == 0 {
		return // the rest waits out the page's patience
	}
	inherit(second, tab)
	tab.ArriveAt("second at /")
	browser.Eval[bool](tab, `new Promise((done) =>
		new SharedWorker("/worker.js", { extendedLifetime: true }).port.onmessage = () => done(true))`)
	inherit(first, old)
	old.ArriveAt("An earlier preview is still open")
	harness.Contains(t, browser.Eval[string](old, `fetch("/").then((answer) => answer.text())`), "No preview is open")
}

func TestAWildcardGivesEachPreviewANewOrigin(t *testing.T) {
	m := newMachine(t)
	m.Configure(`public_url = "https://desk.test"
		previews.tunnels = [{url = "http://*.tunnel.localhost:7605", port = 7605}]`)
	m.Start()
	first, second := site.Start(m, "first"), site.Start(m, "second")
	old := browser.NewWhole(t)
	before := first.Show(old)
	const install = `navigator.serviceWorker.register("/worker.js").then(() => true, () => false)`
	expect.Equal(t, "whether a service worker installs", browser.Eval[bool](old, install), true)
	after := second.Show(old.NewTab())
	harness.Contains(t, site.Fetch(old, before+"/wanted"), "403")
	expect.Equal(t, "the old tab's request to the new origin", site.Fetch(old, after+"/wanted"), "failed")
	expect.Without(t, second.Requests(), "/wanted")
}
