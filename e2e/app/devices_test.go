package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
)

func TestAppPairsAndRevokesDevices(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	first := browser.NewWhole(t).Pair(m)
	first.Tap("Machines")
	first.Tap("Devices")
	first.Tap("Pair another device")
	link := first.Value("Pairing link")
	first.Await(`document.querySelector(".qr")`)
	first.Check("pair-another")

	second := browser.New(t)
	second.Open(strings.Split(link, "#")[0])
	second.See("Pair with your machine")
	second.Check("welcome")
	second.Type("Pairing link", " "+link+" ")
	second.Tap("Pair")
	second.See("Connected")
	if strings.Contains(second.Text(), "was paired") {
		t.Error("a new device was told of devices older than itself")
	}

	name := m.Status().Devices[1].Name
	first.SeeNo("Scan this")
	first.Reload()
	first.See(name+" was paired", "Online")
	first.Check("devices")
	first.Tap("Dismiss")
	first.SeeNo("was paired")

	appStart(m, second, harness.Fake, "From the second", "hello")
	first.Tap("Back")
	first.Tap("Back")
	first.TapText("From the second")
	first.See(name + " · ")
	second.See("You · ")

	first.Tap("Back")
	first.Tap("Machines")
	first.Tap("Devices")
	first.Tap("Revoke " + name)
	first.Check("revoke")
	first.Tap("Revoke")
	second.See("This device was revoked")
	second.SeeNo("From the second")
	second.Check("revoked")
	second.Tap("Forget this machine")
	second.Tap("Forget")
	second.See("Pair with your machine")

	second.Open(link)
	second.See("Could not pair", "already used")
	second.Check("used-link")
	if got := browser.Eval[string](second, "location.hash"); got != "#/" {
		t.Errorf("the address still ends in %q", got)
	}
	if got := len(m.Status().Devices); got != 1 {
		t.Errorf("%d devices, want 1", got)
	}

	first.Tap("Revoke this device")
	first.Tap("Revoke")
	first.See("This device was revoked")
	first.ShowCamera(m.Run("pair", "--url"))
	first.Tap("Scan a code")
	first.See("Connected", "From the second")
}

func TestAppComesFromAStaticHostAndHoldsTwoMachines(t *testing.T) {
	t.Parallel()
	site := t.TempDir()
	host := httptest.NewServer(http.FileServer(http.Dir(site)))
	defer host.Close()
	address := strings.Replace(host.URL, "127.0.0.1", "pages.test", 1) + "/my app/"
	start := func(title string) *harness.Machine {
		m := harness.New(t)
		m.Configure(fmt.Sprintf("app_url = %q", address))
		m.Start()
		m.Run("new", "--agent", harness.Fake, "--title", title, "hello")
		return m
	}
	desk, laptop := start("On the desk"), start("On the laptop")
	desk.Run("export-app", filepath.Join(site, "my app"))

	phone := browser.Pair(desk)
	if got := browser.Eval[string](phone, "location.hostname"); got != "pages.test" {
		t.Errorf("the app came from %s", got)
	}
	phone.Tap("Machines")
	phone.Type("Pairing link", laptop.Run("pair", "--url"))
	phone.Tap("Pair")
	phone.See("2 machines", "On the desk", "On the laptop")

	phone.Type("Search", "hello")
	phone.Await(`document.querySelectorAll(".hits:has(.hit)").length === 2`)
	phone.Type("Search", " ")

	// One inbox holds the approvals of both, and each verdict goes to its own machine.
	for _, m := range []*harness.Machine{desk, laptop} {
		id := m.NewSession(harness.Fake, harness.Script(harness.Bash("touch made")))
		phone.Tap("Allow")
		m.AwaitTurns(id, 1)
		if !harness.Exists(m.Session(id).Dir, "made") {
			t.Errorf("the allowed command did not run in %s", m.Repo)
		}
	}

	phone.Tap("New session")
	phone.Type("Prompt", harness.Script(harness.Say("Started from a static host.")))
	phone.Choose("Machine", desk.Status().ID)
	phone.See(desk.Repo)
	phone.Choose("Agent", harness.Fake)
	phone.Check("new-session-machines")
	phone.Tap("Start")
	phone.See("Started from a static host.")
	phone.Tap("Back")
	phone.Tap("New session")
	phone.See(desk.Repo)
	if got := phone.Value("Agent"); got != harness.Fake {
		t.Errorf("the form offers %q, want the last choice", got)
	}
	phone.Tap("Back")

	laptop.Shutdown()
	phone.See("Not connected to ", "The machine does not answer", "On the laptop")
	phone.Check("inbox-machines")
	phone.Tap("Machines")
	phone.Check("machines")
	phone.Tap("Forget this machine")
	phone.Tap("Forget")
	phone.See("Connected", "On the desk")
	phone.SeeNo("On the laptop")
	if stored := browser.Eval[string](phone, "JSON.stringify(localStorage)"); strings.Contains(stored, laptop.Repo) {
		t.Errorf("the browser still stores the forgotten machine: %.2000s", stored)
	}
}
