package week

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// Two of the three tasks rewrite the README, so the second to land meets a conflict.
func TestSoakDay3ThreeTasksAtOnceAndOneForTwoAgents(t *testing.T) {
	d := newDay(t)
	d.Use(harness.Codex)
	d.useGoModule(d.Repo)
	const title, usage, both = "# Shop\n", "# Example\nCall Total.\n", "# Shop\nCall Total.\n"
	d.Model.Answer("Name the project", harness.Write("README.md", title), harness.Say("It is called Shop."))
	d.Model.Answer("Explain the usage", harness.Write("README.md", usage), harness.Say("The README explains it."))
	d.Model.Answer("Add a licence", harness.Write("LICENSE", "MIT\n"), harness.Say("It is under MIT."))
	phone := d.begin()

	for _, prompt := range []string{"Name the project", "Explain the usage", "Add a licence"} {
		d.start(task{prompt: prompt, unconfined: true})
		phone.Tap("Back")
	}
	phone.See("# Shop", "Call Total.", "MIT")
	d.look("three-requests")
	for _, text := range []string{"# Shop", "Call Total.", "MIT"} {
		d.allow(text)
	}
	phone.See("It is called Shop.", "The README explains it.", "It is under MIT.")
	d.look("three-reviews")

	for _, title := range []string{"Name the project", "Add a licence"} {
		browser.Enter(phone, title)
		phone.Tap("Changes")
		d.land()
		phone.See("Merged into main")
		phone.Tap("Back")
		phone.Tap("Back")
	}
	d.look("two-merged")
	browser.Enter(phone, "Explain the usage")
	phone.Tap("Changes")
	d.land()
	phone.See("These files conflict", "README.md")
	d.look("conflict")
	d.Model.Answer("resolve the conflicts",
		harness.Bash("git merge main; printf '"+both+"' >README.md; git commit -qam 'Merge main'"),
		harness.Say("Both changes are kept."))
	phone.Tap("Ask the agent to resolve them")
	d.look("resolving")
	d.allow("git merge main")
	phone.See("Both changes are kept.")
	d.look("resolved")
	phone.Tap("Changes")
	phone.Tap("Merge…")
	phone.Tap("Merge")
	phone.See("Merged into main")
	expect.Equal(t, "main's files", d.Shell(d.Repo, "cat README.md LICENSE"), both+"MIT")
	phone.Tap("Back")
	phone.Tap("Back")

	d.Model.Answer("Fix the total", harness.Write("cart.go", cart(0)), harness.Say("The first item now counts."))
	phone.Tap("New session")
	phone.Choose("Sandbox", "confined")
	d.fillIn(task{prompt: "Fix the total", also: "Codex"})
	d.look("two-agents")
	d.tapStart()
	phone.See("Compare tries", "Claude Code", "Codex")
	d.look("tries-working")
	phone.Await(`document.body.innerText.split("The first item now counts.").length === 3`)
	expect.Without(t, phone.Text(), "None")
	d.look("tries-done")
	phone.Tap("Keep this one")
	d.look("keep")
	phone.Tap("Go ahead")
	d.look("kept")
	d.land()
	phone.See("Merged into main")
	d.expectTestsPass(d.Repo)
	expect.Equal(t, "tries in the trash", len(d.Trash()), 1)
	expect.Equal(t, "sessions", len(harness.RunJSON[[]protocol.Session](d.Machine, "ls", "--json")), 4)
}
