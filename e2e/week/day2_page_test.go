package week

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tailnet"
)

func TestSoakDay2ChangeAPageAndLookAtIt(t *testing.T) {
	d := newDay(t)
	d.useViteApp(d.Repo)
	d.Model.Answer("Say that the shop is open",
		harness.Write("src/main.js", heading("Open")), harness.Say("The heading now says Open."))
	d.Model.Answer("Make it friendlier",
		harness.Write("src/main.js", heading("Come in, we are open")), harness.Say("It now asks people in."))
	phone := d.begin()

	phone.Tap("New session")
	phone.See("Set up each new worktree?", "npm ci")
	d.look("setup")
	phone.Tap("Use this setup")
	phone.SeeNo("Set up each new worktree?")
	d.fillIn(task{prompt: "Say that the shop is open"})
	d.tapStart()
	d.look("starting")
	phone.See("The heading now says Open.")
	d.look("changed")

	phone.Type("Message", "!npm run dev")
	phone.Tap("Run")
	phone.See("Listening on 5173")
	d.look("listening")
	var page *browser.Phone
	phone.TapIntoTab("Open 5173", func() { page = phone.OpenedTab(tailnet.DeskName + ":1") })
	page.ArriveAt("Open")

	d.send("Make it friendlier")
	page.ArriveAt("Come in, we are open")
	phone.See("It now asks people in.")
	d.look("again")

	phone.Tap("Changes")
	phone.See("main.js")
	phone.See("There is no language server for typescript")
	phone.SeeNo("npm install -g")
	d.look("changes")
	d.land()
	phone.See("Merged into main")
	d.look("merged")
	expect.Equal(t, "what landed", d.Git(d.Repo, "show", "--name-only", "--format="), "src/main.js")
	expect.Equal(t, "the checkout's page", d.ReadFile(d.Repo, "src/main.js"), heading("Come in, we are open"))
}
