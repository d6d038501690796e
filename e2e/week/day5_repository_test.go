package week

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
)

// The first run is in ~/src/shop, and the day's work is in its neighbour.
func TestSoakDay5WorkInARepositoryThatWasNeverOpened(t *testing.T) {
	d := newDay(t)
	d.useGoModule(d.Repo)
	site := d.NewRepo("home/src/site")
	d.useViteApp(site)
	d.Model.Answer("Say that the shop is open", harness.Write("src/main.js", heading("Open")),
		harness.Bash("npm run build"), harness.Say("It says Open, and it builds."))
	d.runRcd()
	d.answer("Open those too?", "y")
	d.answer("May sessions use it?", "")
	d.scan()
	phone := d.phone

	phone.Tap("New session")
	phone.TapText("Another repository")
	phone.See("shop", "site")
	d.look("repositories")
	phone.TapText("site")
	phone.See("Set up each new worktree?")
	d.look("opened")
	phone.Tap("Use this setup")
	phone.SeeNo("Set up each new worktree?")
	d.fillIn(task{prompt: "Say that the shop is open"})
	session := d.tapStart()
	phone.See("It says Open, and it builds.")
	d.look("built")
	harness.Contains(t, d.Shell(session.Dir, "cat dist/assets/*.js"), "Open")

	phone.Tap("Changes")
	d.land()
	phone.See("Merged into main")
	expect.Equal(t, "the site's page", d.ReadFile(site, "src/main.js"), heading("Open"))
	expect.Equal(t, "the shop's branches", d.Git(d.Repo, "branch", "--format=%(refname:short)"), "main")
	phone.Tap("Back")
	phone.Tap("Back")
	d.look("inbox")
}
