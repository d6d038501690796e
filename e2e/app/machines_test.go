package app

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/relay/wire"
)

// appRelayTakes reports whether a machine's relay lets a page of this origin begin a connection.
func appRelayTakes(t *testing.T, address, origin string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+wire.PathWebSocket, nil)
	harness.Check(t, err)
	request.Header.Set("Origin", origin)
	response, err := http.DefaultClient.Do(request)
	harness.Check(t, err)
	harness.Check(t, response.Body.Close())
	return response.StatusCode != http.StatusForbidden
}

// appProxyTo is a reverse proxy in front of an embedded relay.
func appProxyTo(address string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return proxy
}

func TestAppJoinsMachinesOnTheirOwnRelaysAndTellsThemApart(t *testing.T) {
	t.Parallel()
	hostname, err := os.Hostname()
	harness.Check(t, err)
	desk, laptop, gateway := harness.New(t), harness.New(t), browser.NewGateway(t)
	deskAddress, laptopAddress := browser.FreeAddress(t), gateway.Flags()[1]
	desk.Start("--listen", deskAddress)
	laptop.Start(gateway.Flags()...)
	id := laptop.NewTitled("On the laptop", harness.Bash("touch made"))
	phone := browser.Pair(desk)
	origin := browser.Eval[string](phone, "location.origin")
	expectTaken := func(page string, want bool) {
		t.Helper()
		expect.Equal(t, "whether the relay takes "+page, appRelayTakes(t, laptopAddress, page), want)
	}
	join := func() {
		phone.Type("Pairing link", laptop.Run("pair", "--url"))
		phone.Tap("Pair")
		phone.See("Connected · 2 machines", "On the laptop")
		expectTaken(origin, true)
		expectTaken("http://other.test", false)
	}
	open := func(screen string) {
		browser.Eval[string](phone, fmt.Sprintf(`location.hash = "#/%s/%s"`, laptop.Status().ID, screen))
	}
	revoke := func(device string) {
		laptop.Run("devices", "revoke", device)
		phone.See("This device was revoked")
		expectTaken(origin, false)
	}

	expectTaken(origin, false)
	phone.Tap("Machines")
	join()
	expect.Equal(t, "the stored origin", laptop.Status().Devices[0].Origin, origin)

	namesake := fmt.Sprintf("%s (%.4s)", hostname, laptop.Status().ID)
	phone.Tap("Machines")
	phone.See(namesake, fmt.Sprintf("%s (%.4s)", hostname, desk.Status().ID))
	phone.Check("machines-namesakes")
	phone.Tap("Rename " + namesake)
	phone.Type("Name", "Old laptop")
	phone.Tap("Save")
	phone.SeeNo(namesake)
	expect.Equal(t, "the name", laptop.Run("machine"), "Old laptop")
	laptop.Run("machine", "rename", "<b>Work", "laptop")

	for _, screen := range []string{
		"new", "session/" + id, "changes/" + id + "/0", "changes/" + id + "/0/README.md", "checkpoints/" + id,
		"decisions/" + id, "import/" + url.PathEscape(laptop.Repo),
		"alerts", "doctor", "notifications", "rules", "trash", "devices",
	} {
		open(screen)
		phone.Await(`document.querySelector(".bar h1").innerText !== "Machines"`)
		phone.Find(".bar", "<b>Work laptop")
		browser.Eval[string](phone, `location.hash = "#/machines"`)
		phone.See("Add a machine")
	}

	open("devices")
	phone.See("WebSocket", "From "+origin)
	phone.Tap("Rename Chrome on Android")
	phone.Type("Name", "Pocket")
	phone.Find("dialog", "On <b>Work laptop")
	phone.Check("rename-device")
	phone.Tap("Save")
	phone.Find(".row", "Pocket")
	open("session/" + id)
	phone.See("touch made")
	phone.Tap("Allow")
	laptop.AwaitTurns(id, 1)
	harness.Contains(t, laptop.Run("audit"), "Pocket")
	laptop.Run("devices", "rename", "pocket", "Old", "phone")
	revoke("old phone")

	gateway.NoUpgrades.Store(true)
	join()
	gateway.SetDown(true)
	phone.See("<b>Work laptop: The machine does not answer", "Not connected to <b>Work laptop")
	phone.Check("one-machine-offline")
	gateway.SetDown(false)
	laptop.Run("restart")
	phone.Reload()
	open("devices")
	phone.See("Server-sent events", "<b>Work laptop")
	revoke("Chrome on Android")
	phone.Reload()
	phone.See("No access to <b>Work laptop", "no device is paired from this page's origin")

	secure := httptest.NewUnstartedServer(appProxyTo(deskAddress))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0) // Chromium hangs up once on each unknown certificate
	secure.StartTLS()
	defer secure.Close()
	phone.TrustAnyCertificate()
	phone.Open(secure.URL)
	link := laptop.Run("pair", "--url")
	phone.Type("Pairing link", link)
	phone.Tap("Pair")
	phone.See("browsers do not let it reach a machine on plain http (" + strings.Split(link, "/#")[0] + ")")
	phone.Check("mixed-content")
}
