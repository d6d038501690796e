package acp

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
)

// The subcommands that refuse the flags of a conversation.
var (
	geminiCommands = strings.Fields("extensions extension gemma hooks hook mcp models skills skill")
	qwenCommands   = strings.Fields("auth board channel extensions hook hooks mcp review sandbox serve sessions update")
)

// KeepSecretsAtDesk implements agent.DeskSecretKeeper.
func (d *dialect) KeepSecretsAtDesk(launch agent.DeskLaunch) (_ agent.DeskLaunch, err error) {
	var first string
	if len(launch.Args) > 0 {
		first = launch.Args[0]
	}
	switch {
	case d == qwen && slices.Contains(qwenCommands, first), d == gemini && slices.Contains(geminiCommands, first):
		return launch, nil
	case d == qwen && first != "" && !strings.HasPrefix(first, "-"):
		launch.Args = afterWords(launch.Args, qwenDenials(launch.Secrets))
		return launch, nil
	}
	own := len(launch.Command)
	launch.Place, err = d.KeepSecrets(launch.Private, launch.Secrets, launch.Place)
	switch {
	case err != nil:
	case d == gemini && len(launch.Command) == own:
		err = errors.New("rcd's policy would replace an administrator's, or its path has a comma")
	case d == opencode && isPure(launch):
		launch.Env, err = withOpencodeDenials(launch.Env, launch.Secrets)
	case d == opencode:
		launch.Env, err = withSecretsPlugin(launch.Env, launch.Private)
	}
	return launch, err
}

// afterWords puts flags behind the words of a prompt. Qwen Code's flag takes a list, and would take those words too.
func afterWords(args, flags []string) []string {
	end := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if end < 0 {
		end = len(args)
	}
	return slices.Concat(args[:end], flags, args[end:])
}

func withSecretsPlugin(env []string, dir string) ([]string, error) {
	path := filepath.Join(dir, "rcd-secrets.ts")
	if err := writeIfChanged(path, secretsPlugin); err != nil {
		return nil, err
	}
	return withPlugin(env, path)
}

// isPure reports whether opencode may load no plug-in.
func isPure(launch agent.DeskLaunch) bool {
	_, flagged := flagValue(launch.Args, "--pure")
	return flagged || agent.Variable(launch.Env, "OPENCODE_PURE") != ""
}

// withOpencodeDenials adds rules after the user's, since the last that matches wins. The stars in their keys keep them
// from replacing the user's own for the same tool.
func withOpencodeDenials(env, secrets []string) ([]string, error) {
	commands, files := object{}, object{}
	for _, secret := range secrets {
		folder, name := filepath.Base(filepath.Dir(secret)), filepath.Base(secret)
		for _, lead := range []string{folder, ".."} {
			files["*"+lead+"/"+name], commands["*"+lead+"/"+name+"*"] = "deny", "deny"
		}
		commands["*$*/"+name+"*"] = "deny"
	}
	return withLastRules(env, object{"bash**": commands, "read**": files, "edit**": files})
}
