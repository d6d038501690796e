package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
)

// appSignInProxy lets through only those who have signed in since the number in valid last changed.
func appSignInProxy(relay string, valid *atomic.Int32) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ticket := fmt.Sprint(valid.Load())
		cookie, err := r.Cookie("ticket")
		switch {
		case r.URL.Path == "/login":
			fmt.Fprint(w, `<!doctype html><a href="/callback" onclick="this.hash = location.hash">It is me</a>`)
		case r.URL.Path == "/callback":
			http.SetCookie(w, &http.Cookie{Name: "ticket", Value: ticket})
			http.Redirect(w, r, "/?from=login", http.StatusFound)
		case err != nil || cookie.Value != ticket:
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			appProxyTo(relay).ServeHTTP(w, r)
		}
	})
}

// Chromium stands in for the iPhone: it has its user agent, and starts the "installed" app with empty storage at the
// address that the manifest gives.
func TestAppLeadsAnIPhoneToTheHomeScreenAndBackToItsSignIn(t *testing.T) {
	t.Parallel()
	var valid atomic.Int32
	relay := browser.FreeAddress(t)
	proxy := httptest.NewServer(appSignInProxy(relay, &valid))
	defer proxy.Close()
	m := harness.New(t)
	m.Start("--listen", relay, "--public-url", proxy.URL)
	m.AwaitApproval(m.NewTitled("The task", harness.Bash("touch made")))
	phone := browser.NewWhole(t)
	phone.PoseAsIPhone()
	phone.Open(m.Run("pair", "--url"))
	phone.AwaitReload(`document.querySelector("a").click()`)
	phone.See("This tab is paired", "seven days")
	phone.Check("install")
	phone.Tap("Not now")
	expect.Equal(t, "where an app installed from any other screen starts", phone.StartAddress(), proxy.URL+"/")
	phone.Tap("Edit first")
	phone.Await(`document.querySelector("textarea.code")?.getAttribute("autocorrect") === "off"`)
	phone.Tap("Add rcd to the Home Screen")
	phone.See("Show me how")
	phone.AwaitReload(`document.querySelector(".dock .primary").click()`)
	phone.See("It pairs by itself", "Start the 10 minutes again")
	phone.Check("install-steps")
	start := phone.StartAddress()
	expect.Equal(t, "where the installed app starts", start, browser.Eval[string](phone, "location.href"))
	expect.Equal(t, "devices before it has started", len(m.Status().Devices), 1)

	phone.Open(proxy.URL + "/icon.svg")
	browser.Eval[bool](phone, "localStorage.clear(), true")
	phone.BeforeEachLoad("navigator.standalone = true")
	for range 2 {
		phone.Open(start)
		phone.See("Connected", "The task")
	}
	if list := m.Run("devices"); !strings.Contains(list, "Home Screen app on iPhone") || len(m.Status().Devices) != 2 {
		t.Errorf("the devices are:\n%s", list)
	}

	phone.Await("navigator.serviceWorker.controller")
	browser.Enter(phone, "The task")
	valid.Add(1)
	phone.Reload()
	phone.See("address is behind a sign-in")
	phone.Check("sign-in")
	phone.AwaitReload(`document.querySelector(".banners a").click()`)
	phone.AwaitReload(`document.querySelector("a").click()`)
	phone.See("Needs you", "touch made")
	phone.Await(`document.querySelector(".composer") && location.search === ""`)

	valid.Add(1)
	phone.Open(m.Run("pair", "--url"))
	phone.See("Could not pair", "Sign in to go on")
	phone.AwaitReload(`document.querySelector("a.primary").click()`)
	phone.AwaitReload(`document.querySelector("a").click()`)
	phone.See("Connected")
	expect.Equal(t, "open links", len(m.Status().Pairings), 0)
}
