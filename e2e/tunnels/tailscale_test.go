package tunnels

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/qrscan"
	"rcd/e2e/harness/tailnet"
)

func TestTailscaleCarriesAPhoneOnASecondNode(t *testing.T) {
	t.Parallel()
	n := tailnet.New(t)
	desk, pocket := n.ReadyDesk(), n.NewNode("pocket")
	pocket.LogIn()
	desk.Run("serve", "--bg", "--set-path=/wiki", "3000")
	usersOwn := desk.Routes()
	const address = "https://" + tailnet.DeskName + ":8443"

	m := desk.Machine()
	m.Start("--tailscale")
	awaitAddress(m, "tailscale "+address+" working")
	link, err := qrscan.Scan(m.Run("pair"), qrscan.Dark)
	harness.Check(t, err)
	phone := browser.NewBehind(t, pocket.Proxy)
	phone.Open(link)
	phone.See("Connected")
	phone.Await("isSecureContext && location.origin === '" + address + "'")
	allowOn(phone, m, "first")

	m.Run("reach", "--funnel")
	awaitAddress(m, "funnel "+address+" working")
	harness.Contains(t, strings.Join(strings.Fields(desk.Routes()), ""),
		`"AllowFunnel":{"`+tailnet.DeskName+`:8443":true}`)
	m.Run("reach", "--tailscale")
	if routes := desk.Routes(); strings.Contains(routes, "AllowFunnel") {
		t.Errorf("after going back to Serve:\n%s", routes)
	}
	allowOn(phone, m, "after-funnel")

	m.Kill()
	harness.Contains(t, desk.Routes(), "Foreground")
	m.Start("--tailscale")
	awaitAddress(m, address+" working")
	allowOn(phone, m, "after-a-crash")

	m.Run("restart")
	awaitAddress(m, address+" working")
	desk.Kill()
	awaitAddress(m, "down")
	desk.Start()
	allowOn(phone, m, "after-tailscaled-restarted")

	m.Shutdown()
	desk.AwaitRoutes(usersOwn)
}

func TestTailscaleObstaclesClearWithoutARestart(t *testing.T) {
	t.Parallel()
	desk := tailnet.New(t).NewNode("desk")
	m := desk.Machine()
	m.Start("--funnel")
	awaitAddress(m, "logged out", "sudo tailscale up")
	desk.LogIn()
	awaitAddress(m, "HTTPS is off", "/admin/dns")
	desk.Grant("https")
	awaitAddress(m, "does not allow Funnel", "/admin/acls")
	desk.Grant("https", "funnel")
	awaitAddress(m, "funnel https://"+tailnet.DeskName+" working")
}

func TestTailscaleKeepsNoRouteOfACrashedDaemon(t *testing.T) {
	t.Parallel()
	desk := tailnet.New(t).ReadyDesk()
	none := desk.Routes()
	m := desk.Machine()
	m.WriteProgram("tailscale", "#!/bin/sh\nexec "+desk.Programs+"/tailscale --socket="+desk.Socket+` "$@"`)
	m.Start("--funnel")
	awaitAddress(m, "funnel https://"+tailnet.DeskName+" working")
	m.Kill()
	desk.AwaitRoutes(none)

	desk.Run("serve", "--bg", "3000")
	usersOwn := desk.Routes()
	m.Start("--funnel")
	awaitAddress(m, "another route on port 443")
	if routes := desk.Routes(); routes != usersOwn {
		t.Errorf("the user's route became:\n%s", routes)
	}
	desk.Run("serve", "reset")
	awaitAddress(m, "funnel https://"+tailnet.DeskName+" working")
}
