package claude

import (
	"path/filepath"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
)

// unfitForRule matches what could end a rule, part two of them, or be taken for a pattern.
var unfitForRule = pattern.Lazy(`[^\pL\pN/._-]+`)

// denyFlags adds rcd's deny rules to the user's own. They hold in every mode, and need no daemon to answer.
func denyFlags(secrets []string) []string {
	// Claude Code would make these worktrees in the user's checkout, where no review or purge looks.
	return asFlags(append([]string{"EnterWorktree", "Agent(isolation:worktree)"}, secretRules(secrets)...))
}

func asFlags(denials []string) (flags []string) {
	for _, rule := range denials {
		flags = append(flags, "--disallowedTools="+rule)
	}
	return flags
}

func secretRules(secrets []string) (rules []string) {
	for _, path := range secrets {
		pattern := unfitForRule().ReplaceAllString(path, "*")
		rules = append(rules, "Read(/"+pattern+")", "Edit(/"+pattern+")")
		// Those also cover the commands that Claude Code knows, such as cat. For any other program, the file's name
		// counts after its folder's name, after .. or after a variable, so that a project's own file stays in reach.
		for _, folder := range []string{filepath.Base(filepath.Dir(pattern)), "..", "$*"} {
			rules = append(rules, "Bash(*"+folder+"/"+filepath.Base(pattern)+"*)")
		}
	}
	return rules
}

// guard adds a hook for the commands that the deny rules miss: Claude Code does not match a rule against a
// here-document, or against the redirection of a loop or a group. The hook goes in a request, where it adds to a
// --settings flag of the user's. A second such flag would replace theirs.
func guard(secrets []string) agent.Step {
	if len(secrets) == 0 {
		return agent.Step{}
	}
	return applySettings(guardID, object{"hooks": object{"PreToolUse": []object{guardHook(secrets)}}})
}

func guardHook(secrets []string) object {
	// Claude Code shows this reason alone. It would put the hook's whole command before one on standard error.
	denial := object{"hookSpecificOutput": object{
		"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": agent.GuardReason,
	}}
	command := agent.GuardCommand(agent.SecretPattern(secrets), agent.JSON(denial, ""))
	// By default a hook that cannot start, or is killed, lets the call through.
	hook := object{"type": "command", "command": command, "onFailure": "block"}
	return object{"matcher": "Bash|Monitor|PowerShell", "hooks": []object{hook}}
}
