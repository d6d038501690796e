package codex

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
)

// guardFlags adds the guard to the user's own hooks. It denies each call which names one of rcd's secret files. Codex's
// other means do not serve: its rules match only the start of a command, and a permission profile of rcd's would be
// saved with the thread, which `codex resume` could then not open.
func guardFlags(secrets []string) []string {
	if len(secrets) == 0 {
		return nil
	}
	command := agent.GuardCommand(secretPattern(secrets), "")
	return []string{`--config=hooks.PreToolUse=[{hooks=[{type="command",command=` + agent.JSON(command, "") + `}]}]`}
}

// secretPattern matches the JSON that a hook gets for a call which names a secret. The name counts with its folder's,
// however the path begins. In a command it also counts alone, since a hook is not told where the command runs.
func secretPattern(secrets []string) string {
	const wordEnd = `[^[:alnum:]._-]`
	inJSON := func(text string) string {
		quoted := agent.JSON(text, "")
		return regexp.QuoteMeta(quoted[1 : len(quoted)-1])
	}
	var patterns []string
	for _, path := range secrets {
		folder, name := inJSON(filepath.Base(filepath.Dir(path))), inJSON(filepath.Base(path))
		patterns = append(patterns, `"tool_input".*`+folder+`[/.\"']*/[\"']*`+name+wordEnd)
		if filepath.Ext(path) != "" { // a name such as "token" is also an everyday word
			patterns = append(patterns, `"tool_name":"Bash".*[^[:alnum:]/._-]`+name+wordEnd)
		}
	}
	return strings.Join(patterns, "|")
}

// guardTrustIn takes the reply to hooks/list, and returns the setting that trusts the guard and no other hook. It is
// nil if the guard is not listed.
func guardTrustIn(m rpc.Message) json.RawMessage { return trustIn(m, isGuard) }

// trustIn returns the setting that trusts the listed hooks which are rcd's, or nil if there is none.
func trustIn(m rpc.Message, isRcds func(source, command string) bool) json.RawMessage {
	var list struct {
		Data []struct {
			Hooks []struct{ Key, Command, Source, CurrentHash string }
		}
	}
	_ = m.Into(&list) // a Codex that cannot list hooks runs none
	trust := object{}
	for _, folder := range list.Data {
		for _, hook := range folder.Hooks {
			if isRcds(hook.Source, hook.Command) {
				trust[hook.Key] = object{"trusted_hash": hook.CurrentHash, "enabled": true}
			}
		}
	}
	if len(trust) == 0 {
		return nil
	}
	return json.RawMessage(agent.JSON(trust, ""))
}

func isGuard(source, command string) bool {
	return source == "sessionFlags" && strings.Contains(command, agent.GuardName)
}

// hooksListed trusts the guard for this run. Without the guard, a person is asked about every call.
func (a *adapter) hooksListed(m rpc.Message) agent.Step {
	a.GuardTrust = guardTrustIn(m)
	if a.GuardTrust != nil || string(a.Policy) == askAlways {
		return a.open()
	}
	a.Policy = json.RawMessage(askAlways)
	notice := inform("Codex's hooks are turned off, and rcd needs one to keep commands from its secret files. " +
		"So Codex asks about every command.")
	return notice.Then(a.open())
}
