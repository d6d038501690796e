package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/disk"
	"rcd/internal/state/statefile"
)

const settingsFlag = "--settings"

// requestSeconds is how long a request's hook may wait. The request's own expiry comes first, unless it has none.
const requestSeconds = 20 * 24 * 60 * 60

var subcommands = strings.Fields(`agents attach auth auto-mode doctor gateway import install logs mcp plugin plugins
	purge respawn rm setup-token stop kill ultrareview update upgrade`)

// IsErrand implements agent.ErrandKnower.
func (driver) IsErrand(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	unattended := func(arg string) bool {
		return arg == "-p" || arg == "--print" || arg == "--bg" || arg == "--background"
	}
	return slices.ContainsFunc(args, unattended) || len(args) > 0 && slices.Contains(subcommands, args[0])
}

// withHooks returns the user's arguments, with settings that have rcd's hooks. Claude Code takes only its last
// --settings, so the user's own are merged in. They go in a file, since they may hold keys.
func withHooks(launch agent.DeskLaunch, socket string) (args []string, _ error) {
	args, given := cutSettings(launch.Args)
	settings := object{}
	var err error
	if strings.HasPrefix(strings.TrimSpace(given), "{") {
		err = json.Unmarshal([]byte(given), &settings)
	} else if given != "" {
		err = readGiven(given, &settings)
	}
	if err != nil {
		return nil, fmt.Errorf("read your %s: %w", settingsFlag, err)
	}
	if settings == nil {
		return nil, fmt.Errorf("your %s holds null, and not an object", settingsFlag)
	}
	if hooksAreOff(launch, settings) {
		return nil, errors.New("its hooks are turned off")
	}

	// That view moves the conversation into a daemon, which the user's other windows share, and which would end with
	// this run.
	settings["disableAgentView"] = true
	command := sharing.HookCommand(launch, socket)
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest"} {
		hook := object{"type": "command", "command": command, "timeout": sharing.PromptHookSeconds}
		if event == "PermissionRequest" {
			hook["timeout"] = requestSeconds
		}
		hook["async"] = event == "SessionStart" // or it would hold up the first screen
		addTo(settings, "hooks", event, object{"hooks": []object{hook}})
	}
	if len(launch.Secrets) > 0 {
		addTo(settings, "hooks", "PreToolUse", guardHook(launch.Secrets))
	}
	for _, rule := range secretRules(launch.Secrets) {
		addTo(settings, "permissions", "deny", rule)
	}
	addTo(settings, "permissions", "allow", "Read(/"+unfitForRule().ReplaceAllString(launch.Attachments, "?")+"/**)")
	path := filepath.Join(launch.Private, "settings.json")
	return append([]string{settingsFlag + "=" + path}, args...), statefile.Write(path, encode(settings))
}

// hooksAreOff goes by the flags, the variables and the settings that a user has for that.
func hooksAreOff(launch agent.DeskLaunch, given object) bool {
	modes := map[string]string{"--bare": "CLAUDE_CODE_SIMPLE", "--safe-mode": "CLAUDE_CODE_SAFE_MODE"}
	for flag, variable := range modes {
		value := strings.ToLower(strings.TrimSpace(agent.Variable(launch.Env, variable)))
		if slices.Contains(launch.Args, flag) || slices.Contains([]string{"1", "true", "yes", "on"}, value) {
			return true
		}
	}
	if off, isSet := given["disableAllHooks"].(bool); isSet {
		return off
	}
	var settings struct{ DisableAllHooks bool } // each file that has it overrides those before
	for _, path := range []string{
		filepath.Join(configDir(launch.Env), "settings.json"), filepath.Join(launch.Dir, ".claude", "settings.json"),
		filepath.Join(launch.Dir, ".claude", "settings.local.json"),
	} {
		_ = agent.ReadSettings(path, &settings) // Claude Code reports a file that it cannot read
	}
	return settings.DisableAllHooks
}

func readGiven(path string, settings *object) error {
	if !disk.Exists(path) {
		return fmt.Errorf("there is no file %s", path)
	}
	return agent.ReadSettings(path, settings)
}

// cutSettings takes every --settings out of the arguments, and returns the value of the last.
func cutSettings(args []string) (rest []string, value string) {
	for i := 0; i < len(args); i++ {
		joined, isJoined := strings.CutPrefix(args[i], settingsFlag+"=")
		switch {
		case args[i] == "--":
			return append(rest, args[i:]...), value
		case isJoined:
			value = joined
		case args[i] == settingsFlag && i+1 < len(args):
			i++
			value = args[i]
		default:
			rest = append(rest, args[i])
		}
	}
	return rest, value
}

// addTo appends to the list settings[section][name].
func addTo(settings object, section, name string, value any) {
	lists, ok := settings[section].(object)
	if !ok {
		lists = object{}
		settings[section] = lists
	}
	list, _ := lists[name].([]any)
	lists[name] = append(list, value)
}
