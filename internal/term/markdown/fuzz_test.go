package markdown

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"rcd/internal/term/console"
)

// FuzzStream wants any text to show the same wherever it is cut, and to give the terminal no command.
func FuzzStream(f *testing.F) {
	f.Add("# T\n> - **a** [b](c \"&#27;\") `d`\n| é | f |\n|-|-|\n| 世 | \x1b[2J |\n```go\n\u009b\n```\n", 9)
	ownCodes := regexp.MustCompile(`\x1b\[[0-9;]*m|[\n\t]`)
	f.Fuzz(func(t *testing.T, source string, cut int) {
		cut = min(max(cut, 0), len(source))
		for cut < len(source) && !utf8.RuneStart(source[cut]) { // pieces come in JSON, so each has whole characters
			cut++
		}
		s := Stream{Styles: console.NewStyles(true)}
		got := s.Add(source[:cut]) + s.Add(source[cut:]) + s.Held()
		if whole := Render(source, s.Styles); got != whole {
			t.Errorf("%q is %q whole, and %q when cut at %d", source, whole, got, cut)
		}
		active := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if strings.ContainsFunc(ownCodes.ReplaceAllString(got, ""), active) {
			t.Errorf("%q became %q", source, got)
		}
	})
}
