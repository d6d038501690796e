package acp

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

//go:embed opencode-plugin.ts
var plugin []byte

//go:embed opencode-secrets.ts
var secretsPlugin []byte

const (
	configVariable     = "OPENCODE_CONFIG_CONTENT"
	permissionVariable = "OPENCODE_PERMISSION"
	passwordVariable   = "OPENCODE_SERVER_PASSWORD"
)

// Prepare adds what each program needs to the environment. opencode gets a plug-in that makes it ask before tool calls,
// which none of its modes does. So does the generic driver, whose command may turn out to be opencode.
func (d *dialect) Prepare(state string, env []string) ([]string, error) {
	if d == qwen {
		return withQwenHook(state, env)
	}
	if d == gemini {
		return withGeminiTrust(env), nil
	}
	if d != opencode && d != generic {
		return env, nil
	}
	path := filepath.Join(state, "opencode-plugin.ts")
	if err := writeIfChanged(path, slices.Concat(plugin, secretsPlugin)); err != nil {
		return nil, err
	}
	// opencode also runs an HTTP server. Without a password, any user of the machine could answer its permission
	// requests there.
	env, _ = take(env, passwordVariable)
	env = append(env, passwordVariable+"="+rand.Text())

	env, err := withPlugin(env, path)
	if err != nil {
		return nil, err
	}

	// A last rule denies everything, so that nothing runs unasked if the plug-in fails to load.
	return withLastRules(env, object{"***": "deny"})
}

// withLastRules appends permission rules to the JSON text of the user's, whose order matters and a Go map would lose.
func withLastRules(env []string, last object) ([]string, error) {
	env, own := takeObject(env, permissionVariable)
	var rules map[string]json.RawMessage
	if json.Unmarshal([]byte(own), &rules) != nil || rules == nil {
		return nil, notAnObject(permissionVariable)
	}
	own = strings.TrimSuffix(own, "}")
	if len(rules) > 0 {
		own += ","
	}
	return append(env, permissionVariable+"="+own+strings.TrimPrefix(agent.JSON(last, ""), "{")), nil
}

// withPlugin has opencode's server load a plug-in after the user's.
func withPlugin(env []string, path string) ([]string, error) {
	env, own := takeObject(env, configVariable)
	var config map[string]json.RawMessage
	var plugins []any
	if json.Unmarshal([]byte(own), &config) != nil || config == nil {
		return nil, notAnObject(configVariable)
	}
	if config["plugin"] != nil && json.Unmarshal(config["plugin"], &plugins) != nil {
		return nil, notAnObject(configVariable)
	}
	config["plugin"] = json.RawMessage(agent.JSON(append(plugins, (&url.URL{Scheme: "file", Path: path}).String()), ""))
	return append(env, configVariable+"="+agent.JSON(config, "")), nil
}

// take removes a variable from an environment, and returns its value.
func take(env []string, name string) (rest []string, value string) {
	rest = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		set, found := strings.CutPrefix(entry, name+"=")
		if found {
			value = set
		}
		return found
	})
	return rest, value
}

// takeObject is take for a variable that holds a JSON object, if it is set.
func takeObject(env []string, name string) (rest []string, value string) {
	rest, value = take(env, name)
	return rest, cmp.Or(strings.TrimSpace(value), "{}")
}

func notAnObject(variable string) error {
	return protocol.Errorf(protocol.CodeInvalid,
		"%s is not a plain JSON object, so rcd cannot add what makes opencode ask", variable).
		Fix("correct or unset it, in keys.env or in the environment that starts rcd")
}
