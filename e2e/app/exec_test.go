package app

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestACommandFromTheComposer(t *testing.T) {
	m := harness.Started(t, "")
	phone, id := browser.OpenSession(m, "hello")
	m.WriteFile(m.Session(id).Dir+"/test.sh",
		`printf '\033[32mok\033[m    parser\n\033[1;31mFAIL\033[m  <b>lexer</b>\n    README.md:1: too short\n'; exit 1`)
	phone.Type("Message", "!sh test.sh")
	phone.Tap("Run")
	phone.See("Exit code 1", "<b>lexer</b>")
	phone.Await(`document.querySelector(".exec .red.bold")?.textContent === "FAIL"`)
	phone.Tap("README.md:1")
	phone.See("# Example")
	phone.Tap("Back")

	phone.Type("Message", "!cat b/cover.out")
	phone.Tap("Run")
	phone.See("No such file")
	m.Run("exec", id, "--", "sh", "-c", "echo covered >cover.out")
	phone.Await(`[...document.querySelectorAll("a.path")].some((link) => link.textContent === "b/cover.out")`)

	phone.Type("Message", "!echo $$ >pid; echo Listening on $((5000+173)); exec sleep 600")
	phone.Tap("Run")
	phone.See("Listening on 5173", "Running…")
	phone.Type("Message", "!git status")
	phone.Check("command")
	phone.Tap("Send to agent")
	m.AwaitText(id, protocol.KindUser, "FAIL  <b>lexer</b>")
	phone.See("Sent to agent")
	phone.Tap("Stop")
	phone.See("Stopped by")
	expect.Ended(t, m.AwaitPIDFile(m.Session(id).Dir, "pid"))

	phone.Type("Message", "!!important")
	phone.Tap("Send")
	expect.Without(t, m.AwaitText(id, protocol.KindUser, "!important").Text(protocol.KindUser), "!!")
}
