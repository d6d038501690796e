package week

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tailnet"
)

// Tailscale has only just been installed, so the panel must lead the way to a code that works.
func TestSoakDay8FromNothingToAPhoneOnAnotherNetwork(t *testing.T) {
	harness.OnlyInSoak(t)
	network := tailnet.New(t)
	d := newDayAt(network, network.NewNode("desk"))
	d.useGoModule(d.Repo)
	d.Model.Answer("Fix the total",
		harness.Hold("underground"), harness.Write("cart.go", cart(0)), harness.Say("The first item now counts."))

	d.runRcd()
	d.answer("May sessions use it?", "")
	screen := d.panel.Await("link has no address yet", "Tailscale is logged out", "sudo tailscale up")
	expect.Without(t, screen, "█")
	d.desk.LogIn()
	screen = d.panel.Await("HTTPS is off", "/admin/dns")
	expect.Without(t, screen, "█")
	d.desk.Grant("https")
	d.scan()
	phone := d.phone
	expect.Equal(t, "the app's origin", browser.Eval[string](phone, "location.origin"), "https://"+tailnet.DeskName)
	d.look("paired")

	session := d.start(task{prompt: "Fix the total"})
	d.Model.AwaitHold("underground")
	d.pocket.Kill()
	phone.Tap("Back")
	phone.See("The machine does not answer", "Tailscale on, there and on this phone")
	d.look("no-network")
	d.Model.Release("underground")
	d.AwaitTurns(session.ID, 1)
	d.pocket.Start()
	phone.See("The first item now counts.")
	d.look("back")
	d.expectTestsPass(session.Dir)
	phone.Tap("Get notified when an agent needs you")
	phone.See("Turn on notifications")
}
