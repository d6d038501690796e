package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// LSP holds the settings of language servers.
type LSP struct {
	Enabled     bool                 `toml:"enabled"`
	IdleTimeout Duration             `toml:"idle_timeout"`
	MaxServers  int                  `toml:"max_servers"`
	Servers     map[string]LSPServer `toml:"servers"`
}

// An LSPServer is a server that the user added, or what they changed of a preset.
type LSPServer struct {
	Enabled    *bool          `toml:"enabled"`
	Command    []string       `toml:"command"`
	Extensions []string       `toml:"extensions"`
	LanguageID string         `toml:"language_id"`
	Options    map[string]any `toml:"options"`
	Settings   map[string]any `toml:"settings"`
}

// LSPPresets names the languages that need no settings.
var LSPPresets = []string{"go", "python", "typescript", "rust", "c"}

func defaultLSP() LSP {
	return LSP{Enabled: true, IdleTimeout: Duration{10 * time.Minute}, MaxServers: 6}
}

func (l *LSP) check() error {
	if l.IdleTimeout.Duration == 0 || l.MaxServers < 1 {
		return errors.New("lsp.idle_timeout and lsp.max_servers must be more than zero; " +
			"to run no server, set lsp.enabled = false")
	}
	servers := make(map[string]LSPServer, len(l.Servers))
	for typed, server := range l.Servers {
		name := strings.ToLower(typed)
		if _, twice := servers[name]; twice || !agentName().MatchString(name) {
			return fmt.Errorf("lsp.servers.%s: a name is unique and has up to 32 letters, digits, - and _", typed)
		}
		if server.Command != nil && (len(server.Command) == 0 || server.Command[0] == "") {
			return fmt.Errorf(`lsp.servers.%s: command is empty; write it as command = ["program", "--stdio"]`, typed)
		}
		if !slices.Contains(LSPPresets, name) && (server.Command == nil || len(server.Extensions) == 0) {
			return fmt.Errorf("lsp.servers.%s needs command and extensions, since it is none of %s",
				typed, strings.Join(LSPPresets, ", "))
		}
		for i, extension := range server.Extensions {
			bare := strings.ToLower(strings.TrimLeft(strings.TrimSpace(extension), "*."))
			if bare == "" || strings.ContainsAny(bare, "./* ") {
				return fmt.Errorf(`lsp.servers.%s: %q is not an extension such as ".zig"`, typed, extension)
			}
			server.Extensions[i] = "." + bare
		}
		servers[name] = server
	}
	l.Servers = servers
	return nil
}
