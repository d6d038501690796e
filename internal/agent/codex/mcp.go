package codex

import "rcd/internal/agent"

// toolFlags adds rcd's server to the user's own. The values are TOML, whose strings JSON can write.
func toolFlags(tools *agent.Tools) []string {
	if tools == nil {
		return nil
	}
	set := func(key, value string) string {
		return "--config=mcp_servers." + tools.Name + "." + key + "=" + agent.JSON(value, "")
	}
	return []string{set("url", tools.URL), set("bearer_token_env_var", agent.TokenVariable)}
}
