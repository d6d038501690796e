package lsp

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestThePhoneSeesWhatTheAgentBroke(t *testing.T) {
	t.Parallel()
	m, p := harness.New(t), lspProjects[harness.Gopls]
	m.UseServer(harness.Gopls)
	lspCommit(m, p.files)
	m.Start()
	id := m.Run("new", "--agent", harness.Fake, "--title", "Add three numbers")
	lspWarm(m, id, p)
	m.PlayTurn(id, harness.Write(p.lib, p.breaking()+"\nvar New = `<b>` + missing\n"))
	lspAwaitErrors(m, id, 2)
	m.Run("commit", id)
	lspAwaitErrors(m, id, 2)

	phone := browser.Pair(m)
	phone.See("2 errors")
	browser.Enter(phone, "Add three numbers")
	phone.See("2 errors", "Language servers found these problems:", p.broken)
	phone.Check("lsp-transcript")

	phone.Tap("Changes")
	phone.See("2 errors", "100% caller.go:4", "undefined: missing", "1 older problem")
	phone.Check("lsp-review")
	underLine := func(line, problem string) {
		t.Helper()
		phone.Await(`[...document.querySelectorAll(".line + .line-problem")].some((note) =>
			note.textContent.includes("` + problem + `") &&
			note.previousElementSibling.textContent.includes("` + line + `"))`)
	}
	phone.TapText("undefined: missing")
	underLine("var New = `<b>`", "undefined: missing")
	underLine("var Old", "was there before")
	phone.Check("lsp-lines")
	phone.Tap("Back")
	phone.TapText("100% caller.go:4")
	underLine("Add(1, 2)", "not enough arguments")
	phone.AwaitValue(`document.querySelector(".line[aria-current] .line-number")?.innerText`, "4")
	phone.Tap("Back")

	phone.Tap("Merge…")
	phone.See("This work has 2 errors.", "Merge anyway")
	phone.Check("lsp-merge")
	phone.Tap("Close")

	phone.Tap("Fix these")
	prompt := m.AwaitTurns(id, 2).Of(protocol.KindUser)[1].Text
	harness.Contains(t, prompt, "Fix these problems", p.broken, "lib.go:8:19: error: undefined: missing")
	m.PlayTurn(id, harness.Write(p.lib, p.files[p.lib]+"\n"))
	phone.SeeNo("2 errors")
	phone.Tap("Changes")
	phone.See("No new problems in go")

	m.WriteFile(m.Session(id).Dir+"/huge.go", "package sum\n"+strings.Repeat("//\n", 1<<20))
	expect.Equal(t, "the exit code with a file that is too large", m.Try("lsp", "check", id).Code, 3)
	harness.Contains(t, m.Run("lsp", "status"), "not fully checked")
	phone.Tap("Back")
	phone.See("may have errors")
	phone.Check("lsp-incomplete")
}
