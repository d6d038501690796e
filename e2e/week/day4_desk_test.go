package week

import (
	"regexp"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
)

func TestSoakDay4BeginInClaudeCodeLeaveMidTaskAndComeBack(t *testing.T) {
	d := newDay(t)
	d.useGoModule(d.Repo)
	d.OnboardClaude()
	d.Model.Answer("Fix the total", harness.Bash("cat cart.go"), harness.Say("The loop skips an item."),
		harness.Hold("left"), harness.Write("cart.go", cart(0)), harness.Say("The first item now counts."))
	d.Model.Answer("Run the tests", harness.Bash("go test ./..."), harness.Say("They pass."))
	d.Model.Answer("Anything else", harness.Say("Nothing is left to do."))
	phone := d.begin()

	// In its own default mode a second model would answer the requests, and none would reach the phone.
	claude := tmux.Open(d.Machine, 100, 30, "rcd", "claude", "--permission-mode", "default")
	ask := func(prompt string) {
		claude.Await("manual mode on")
		claude.Paste(prompt)
		claude.Await("❯ " + prompt)
		claude.Press("Enter")
	}
	ask("Fix the total")
	d.Model.AwaitHold("left")
	claude.Close()
	d.Model.Release("left")

	phone.See("Fix the total")
	d.look("inbox")
	browser.Enter(phone, "Fix the total")
	phone.See("terminal closed", "The loop skips an item.")
	d.look("away")
	d.allow("i := 0")
	phone.See("The first item now counts.")
	d.send("Run the tests")
	d.allow("go test")
	phone.See("They pass.")
	harness.Contains(t, d.Model.Last().Messages, `ok  \tshop`)
	d.look("tested")
	phone.Tap("Changes")
	phone.See("cart.go")
	d.look("changes")
	phone.Tap("Commit…")
	phone.Tap("Commit")
	phone.See("These are your own files")
	phone.Tap("Go ahead")
	phone.See("Committed")
	d.look("committed")
	phone.Tap("Back")
	phone.Tap("Session menu")
	phone.See("rcd attach ")
	wayBack := strings.Fields(regexp.MustCompile(`rcd attach \S+`).FindString(phone.Text()))
	d.look("menu")
	phone.TapOutside()

	// Habit says --continue, which would give the conversation two writers.
	second := tmux.Open(d.Machine, 100, 30, "rcd", "claude", "--continue")
	second.Await("That conversation is open in the session "+wayBack[2], "[exit 255]")
	claude = tmux.Open(d.Machine, 100, 30, wayBack...)
	claude.Await("The first item now counts.", "Run the tests", "They pass.")
	ask("Anything else?")
	phone.See("Nothing is left to do.")
	expect.Equal(t, "the committed file", d.Git(d.Repo, "show", "main:cart.go")+"\n", cart(0))
}
