package claude

import (
	"slices"
	"strings"

	"rcd/internal/agent"
)

// promptSign begins the line that a prompt is typed on. Menus use it too, but never right under a rule.
const promptSign = "❯"

// A box is the field for a prompt, between two rules near the end of the screen.
type box struct {
	found bool
	// text is what has been typed, without any placeholder.
	text string
	// below holds the rows after it, where the mode is shown.
	below []string
}

func (b box) isEmpty() bool { return b.found && b.text == "" }
func (b box) hasText() bool { return b.text != "" }

// boxOn finds the field. Every dialog and menu of Claude Code takes its place, and so does a shell command's.
func boxOn(screen agent.Screen) box {
	var rules []int
	for i, row := range slices.Backward(screen.Rows) {
		if isRule(row) && len(rules) < 2 {
			rules = append(rules, i)
		}
	}
	if len(rules) < 2 {
		return box{}
	}
	top, bottom := rules[1], rules[0]
	if !strings.HasPrefix(screen.Rows[top+1], promptSign) {
		return box{}
	}
	typed := strings.TrimPrefix(strings.Join(screen.Plain[top+1:bottom], "\n"), promptSign)
	text := strings.TrimSpace(typed)
	if text == "" && bottom-top > 2 && strings.TrimSpace(screen.Rows[top+2]) == "" {
		text = "\n"
	}
	return box{found: true, text: text, below: screen.Rows[bottom+1:]}
}

// isRule allows for the session's name, which Claude Code may write into the upper rule.
func isRule(row string) bool {
	return strings.HasPrefix(row, "──") && strings.HasSuffix(row, "─")
}

// modeWords maps what Claude Code shows under the field to its modes. No hook tells of a change between turns.
var modeWords = [][2]string{
	{"accept edits on", acceptEdits}, {"plan mode on", planning}, {"auto mode on", auto},
	{"bypass permissions on", bypass}, {"don't ask on", "dontAsk"}, {"manual mode on", "default"},
}

// modeOn returns the mode that the screen names, or "".
func modeOn(screen agent.Screen) string {
	below := strings.Join(boxOn(screen).below, "\n")
	for _, entry := range modeWords {
		if strings.Contains(below, entry[0]) {
			return entry[1]
		}
	}
	return ""
}
