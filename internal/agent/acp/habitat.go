package acp

import (
	"cmp"
	"path/filepath"
	"slices"

	"rcd/internal/agent"
)

// Habitat implements agent.Resident. Of an added agent rcd knows only what it sets itself.
func (d *dialect) Habitat(env []string) agent.Habitat {
	home := agent.Variable(env, "HOME")
	folder := func(variable, usual string) string {
		return cmp.Or(agent.Variable(env, variable), filepath.Join(home, usual))
	}
	skills := []string{filepath.Join(home, ".agents", "skills")}
	switch d {
	case gemini:
		own := filepath.Join(folder("GEMINI_CLI_HOME", ""), ".gemini")
		return agent.Habitat{
			Settings: agent.Below(own, "settings.json", ".env"),
			Files: slices.Concat(skills, agent.Below(own, "GEMINI.md", "google_accounts.json", "installation_id",
				"policies", "commands", "extensions", "skills", "agents", "hooks")),
			Logins:    agent.Below(own, "oauth_creds.json"),
			Variables: []string{"GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*", "GOOGLE_CLOUD_*"},
			Hosts: []string{
				"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com",
			},
			Unneeded: []string{"play.googleapis.com"},
		}
	case qwen:
		own := folder("QWEN_HOME", ".qwen")
		return agent.Habitat{
			Settings: agent.Below(own, "settings.json", ".env"),
			Files: slices.Concat(skills, agent.Below(own,
				"QWEN.md", "output-language.md", "commands", "extensions", "skills", "agents", "hooks")),
			Logins:    agent.Below(own, "oauth_creds.json"),
			Variables: []string{"QWEN_*", "OPENAI_*", "DASHSCOPE_*"},
			Hosts: []string{
				"chat.qwen.ai", "portal.qwen.ai", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com",
			},
			Unneeded: []string{"*.rum.aliyuncs.com"},
		}
	case opencode:
		own := filepath.Join(folder("XDG_CONFIG_HOME", ".config"), "opencode")
		return agent.Habitat{
			Settings: append(agent.Below(own, "opencode.json", "opencode.jsonc", "config.json"),
				agent.Variable(env, "OPENCODE_CONFIG")),
			Files: slices.Concat(skills, agent.Below(home, ".claude/CLAUDE.md", ".claude/skills"), []string{
				own, filepath.Join(folder("XDG_CACHE_HOME", ".cache"), "opencode"),
				filepath.Join(folder("XDG_STATE_HOME", ".local/state"), "opencode", "model.json"),
			}),
			Logins: []string{filepath.Join(folder("XDG_DATA_HOME", ".local/share"), "opencode", "auth.json")},
			Variables: []string{
				"OPENCODE_*", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY",
				"GOOGLE_GENERATIVE_AI_API_KEY",
			},
			Set: []string{"OPENCODE_DISABLE_AUTOUPDATE=1"},
			Hosts: []string{
				"opencode.ai", "models.opencode.ai", "models.dev", "api.anthropic.com", "api.openai.com",
				"auth.openai.com", "chatgpt.com", "openrouter.ai", "generativelanguage.googleapis.com",
			},
		}
	}
	return agent.Habitat{Variables: []string{configVariable, permissionVariable, passwordVariable}}
}
