package week

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
)

// fanOut starts five tasks, and prints each one's answer and exit code in their order.
const fanOut = `
for file in README.md go.mod cart.go cart_test.go .git; do
	{ rcd new --wait "Describe $file"; echo "exit $?"; } >"$HOME/$file.answer" &
done
wait
for file in README.md go.mod cart.go cart_test.go .git; do tail -n +2 "$HOME/$file.answer"; done
`

// One of the five wants to run a command, which is allowed from the phone.
func TestSoakDay9FanFiveTasksOutFromAScript(t *testing.T) {
	d := newDay(t)
	d.useGoModule(d.Repo)
	describe := func(file, command, answer string) {
		d.Model.Answer("Describe "+file, harness.Say("I will look."), harness.Bash(command), harness.Say(answer))
	}
	describe("README.md", "cat README.md", "It has only a title.")
	describe("go.mod", "cat go.mod", "It names the module.")
	describe("cart.go", "cat cart.go", "It adds up prices.")
	describe("cart_test.go", "go test ./...", "Its test fails.")
	describe(".git", "git log --oneline", "It has two commits.")
	phone := d.begin()

	script := d.Program("sh", "-c", fanOut)
	var printed strings.Builder
	script.Stdout, script.Stderr = &printed, &printed
	harness.Check(t, script.Start())
	finished := make(chan error, 1)
	go func() { finished <- script.Wait() }()
	phone.See("needs your approval")
	d.look("asked")
	d.allow("go test ./...")
	harness.Check(t, harness.Receive(t, "the script to end", finished))
	expect.Equal(t, "the answers", printed.String(), "It has only a title.\nexit 0\nIt names the module.\nexit 0\n"+
		"It adds up prices.\nexit 0\nIts test fails.\nexit 0\nIt has two commits.\nexit 0\n")
	d.look("done")
}
