package markdown

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"rcd/internal/term/console"
)

func TestRender(t *testing.T) {
	for source, want := range map[string]string{
		"# Title\n\n**bold** and `a*b*`":           "# Title\n\nbold and `a*b*`\n",
		"- one\n    * two\n1. three\n> said":       "• one\n    • two\n1. three\n┆ said\n",
		"````go\n# *x*\n```\n````\n*y*":            "┌ go\n  # *x*\n  ```\n└\ny\n",
		"[safe](http://evil.test) <b>x</b>":        "safe (http://evil.test) <b>x</b>\n",
		"[ref]: http://hidden.test\n<!-- note -->": "[ref]: http://hidden.test\n<!-- note -->\n",
		"| a | b |\n|-|-|\n| 世界 | 2 |\nafter":      "a    │ b\n世界 │ 2\nafter\n",
		">     code\n- \titem":                     "┆     code\n• \titem\n",
		"| a |\n|-|\n| 1 | extra |":                "| a |\n|-|\n| 1 | extra |\n",
		"&#27;[2J&#10;? x \x1b]0;t\a snake_case_x": `\x1b[2J ? x \x1b]0;t\x07 snake_case_x` + "\n",
	} {
		if got := Render(source, console.NewStyles(false)); got != want {
			t.Errorf("%q became %q, want %q", source, got, want)
		}
	}
	got := Render("## A\n**b** `c`", console.NewStyles(true))
	if got != "\x1b[1mA\x1b[m\n\x1b[1mb\x1b[m \x1b[36mc\x1b[m\n" {
		t.Errorf("in colour: %q", got)
	}
}

func TestAStreamIsInertAndKeepsEveryWordHoweverItIsCut(t *testing.T) {
	ownCodes := regexp.MustCompile(`\x1b\[[0-9;]*m|[\n\t]`)
	parts := rapid.SampledFrom([]string{
		"word", "word", " ", "\n", "\n", "\t", "*", "**", "`", "```", "|", "|-|\n", "[", "](", ")", "![", "\"", "# ",
		"    ", "\u00a0", "> ", "- ", "&#27;", "&#x202e;", "\x1b[2J", "\u009b", "\\", "<a>",
	})
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(parts).Draw(t, "pieces")
		source, s := strings.Join(pieces, ""), Stream{Styles: console.NewStyles(true)}
		var got string
		for _, piece := range pieces {
			got += s.Add(piece)
		}
		got += s.Held()
		active := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if got != Render(source, s.Styles) || strings.Count(got, "word") != strings.Count(source, "word") ||
			strings.ContainsFunc(ownCodes.ReplaceAllString(got, ""), active) {
			t.Errorf("%q became %q", source, got)
		}
	})
}

func TestAnEndlessLineIsNotHeld(t *testing.T) {
	var s Stream
	lines := s.Add(strings.Repeat("世", longestLine))
	if len(s.line) > longestLine || strings.Count(lines+s.Flush(), "世") != longestLine {
		t.Errorf("%d bytes are held, and %d given", len(s.line), len(lines))
	}
}
