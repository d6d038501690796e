package week

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/hub"
	"rcd/internal/protocol"
)

func TestSoakDay6ANightsPullRequestFailsACheckAndGetsAComment(t *testing.T) {
	d := newDay(t)
	d.useGoModule(d.Repo)
	github := hub.New(d.Machine)
	d.Env["NO_PROXY"] = d.Env["GH_HOST"]
	const branch, remark = "rcd/fix-the-total", "Please say in the README what the unit is."
	d.Model.Answer("Fix the total",
		harness.Hold("asleep"), harness.Write("cart.go", cart(2)), harness.Say("I moved the loop's start."))
	d.Model.Answer("the total is 0, want 750", harness.Write("cart.go", cart(0)), harness.Say("Every item now counts."))
	d.Model.Answer(remark,
		harness.Write("README.md", "Prices are in cents.\n"), harness.Say("The README has the unit."))
	// ci runs the tests on what was pushed, and reports as GitHub Actions would.
	ci := func() (conclusion string) {
		test := d.Program("sh", "-c", `cd "$(mktemp -d)" && git clone -q -b "$1" "$2" . && go test ./...`,
			"sh", branch, github.Bare)
		result := d.Finish(test)
		conclusion = "success"
		if result.Code != 0 {
			conclusion = "failure"
		}
		github.Run(branch, "test", conclusion, result.Stdout, "##[error]Process completed.")
		return conclusion
	}
	phone := d.begin()

	phone.Tap("New session")
	d.fillIn(task{prompt: "Fix the total", openPR: true})
	expect.Equal(t, "the tries at mending, on offer before the first night", phone.Value("Auto-mend"), "0")
	d.look("evening")
	session := d.tapStart()
	d.Model.AwaitHold("asleep")
	d.look("left")
	takeOut := d.pocketPhone()
	d.Model.Release("asleep")
	d.AwaitSession(session.ID, "a pull request", func(s protocol.Session) bool { return s.PullRequest != nil })
	expect.Equal(t, "the night's check", ci(), "failure")
	github.Comment(1, hub.Writer, remark)

	takeOut()
	phone.See("failed: test", "1 new comment")
	d.look("morning")
	phone.Tap("Send failures")
	phone.See("Every item now counts.")
	d.look("mended")
	phone.Tap("Details")
	phone.See("Send 1 comment")
	d.look("details")
	phone.Tap("Send 1 comment to the agent")
	phone.See("The README has the unit.")
	d.look("commented")
	phone.Tap("Details")
	phone.See("Review and push the new work")
	d.look("unpushed")
	phone.Tap("Review and push the new work")
	phone.Tap("Commit…")
	d.look("commit")
	phone.Tap("Commit")
	phone.See("Push to #1")
	d.look("committed")
	phone.Tap("Push to #1")
	phone.See("Pushed", "Pull request #1")
	d.look("pushed")
	expect.Equal(t, "the morning's check", ci(), "success")
	phone.Tap("Back")
	phone.Tap("Back")
	phone.See("The checks of pull request #1 pass now.")
	d.look("passed")
	phone.Tap("Merge…")
	d.look("merge")
	phone.Tap("Go ahead")
	phone.See("is merged")
	d.look("merged")
	expect.Equal(t, "GitHub's cart.go", d.Git(github.Bare, "show", "main:cart.go")+"\n", cart(0))
	expect.Equal(t, "GitHub's README", d.Git(github.Bare, "show", "main:README.md"), "Prices are in cents.")
}
