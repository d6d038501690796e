package tunnels

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/e2e/harness/site"
	"rcd/e2e/harness/tailnet"
)

func TestAPreviewsTunnelRunsOnlyWhileItLasts(t *testing.T) {
	t.Parallel()
	m, far, near := harness.New(t), browser.FreeAddress(t), browser.FreeAddress(t)
	m.UseNode()
	sshd := network.Address()
	vps := newServer(t, m, sshd, sshd)
	_, farPort, _ := net.SplitHostPort(far)
	_, nearPort, _ := net.SplitHostPort(near)
	manual := m.ReadFile(harness.Root(), "docs/previews.md")
	entry := regexp.MustCompile(`\[\[previews.tunnels]][^]]*"ssh"[^]]*]`).FindString(manual)
	m.Configure("public_url = 'https://desk.test'\n" + strings.NewReplacer(
		"https://preview.example.net", "http://localhost:"+farPort, "port = 7434", "port = "+nearPort,
		"127.0.0.1:7434:127.0.0.1:7434", far+":"+near, "me@", "nobody@").Replace(entry))
	m.Start()
	shop := site.Start(m, "shop")
	harness.Contains(t, m.Refused("preview", shop.ID, shop.Port),
		"(ssh) ended", "Connection refused", "previews.tunnels")
	expect.Counted(m, "tunnel_failures", 1)

	vps.start()
	if ssh := running(m, "vps.example.net"); len(ssh) != 0 || network.Listens(near) {
		t.Fatalf("with no preview open, ssh runs as %v, or its port listens", ssh)
	}
	tab := browser.New(t)
	expect.Equal(t, "the origin", shop.Show(tab), "http://localhost:"+farPort)
	site.Connect(tab)
	ssh := running(m, "vps.example.net")
	m.Run("stop", shop.ID)
	expect.Equal(t, "how many ssh ran", len(ssh), 1)
	expect.Ended(t, ssh...)
	site.AwaitDisconnection(tab)
}

func TestPreviewsTakeFurtherRoutesOfServeAndOfFunnelOnlyIfSwitchedOn(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.UseNode()
	m.ReplayTailscale("ready.json")
	m.Start("--tailscale")
	const address = "https://" + tailnet.DeskName
	awaitAddress(m, "tailscale "+address)
	shop, other, third := site.Start(m, "shop"), site.Start(m, "other"), site.Start(m, "third")
	routes := func() int { return len(running(m, "sleep 3600")) }
	first, second := site.Origin(shop.Link()), site.Origin(other.Link())
	if first == second || !strings.HasPrefix(first, address+":1") || routes() != 3 {
		t.Fatalf("the previews are at %s and %s, with %d routes", first, second, routes())
	}
	harness.Contains(t, m.ReadFile(m.Home, "changes"), "serve --https="+strings.TrimPrefix(first, address+":"))

	m.Run("reach", "--yes", "--funnel")
	expect.Equal(t, "the routes once the address is public", routes(), 1)
	harness.Contains(t, m.Refused("preview", shop.ID, shop.Port, "--via", address), "not been switched on")

	m.Configure("previews.funnel = true")
	m.Run("restart")
	awaitAddress(m, "funnel "+address)
	for _, want := range []struct {
		site site.Site
		port int
	}{{shop, 8443}, {other, 10000}, {third, 8443}} {
		expect.Equal(t, "the origin", site.Origin(want.site.Link()), fmt.Sprint(address, ":", want.port))
	}
	expect.Equal(t, "the routes with Funnel", routes(), 3)
	m.Kill()
	harness.Eventually(t, "the routes to end with the daemon", func() bool { return routes() == 0 })
	m.Start("--funnel")
}

func TestTailscaleCarriesAPreviewBesideTheUsersRoutes(t *testing.T) {
	t.Parallel()
	n := tailnet.New(t)
	desk, pocket := n.ReadyDesk(), n.NewNode("pocket")
	pocket.LogIn()
	desk.Run("serve", "--bg", "--https=8443", "3000")
	usersOwn := desk.Routes()
	m := desk.Machine()
	m.UseNode()
	m.Configure("previews.funnel = true")
	m.Start("--tailscale")
	awaitAddress(m, "working")
	relayAlone := desk.Routes()
	shop, other := site.Start(m, "shop"), site.Start(m, "other")
	tab := browser.NewBehind(t, pocket.Proxy)
	origin := shop.Show(tab)
	site.Connect(tab)
	harness.Contains(t, site.Fetch(tab, "/moved"), "shop at /there")
	otherTab := tab.NewTab()
	other.Show(otherTab)
	expect.Equal(t, "another preview's request", site.Fetch(otherTab, origin+"/wanted"), "failed")
	expect.Without(t, shop.Requests(), "/wanted", "rcd-")
	m.Run("stop", shop.ID)
	m.Run("stop", other.ID)
	site.AwaitDisconnection(tab)
	desk.AwaitRoutes(relayAlone)

	m.Run("reach", "--yes", "--funnel")
	for _, name := range []string{"first", "second"} {
		link := site.Start(m, name).Link()
		expect.Equal(t, "the one origin that Funnel has left", site.Origin(link), "https://"+tailnet.DeskName+":10000")
	}
	m.Kill()
	harness.Contains(t, desk.Routes(), ":10000")
	m.Start("--funnel")
	m.Shutdown()
	desk.AwaitRoutes(usersOwn)
}
