package lsp

import (
	"fmt"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestABreakManyImportsAwayIsFound(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.UseServer(harness.TypeScript)
	files := map[string]string{
		"tsconfig.json": lspTypeScript.files["tsconfig.json"],
		"m0.ts":         "export const value = 1;\n",
		"end.ts":        "import { value } from './m60';\nexport const sum: number = value;\n",
	}
	for i := range 60 {
		files[fmt.Sprintf("m%d.ts", i+1)] = fmt.Sprintf("export { value } from './m%d';\n", i)
	}
	lspCommit(m, files)
	m.Start()
	id := m.IdleSession().ID
	m.PlayTurn(id, harness.Write("m0.ts", "export const value = 'one';\n"))
	lspAwaitErrors(m, id, 1)
	check := m.Try("lsp", "check", id)
	harness.Contains(t, check.Stdout, "end.ts:2:14: error: Type 'string'")
	expect.Equal(t, "the exit code", check.Code, 2)
}

// A server that only pushes needs over a second for each batch of files, so one check cannot get through these.
func TestSoakAResultThatLeftFilesOutSaysSoUntilTheyAreChecked(t *testing.T) {
	harness.OnlyInSoak(t)
	m := harness.NewWithFakeServer(t, harness.FakeServerEntry("late", "late"))
	files := map[string]string{"m0.late": "\n"}
	for i := range 100 {
		files[fmt.Sprintf("m%d.late", i+1)] = fmt.Sprintf("import m%d\n", i)
	}
	lspCommit(m, files)
	m.Start()
	id := m.IdleSession().ID
	items := m.PlayTurn(id, harness.Write("m0.late", "changed\n"))
	harness.Contains(t, items.Text(protocol.KindNotice), "incomplete: there was no time to check 59 more file(s)")
	expect.Equal(t, "the files were counted", m.Status().Counters["lsp_files_unasked"] >= 59, true)
	lspAwaitErrors(m, id, 0)
}
