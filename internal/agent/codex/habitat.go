package codex

import (
	"cmp"
	"path/filepath"

	"rcd/internal/agent"
)

// Habitat implements agent.Resident.
func (driver) Habitat(env []string) agent.Habitat {
	home := agent.Variable(env, "HOME")
	own := cmp.Or(agent.Variable(env, "CODEX_HOME"), filepath.Join(home, ".codex"))
	return agent.Habitat{
		Settings: agent.Below(own, "config.toml", "hooks.json"),
		Files: append(agent.Below(own, "AGENTS.md", "AGENTS.override.md", "rules", "prompts", "skills", "agents"),
			filepath.Join(home, ".agents", "skills")),
		Logins:    agent.Below(own, "auth.json"),
		Variables: []string{"OPENAI_*", "CODEX_*"},
		Hosts:     []string{"api.openai.com", "auth.openai.com", "chatgpt.com"},
		Unneeded:  []string{"ab.chatgpt.com"},
	}
}
