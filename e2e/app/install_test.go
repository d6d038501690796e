package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
)

const appBuild = `document.querySelector("meta[name=rcd-build]").content`

func TestAppInstallsOpensOfflineAndUpdates(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	site := t.TempDir()
	var hostDown atomic.Bool
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hostDown.Load() {
			panic(http.ErrAbortHandler)
		}
		// A file's time is too coarse to tell two releases of one test apart.
		r.Header.Del("If-Modified-Since")
		w.Header().Set("Cache-Control", "no-store")
		http.FileServer(http.Dir(site)).ServeHTTP(w, r)
	}))
	defer host.Close()
	m.Run("export-app", filepath.Join(site, "rcd"))
	m.Configure(fmt.Sprintf("app_url = %q", host.URL+"/rcd/"))
	listen := []string{"--listen", browser.FreeAddress(t)}
	m.Start(listen...)
	id := m.NewTitled("The task", harness.Bash("touch made"), harness.Say("It is **made**."))
	m.AwaitApproval(id)
	phone := browser.NewWhole(t).Pair(m)
	phone.Await(`navigator.serviceWorker.controller`)
	if reasons := phone.WhyNotInstallable(); len(reasons) > 0 {
		t.Errorf("Chromium would not install the app: %q", reasons)
	}

	hostDown.Store(true)
	m.Kill()
	phone.Open(host.URL + "/rcd/")
	phone.See("The task", "Needed you", "touch made", "Not connected · as of", "This is the state as of")
	phone.Check("inbox-old")
	phone.Tap("Allow")
	browser.Enter(phone, "The task")
	appSend(phone, "sent from the old version")
	phone.Type("Message", "a draft")

	old := browser.Eval[string](phone, appBuild)
	for _, name := range []string{"index.html", "sw.js"} {
		path := filepath.Join(site, "rcd", name)
		m.WriteFile(path, strings.ReplaceAll(m.ReadFile(path), old, "the-next"))
	}
	hostDown.Store(false)
	browser.Eval[bool](phone, `new Promise((done) => {
		navigator.serviceWorker.addEventListener("controllerchange",
			() => requestAnimationFrame(() => setTimeout(done, 0, true)));
		navigator.serviceWorker.ready.then((registration) => registration.update());
	})`)
	if got := browser.Eval[string](phone, appBuild); got != old {
		t.Fatal("the page was replaced while someone was typing")
	}
	phone.AwaitReload(`document.querySelector("[aria-label=Back]").click()`)
	phone.Await(appBuild + ` === "the-next"`)

	m.Start(listen...)
	browser.Enter(phone, "The task")
	phone.See("It is made.", "OK.")
	if got := phone.Value("Message"); got != "a draft" {
		t.Errorf("the draft after the update = %q", got)
	}
	n := strings.Count(m.FakeInput(), "sent from the old version")
	if n != 1 || !harness.Exists(m.Session(id).Dir, "made") {
		t.Errorf("after the update the prompt arrived %d times, or the verdict did not", n)
	}
}

func TestAppTabsShareAPairingAndNothingElse(t *testing.T) {
	t.Parallel()
	gateway := browser.NewGateway(t)
	m := harness.New(t)
	m.Start(gateway.Flags()...)
	other := m.NewTitled("The other", harness.Say("Said in the other."))
	first, id := browser.OpenSession(m, "hello")
	second := first.NewTab()
	second.Open(browser.Eval[string](first, "location.origin"))
	browser.Enter(second, "The other")
	second.Type("Message", "a draft in the second")

	gateway.SetDown(true)
	first.See("The machine does not answer")
	appSend(first, harness.Script(harness.Say("Said once.")))
	gateway.SetDown(false)
	m.Send(other, harness.Script(harness.Say("Still following.")))
	first.See("Said once.")
	second.See("Still following.")
	first.SeeNo("Sending")
	second.SeeNo("Said once.")
	if n := strings.Count(m.FakeInput(), harness.Script(harness.Say("Said once."))); n != 1 {
		t.Errorf("session %s got the prompt %d times", id, n)
	}
	if got := second.Value("Message"); got != "a draft in the second" || len(m.Status().Devices) != 1 {
		t.Errorf("the second tab has the draft %q, and the machine the devices %v", got, m.Status().Devices)
	}
}

// appHelloFrom makes the daemon's greeting read as that of another protocol version, with a message of a new kind.
const appHelloFrom = `{
	const parse = JSON.parse;
	JSON.parse = (text) => {
		const message = parse(text);
		if (message?.hello) message.hello.protocol += Number(sessionStorage.skew ?? 0);
		if (message?.item?.kind === "text") Object.assign(message.item, { kind: "hologram", depth: 3 });
		return message;
	};
}`

func TestAppSaysWhatToDoAboutVersionsAndStorage(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	phone, _ := browser.OpenSession(m, harness.Script(harness.Say("Words of an unknown kind.")))
	phone.BeforeEachLoad(appHelloFrom)
	for skew, want := range map[int]string{
		1: "This app is too old", -1: "rcd is too old for this app", 0: "Words of an unknown kind.",
	} {
		browser.Eval[int](phone, fmt.Sprint("sessionStorage.skew = ", skew))
		phone.Reload()
		phone.See(want)
	}

	address := browser.Eval[string](phone, "location.href")
	phone.BeforeEachLoad(`if (location.origin !== "null") localStorage.clear()`)
	phone.Open(address)
	phone.See("This browser has no key for that machine", "Pair again")
	phone.Check("key-lost")

	phone.BeforeEachLoad(`Object.defineProperty(window, "localStorage",
		{ get() { throw new DOMException("denied", "SecurityError") } })`)
	phone.Open(m.Run("pair", "--url"))
	phone.See("will not store the pairing key", "Allow this site to store data")
}
