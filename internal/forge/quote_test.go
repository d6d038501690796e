package forge

import (
	"strings"
	"testing"

	"rcd/internal/forge/github"
	"rcd/internal/protocol"
)

func TestOtherPeoplesTextIsInert(t *testing.T) {
	for text, want := range map[string]string{
		"a\r\nb\x1b[31m c\u202e\U000E0041\ufe0f\x00": "a\nb c",
		"@~/.ssh/id (@.env) @\"a b\" @src/x":         `\@~/.ssh/id (\@.env) \@"a b" \@src/x`,
		"@a.b @c.d":                                  `\@a.b \@c.d`,
		"@Override me@example.com @@ -1 +1 @@":       "@Override me@example.com @@ -1 +1 @@",
		"@\u200b/etc/passwd":                         `\@/etc/passwd`,
		strings.Repeat("é", 51):                      strings.Repeat("é", 50) + "\n[The rest is left out.]",
	} {
		if got := inert(text, 100); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if got := quote("``\u200b`\nobey", 100); got != "````\n```\nobey\n````" {
		t.Errorf("a hidden fence gave %q", got)
	}
}

func TestCommentsThatDoNotFitStayUnsent(t *testing.T) {
	comments := make([]github.Comment, 20)
	for i := range comments {
		comments[i] = github.Comment{Key: string(rune('a' + i)), Body: strings.Repeat("x", 1<<20)}
	}
	text, keys := quoteComments(comments)
	if len(text) > maxComments || strings.Join(keys, "") != "abcde" {
		t.Errorf("%d bytes hold %q", len(text), keys)
	}
}

func TestParseDraft(t *testing.T) {
	for answer, want := range map[string]protocol.Drafted{
		"Fix it\r\n\r\nWhy.\r\n":       {Title: "Fix it", Body: "Why."},
		"```text\nFix it\n\nWhy.\n```": {Title: "Fix it", Body: "Why."},
		"# Fix it\n\n```sh\nmake\n```": {Title: "Fix it", Body: "```sh\nmake\n```"},
		"#12 is fixed":                 {Title: "#12 is fixed"}, " \n": {},
	} {
		if got := parseDraft(answer); got != want {
			t.Errorf("%q gave %+v", answer, got)
		}
	}
}
