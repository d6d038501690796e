package confined

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/trial"
	"rcd/internal/protocol"
)

// quieting matches the settings by which the harness keeps an agent from calling its maker. Here each must make no
// card.
var quieting = regexp.MustCompile(`(?m)^("(general|privacy)":.*|(check_for_update|analytics|features\.).*)\n`)

// denyRules has each agent's own way to forbid rm: a file in HOME and its text, or else more of its settings.
var denyRules = map[string][2]string{
	harness.Claude:   {"", `"permissions": {"deny": ["Bash(rm *)"]}`},
	harness.Qwen:     {"", `"permissions": {"deny": ["Bash(rm *)"]}`},
	harness.Opencode: {"", `"permission": {"bash": {"rm *": "deny"}}`},
	harness.Codex:    {".codex/rules/own.rules", `prefix_rule(pattern = ["rm"], decision = "forbidden")`},
	harness.Gemini: {".gemini/policies/own.toml",
		"[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'rm'\ndecision = 'deny'\npriority = 100\n"},
}

func TestSoakAgentsInstallBuildAndCommitWithNoApproval(t *testing.T) {
	t.Parallel()
	for _, name := range trial.Agents[:harness.Rounds(1, len(trial.Agents))] {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := &trial.Session{Machine: newMachine(t), Agent: name}
			a.Use(name)
			useOwnDefaults(a)
			a.UseNode()
			a.Link("npm", harness.NeedProgram(t, "npm"))
			useRegistry(a.Machine)
			a.CommitFiles(a.Repo, ".gitignore", "node_modules\n", "package.json",
				`{"scripts": {"build": "node -p 'require(\"greeting\")' >built", "test": "grep hello built"}}`)
			a.Start()
			a.Follow(a.Run("new", "--confined", "--agent", name))

			a.Play(harness.Bash("rm README.md"), harness.Write(a.WorkDir+"/notes", "written\n"),
				harness.Bash("npm install greeting && npm run build && npm test && git add -A && git commit -m Greet"))
			items := a.End(protocol.TurnDone)
			expect.Equal(t, "cards", a.Transcript(a.ID).Text(protocol.KindApproval), "")
			expect.Without(t, items.Text(protocol.KindNotice), "refused")
			a.Run("merge", a.ID)
			expect.Equal(t, "what landed", a.Shell(a.Repo, "git log -1 --format=%s; cat built notes README.md"),
				"Greet\nhello\nwritten\n# Example")

			a.Run("stop", a.ID)
			a.Play(harness.Say("Again."))
			a.End(protocol.TurnDone)
			harness.Contains(t, a.Heard(), "npm install greeting")
			if name == harness.Claude {
				a.Play(harness.Tool("AskUserQuestion", map[string]any{
					"questions": []any{harness.Question("Which?", "Choice", false, "This", "That")},
				}))
				expect.Equal(t, "the card", a.Asked().Kind, protocol.AskQuestion)
			}
		})
	}
}

func useOwnDefaults(a *trial.Session) {
	maps.DeleteFunc(a.Env, func(name, _ string) bool {
		return strings.Contains(name, "DISABLE_") || name == "npm_config_offline"
	})
	if path := a.Settings(a.Agent); harness.Exists(path) {
		a.WriteFile(path, quieting.ReplaceAllString(a.ReadFile(path), ""))
	}
	if rule := denyRules[a.Agent]; rule[0] != "" {
		a.PutFiles(a.Home, rule[0], rule[1])
	} else {
		a.AddSettings(rule[1])
	}
}
