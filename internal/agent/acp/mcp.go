package acp

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/protocol"
	"rcd/internal/state/statefile"
)

const qwenDefaultsVariable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"

// qwenHook is the Qwen Code setting that posts each edit to rcd. Qwen Code expands the variables itself.
const qwenHook = `{"hooks": {"PostToolUse": [{"matcher": "^(edit|write_file)$", "hooks": [{
	"type": "http", "name": "rcd", "timeout": 15, "url": "${` + agent.EditedVariable + `}",
	"headers": {"Authorization": "Bearer ${` + agent.TokenVariable + `}"},
	"allowedEnvVars": ["` + agent.EditedVariable + `", "` + agent.TokenVariable + `"]
}]}]}}
`

func (a *adapter) mcpServers() []object {
	if a.Tools == nil {
		return []object{}
	}
	headers := []object{{"name": "Authorization", "value": "Bearer " + a.Tools.Token}}
	return []object{{"type": "http", "name": a.Tools.Name, "url": a.Tools.URL, "headers": headers}}
}

// checkTools drops rcd's tools, with a notice, if the agent cannot reach an MCP server over HTTP.
func (a *adapter) checkTools(g greeting) agent.Step {
	if a.Tools == nil || g.AgentCapabilities.MCPCapabilities.HTTP {
		return agent.Step{}
	}
	a.Tools = nil
	return agent.Report(agent.Notice{
		Level: protocol.LevelInfo, Text: "This agent takes no MCP server over HTTP, so it goes without rcd's tools.",
	})
}

// withQwenHook installs the hook as Qwen Code's system defaults, if it can.
func withQwenHook(state string, env []string) ([]string, error) {
	if !hasPrefixed(env, agent.EditedVariable+"=") || hasQwenDefaults(env) {
		return env, nil
	}
	path := filepath.Join(state, "qwen-defaults.json")
	return append(env, qwenDefaultsVariable+"="+path), writeIfChanged(path, []byte(qwenHook))
}

// hasQwenDefaults reports whether the machine has system settings for Qwen Code already, which ours would hide.
func hasQwenDefaults(env []string) bool {
	systemDirs := []string{"/etc/qwen-code", "/Library/Application Support/QwenCode"}
	return hasPrefixed(env, "QWEN_CODE_SYSTEM_") || slices.ContainsFunc(systemDirs, func(dir string) bool {
		_, err := os.Stat(dir)
		return !os.IsNotExist(err)
	})
}

func hasPrefixed(env []string, prefix string) bool {
	return slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}

func writeIfChanged(path string, content []byte) error {
	if old, _ := os.ReadFile(path); bytes.Equal(old, content) {
		return nil
	}
	return statefile.Write(path, content)
}

// files lists what a call means to write.
func (t toolCall) files(c call) (paths []string) {
	if c.Kind != "edit" {
		return nil
	}
	for _, part := range t.Content {
		paths = append(paths, part.Path)
	}
	paths = append(paths, t.field("file_path"), t.field("filePath"))
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
