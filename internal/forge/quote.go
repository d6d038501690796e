package forge

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
)

// mention matches what an agent would take for the name of a file to read, as it does in a person's own prompt.
var mention = pattern.Lazy(`(^|[^\w\\])@([\w-]*[./~":])`)

// inert returns up to most bytes of other people's text, as the agent gets it and a person is shown it: with nothing
// that only one of the two would see, and nothing that the agent's program would act on.
func inert(text string, most int) string {
	cut := plain.Head(text, most)
	if len(cut) < len(text) {
		cut += "\n[The rest is left out.]"
	}
	visible := strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, ansi.Strip(cut))
	return strings.TrimRight(mention().ReplaceAllString(visible, `$1\@$2`), " \t\n")
}

// label is inert for a name that stands in a sentence.
func label(name string) string { return inert(plain.Short(name, 2*maxName), 4*maxName) }

// quote is inert, in a fence that the text cannot close.
func quote(text string, most int) string {
	text = inert(text, most)
	fence := plain.Backticks(text, 3)
	return fence + "\n" + text + "\n" + fence
}
