package week

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
)

// The agent's first claim is false, and the person finds that out by running the tests.
func TestSoakDay1FixABugCheckTheClaimAndMerge(t *testing.T) {
	d := newDay(t)
	d.useGoModule(d.Repo)
	d.Model.Answer("Fix the cart's total",
		harness.Bash("cat cart.go"), harness.Write("cart.go", cart(2)), harness.Say("Fixed. All tests pass."))
	d.Model.Answer("the total is 0, want 750",
		harness.Write("cart.go", cart(0)), harness.Say("I was wrong. The loop now begins at the first item."))
	phone := d.begin()
	d.look("paired")

	phone.Tap("New session")
	d.fillIn(task{prompt: "Fix the cart's total"})
	d.look("new")
	d.tapStart()
	phone.See("All tests pass.", "No approvals")
	d.look("claim")

	phone.Type("Message", "!go test ./...")
	d.look("command")
	phone.Tap("Run")
	phone.See("the total is 0, want 750", "Exit code 1")
	d.look("refuted")
	phone.Tap("Send to agent")
	phone.See("I was wrong.")
	d.look("second")
	phone.Tap("Rerun")
	phone.See("ok shop")
	d.look("confirmed")

	phone.Tap("Changes")
	phone.TapText("cart.go")
	phone.See("i := 0")
	d.look("diff")
	phone.Tap("Back")
	phone.Tap("More")
	phone.Tap("Check the files now")
	phone.Type("Check", "go test ./...")
	d.look("which-check")
	phone.Tap("Save and run")
	phone.See("The check passed")
	d.look("checked")
	d.land()
	phone.See("Merged into main", "Move to trash")
	d.look("merged")
	expect.Equal(t, "the newest commit", d.Git(d.Repo, "log", "-1", "--format=%s"), "Fix the cart's total")
	expect.Equal(t, "the checkout's file", d.ReadFile(d.Repo, "cart.go"), cart(0))
	d.expectTestsPass(d.Repo)
	phone.Tap("Move to trash")
	phone.See("No sessions yet")
	expect.Equal(t, "sessions in the trash", len(d.Trash()), 1)
	d.look("inbox")
}
