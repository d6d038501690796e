package acp

import (
	"slices"
	"strings"

	"rcd/internal/agent"
)

// A qwenFooter is what Qwen Code shows under its field for a prompt. A dialog hides it, and shell mode replaces it.
type qwenFooter struct {
	found, working, fieldIsEmpty bool
	// mode is empty in a language other than English.
	mode string
}

var qwenModeLabels = map[string]string{
	"ask permissions": "default", "auto-accept edits": "auto-edit", "auto mode": "auto", "yolo mode": "yolo",
	"plan mode": "plan",
}

// qwenFooterOn reads only what is below the last rule across the screen, where nothing that the model says can be. It
// goes by the names of keys, which are the same in every language.
func qwenFooterOn(screen agent.Screen) (footer qwenFooter) {
	var rules []int
	for i, row := range screen.Rows {
		if strings.HasPrefix(row, "──────────") {
			rules = append(rules, i)
		}
	}
	if len(rules) < 2 {
		return footer
	}
	top, bottom := rules[len(rules)-2], rules[len(rules)-1]
	below := strings.ToLower(strings.Join(strings.Fields(strings.Join(screen.Rows[bottom+1:], " ")), " "))
	footer.working = strings.Contains(below, "ctrl+q")
	footer.found = footer.working || strings.Contains(below, "shift + tab")
	footer.fieldIsEmpty = slices.ContainsFunc(screen.Rows[top+1:bottom], func(row string) bool {
		return strings.Contains(row, "@path/to/file")
	})
	for label, mode := range qwenModeLabels {
		if strings.Contains(below, label+" (shift") {
			footer.mode = mode
		}
	}
	return footer
}
