package tunnels

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/tailnet"
	"rcd/e2e/harness/tmux"
)

func TestTheFirstRunOffersWhatIsInstalled(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	question := func(want ...string) string {
		t.Helper()
		w := tmux.Open(m, 80, 24, "rcd")
		defer w.Close()
		w.Await("[y/N]")
		w.Enter("y")
		return w.Await(append(want, "How will your phone reach", "Choose 1 to")...)
	}
	question("1  A tunnel or proxy", "get Tailscale: https://tailscale.com/download", "rcd --tailscale", "ngrok")

	m.WriteProgram("cloudflared", "#!/bin/sh\nexit 1\n")
	if screen := question("1  A tunnel or proxy", "You have cloudflared"); strings.Contains(screen, "get Tailscale") {
		t.Error("with a tunnel at hand, it still says what to get")
	}

	m.ReplayTailscale("logged-out.json")
	question("1  Tailscale (--tailscale)", "Not ready: Tailscale is logged out", "sudo tailscale up")
	m.ReplayTailscale("no-funnel.json")
	question("1  Tailscale (--tailscale)", "2  Tailscale Funnel", "does not allow Funnel", "6  It will not")
	if harness.Exists(m.Home, "changes") {
		t.Error("asking changed Tailscale's routes")
	}
}

func TestTheFirstAnswerIsServe(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.ReplayTailscale("ready.json")
	// A run without flags takes the default port, and no other test here does.
	w := tmux.Open(m, 80, 24, "rcd")
	w.Await("[y/N]")
	w.Enter("y")
	w.Await("Choose 1 to 6")
	w.Enter("1")
	w.Await("May sessions use it?")
	w.Enter("n")
	w.Await(tailnet.DeskName)
	harness.Contains(t, m.ReadFile(m.Home, "changes"), "serve --https=443 http://127.0.0.1:7433")
	w.Press("C-c")
	w.Await("[exit 0]")
}
