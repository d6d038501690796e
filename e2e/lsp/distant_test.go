package lsp

import (
	"fmt"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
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
