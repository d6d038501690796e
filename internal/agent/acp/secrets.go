package acp

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
)

// secretsVariable gives opencode's plug-in the pattern of agent.SecretPattern.
const secretsVariable = "RCD_SECRET_PATTERN"

// KeepSecrets makes a program deny the calls that name one of rcd's secret files. The rules deny and never ask, since a
// rule that asked could outrank one of the user's that denies.
func (d *dialect) KeepSecrets(state string, secrets []string, place agent.Place) (agent.Place, error) {
	switch d {
	case qwen:
		place.Command = slices.Concat(place.Command, qwenDenials(secrets))
	case gemini:
		return withGeminiPolicy(state, secrets, place)
	default: // the generic driver's command may turn out to be opencode
		env, _ := take(place.Env, secretsVariable)
		place.Env = append(env, secretsVariable+"="+agent.SecretPattern(secrets))
	}
	return place, nil
}

// unsafeInRule matches what Qwen Code would take for a separator or a pattern. In a rule a star stands in for it.
var unsafeInRule = pattern.Lazy(`[,()\[\]{}*?!\\]+`)

// qwenDenials returns flags that add deny rules. Qwen Code applies a rule for reading to the commands that it knows to
// read, such as cat, wherever it can work out their paths. The rules for the shell cover the others.
func qwenDenials(secrets []string) (flags []string) {
	for _, secret := range secrets {
		path := unsafeInRule().ReplaceAllString(secret, "*")
		folder, name := filepath.Base(filepath.Dir(path)), filepath.Base(path)
		rules := []string{"Read(/" + path + ")", "Edit(/" + path + ")"}
		// Qwen Code blanks a command's variables before it matches, so "$DIR/name" comes as " /name".
		for _, lead := range []string{folder, "..", " "} {
			rules = append(rules, "Bash(*"+lead+"/"+name+"*)")
		}
		flags = append(flags, "--exclude-tools="+strings.Join(rules, ","))
	}
	return flags
}

// geminiPolicy takes a pattern, which Gemini CLI matches against the JSON of a call's input.
const geminiPolicy = `[[rule]]
toolName = "*"
argsPattern = %s
decision = "deny"
priority = 999
denyMessage = "That file holds rcd's own secrets."
`

// withGeminiPolicy adds an administrator's policy, unless the settings name some already, which the flag would replace.
func withGeminiPolicy(state string, secrets []string, place agent.Place) (agent.Place, error) {
	path := filepath.Join(state, "gemini-policy.toml")
	if namesAdminPolicies(place) || strings.Contains(path, ",") { // it would split the flag at a comma
		return place, nil
	}
	var policy strings.Builder
	for _, secret := range secrets {
		// A zero byte ends each member of that JSON.
		const inPathOrCommand = `"(command|file_path|dir_path|include|include_pattern)":[^\x00]*`
		fmt.Fprintf(&policy, geminiPolicy, agent.JSON(inPathOrCommand+agent.SecretPattern([]string{secret}), ""))
	}
	place.Command = append(slices.Clip(place.Command), "--admin-policy="+path)
	return place, writeIfChanged(path, []byte(policy.String()))
}

func namesAdminPolicies(place agent.Place) bool {
	variable := func(name string) string { return agent.Variable(place.Env, name) }
	home := cmp.Or(variable("GEMINI_CLI_HOME"), variable("HOME"))
	files := []string{
		variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), variable("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
		filepath.Join(home, ".gemini", "settings.json"), filepath.Join(place.Dir, ".gemini", "settings.json"),
	}
	for _, dir := range []string{"/etc/gemini-cli", "/Library/Application Support/GeminiCli"} {
		files = append(files, filepath.Join(dir, "settings.json"), filepath.Join(dir, "system-defaults.json"))
	}
	return slices.ContainsFunc(files, func(file string) bool {
		settings, _ := plain.ReadFile(file) // Gemini CLI cannot read it either
		return bytes.Contains(settings, []byte(`"adminPolicyPaths"`))
	})
}
