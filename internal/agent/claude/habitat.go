package claude

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
)

const stateFile = ".claude.json"

var keptForProject = pattern.Lazy(`(?i)mcp|^has`)

// Habitat implements agent.Resident.
func (driver) Habitat(env []string) agent.Habitat {
	home, chosen := agent.Variable(env, "HOME"), agent.Variable(env, "CLAUDE_CONFIG_DIR")
	own := cmp.Or(chosen, filepath.Join(home, ".claude"))
	state := filepath.Join(cmp.Or(chosen, home), stateFile)
	return agent.Habitat{
		Settings:  append(agent.Below(own, "settings.json"), state),
		Rewritten: []string{state},
		Files: agent.Below(own,
			"CLAUDE.md", "rules", "agents", "commands", "skills", "plugins", "hooks", "output-styles"),
		Logins: agent.Below(own, ".credentials.json"),
		Trim:   trimState,
		Variables: []string{
			"ANTHROPIC_*", "CLAUDE_*", "DISABLE_*", "ENABLE_TOOL_SEARCH", "MAX_THINKING_TOKENS",
			"MAX_MCP_OUTPUT_TOKENS", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT", "API_TIMEOUT_MS", "BASH_DEFAULT_TIMEOUT_MS",
			"BASH_MAX_TIMEOUT_MS", "AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION",
		},
		Set:      []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		Hosts:    []string{"api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"},
		Unneeded: []string{"statsig.anthropic.com", "downloads.claude.ai"},
	}
}

// trimState keeps one entry of the projects in Claude Code's state, which has each one's MCP servers and last prompts.
// In a sandbox the worktree is a repository by itself, so the entry goes under its path.
func trimState(path string, content []byte, project agent.Project) []byte {
	if filepath.Base(path) != stateFile {
		return content
	}
	var state map[string]json.RawMessage
	if json.Unmarshal(content, &state) != nil || state == nil {
		return []byte("{}")
	}
	var projects map[string]map[string]json.RawMessage
	_ = json.Unmarshal(state["projects"], &projects) // without any, none is kept
	kept := map[string]any{}
	for _, root := range project.Roots {
		if entry := projects[root]; entry != nil && len(kept) == 0 {
			maps.DeleteFunc(entry, func(key string, _ json.RawMessage) bool {
				return !keptForProject().MatchString(key)
			})
			kept[project.Dir] = entry
		}
	}
	state["projects"] = encode(kept)
	delete(state, "githubRepoPaths")
	return encode(state)
}
