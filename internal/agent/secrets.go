package agent

import (
	"path/filepath"
	"regexp"
	"strings"

	"rcd/internal/protocol"
)

// SecretPattern matches a path or command that names a secret file. The file's name alone is not enough, since a
// project may have a keys.env of its own: it must come after its folder's name, "..", or a variable. The pattern means
// the same to JavaScript and to grep -E.
func SecretPattern(secrets []string) string {
	const word, quotedSlash = `A-Za-z0-9_`, `[\\"'./]*/[\\"']*`
	var patterns []string
	for _, path := range secrets {
		folder := regexp.QuoteMeta(filepath.Base(filepath.Dir(path)))
		name := regexp.QuoteMeta(filepath.Base(path))
		lead := `((^|[^` + word + `])` + folder + `|\.\.|\$[` + word + `]+|[}])`
		patterns = append(patterns, lead+quotedSlash+name+`([^`+word+`.-]|$)`)
	}
	return strings.Join(patterns, "|")
}

// SecretsUnguarded warns that a terminal program runs without the guard. It is the user's own, and so still runs.
func SecretsUnguarded(why string) Notice {
	return Notice{Level: protocol.LevelWarning, Text: "Nothing keeps the agent from rcd's secret files: " + why}
}

// GuardName is a word in every GuardCommand, by which rcd's hook is told from the user's.
const GuardName = "rcd-guard"

// GuardReason is what a model is told of a call that rcd's hook has blocked.
const GuardReason = "The call names a secret file of rcd, which agents may not use. " +
	"If it means a file of the project, give that file's folder with its name."

// guardScript takes a pattern, a reason and a verdict. Status 2 blocks the call, and an error of cat or grep gives it
// too. The reason quotes the start of the input, since Codex tells nothing else of a call that a hook has blocked.
const guardScript = `call=$(cat) && printf %s "$call" | grep -qiE -e "$1"; [ $? = 1 ] && [ -n "$call" ] && exit; ` +
	`input=$(printf %.400s "${call#*\"tool_input\":}"); ` +
	`printf "%s Its input: %s\n" "$2" "${input%,\"tool_use_id\"*}" >&2; printf %s "$3"; exit 2`

// GuardCommand is the shell command of a hook that blocks a call whose JSON matches a pattern, and then prints the
// verdict. It needs no daemon.
func GuardCommand(pattern, verdict string) string {
	command := "/bin/sh -c"
	for _, word := range []string{guardScript, GuardName, pattern, GuardReason, verdict} {
		command += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return command
}
