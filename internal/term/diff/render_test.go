package diff

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/term/console"
)

func TestLinesAreNumberedAndNoneIsTakenForAHeader(t *testing.T) {
	const patch = "diff --git a/a b.sql b/a b.sql\nindex 1..2 100644\n--- a/a b.sql\n+++ b/a b.sql\n" +
		"@@ -9,3 +19,3 @@ f\n same\r\n--- a comment\n+++ \x1b[2Jnew\r\n end\n\\ No newline at end of file\n" +
		"diff --git a/old b/new\nrename from old\n"
	const want = `
a b.sql
      @@ -9,3 +19,3 @@ f
   19 │  same
   10 │ --- a comment
   20 │ +++ \x1b[2Jnew\x0d
   21 │  end
      \ No newline at end of file

a/old b/new
      rename from old
`
	if got := numbered(patch, console.NewStyles(false)); got != want {
		t.Errorf("without colour:\n%s", got)
	}
	if got := numbered(patch, console.NewStyles(true)); ansi.Strip(got) != want || !strings.Contains(got, "[31m--- a") {
		t.Errorf("with colour:\n%q", got)
	}
}
