package acp

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"rcd/internal/base/pattern"
)

// padding lists the fields that the adapter of Codex adds to a command's input, and that do not bear on what runs.
var padding = []string{
	"call_id", "turn_id", "process_id", "started_at_ms", "source", "parsed_cmd", "available_decisions",
	"proposed_execpolicy_amendment",
}

var plainWord = pattern.Lazy(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// commandLine returns a call's command as a person would type it. The command may be given as a list of words. If
// those only hand a script to a shell, the script is the command, and shell is the rest.
func (t toolCall) commandLine() (command, shell string) {
	var words []string
	if json.Unmarshal(t.fields()["command"], &words) != nil {
		return t.field("command"), ""
	}
	scripted := len(words) == 3 && words[2] != "" && slices.Contains([]string{"-c", "-lc"}, words[1])
	if scripted && slices.Contains([]string{"sh", "bash", "zsh"}, path.Base(words[0])) {
		return words[2], joinWords(words[:2])
	}
	return joinWords(words), ""
}

// joinWords quotes words so that a shell would read the same ones back.
func joinWords(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		assigns := i == 0 && strings.Contains(word, "=")
		if assigns || !plainWord().MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
