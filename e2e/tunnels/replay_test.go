package tunnels

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/e2e/harness/tailnet"
)

func TestFunnelWaitsForALoginAndEndsWithTheDaemon(t *testing.T) {
	t.Parallel()
	m, address := harness.New(t), network.Address()
	m.ReplayTailscale("logged-out.json")
	m.Start("--funnel", "--listen", address)
	awaitAddress(m, "down")
	for _, command := range []string{"status", "doctor", "pair"} {
		said := m.Try(command)
		harness.Contains(t, said.Stdout+said.Stderr, "Tailscale is logged out", "sudo tailscale up")
	}

	m.ReplayTailscale("ready.json")
	awaitAddress(m, "funnel https://"+tailnet.DeskName+" ")
	expect.Equal(t, "what tailscale was asked", strings.TrimSpace(m.ReadFile(m.Home, "changes")),
		"funnel --https=443 http://"+address)
	holder := running(m, "sleep 3600")
	m.Shutdown()
	if len(holder) != 1 || harness.Alive(holder[0]) {
		t.Errorf("the route was held by %v, which should have ended", holder)
	}
}
