package console

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

func TestWrappedRowsFitKeepTheirMarginAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		choices := []string{"a", " ", "word", "世界", "e\u0301", "👩‍💻", "? Bash", "\x1b[2m", "\x1b[m"}
		words := rapid.SliceOf(rapid.SampledFrom(choices)).Draw(t, "words")
		line, width := "  │ x"+strings.Join(words, ""), rapid.IntRange(8, 30).Draw(t, "width")
		var joined string
		for _, row := range Wrap(line, width) {
			rest, kept := strings.CutPrefix(row, "  │ ")
			joined += rest
			if !kept || ansi.StringWidth(row) > width {
				t.Fatalf("a row is %q", row)
			}
		}
		if ansi.Strip("  │ "+joined) != ansi.Strip(line) {
			t.Errorf("the rows hold %q", joined)
		}
	})
}

func TestEachRowHasItsOwnColours(t *testing.T) {
	got := Wrap("  7 │ \x1b[32m+aaaa bbbbbb\x1b[m c\n\nend\n", 14)
	want := []string{"  7 │ \x1b[32m+aaaa \x1b[m", "    │ \x1b[32mbbbbbb\x1b[m c", "", "end"}
	if !slices.Equal(got, want) {
		t.Errorf("the rows are %q", got)
	}
}

func TestOnlyALinesStartIsAtTheLeftEdge(t *testing.T) {
	for line, want := range map[string][]string{
		"title abcd ? Bash":  {"title abcd ", "  ? Bash"},
		"  │ --- abcdefgh":   {"  │ --- ", "  │ abcdefgh"},
		"  1. abcdef ghi jk": {"  1. abcdef ", "     ghi jk"},
	} {
		if got := Wrap(line, 12); !slices.Equal(got, want) {
			t.Errorf("%q became %q", line, got)
		}
	}
}
