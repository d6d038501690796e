package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/plain"
	"rcd/internal/protocol"
	"rcd/internal/statefile"
)

const (
	localSettings = ".claude/settings.local.json"
	// maxRules is the most that a person can be expected to read before agreeing.
	maxRules = 2 << 10
)

type rule struct {
	Tool    string `json:"toolName"`
	Content string `json:"ruleContent,omitempty"`
}

var ruleEscapes = strings.NewReplacer(`\`, `\\`, `(`, `\(`, `)`, `\)`)

// String is the rule as Claude Code writes it in its settings.
func (r rule) String() string {
	if r.Content == "" {
		return r.Tool
	}
	return r.Tool + "(" + ruleEscapes.Replace(r.Content) + ")"
}

type rules []rule

// suggestedRules leaves out the other suggestions, which widen the mode or open a directory.
func suggestedRules(suggestions json.RawMessage) (found rules) {
	var updates []struct {
		Type, Behavior, Destination string
		Rules                       rules
	}
	if json.Unmarshal(suggestions, &updates) != nil {
		return nil
	}
	for _, update := range updates {
		if update.Type == "addRules" && update.Behavior == "allow" && update.Destination == "localSettings" {
			found = append(found, update.Rules...)
		}
	}
	if len(encode(found)) > maxRules {
		return nil
	}
	return found
}

func (all rules) describe() *protocol.Rule {
	lines := make([]string, len(all))
	for i, r := range all {
		lines[i] = agent.OneLine(r.String())
	}
	return &protocol.Rule{
		Text:  strings.Join(lines, "\n"),
		Scope: "every Claude Code session in this project and its worktrees, until withdrawn (" + localSettings + ")",
	}
}

func (driver) Withdraw(place agent.Place, memo json.RawMessage) error {
	var unwanted rules
	if err := json.Unmarshal(memo, &unwanted); err != nil {
		return err
	}
	path := filepath.Join(place.Dir, localSettings)
	text, err := plain.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var settings, permissions map[string]json.RawMessage
	var allowed []string
	if err = json.Unmarshal(text, &settings); err == nil && settings["permissions"] != nil {
		err = json.Unmarshal(settings["permissions"], &permissions)
	}
	if err == nil && permissions["allow"] != nil {
		err = json.Unmarshal(permissions["allow"], &allowed)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	kept := slices.DeleteFunc(slices.Clone(allowed), func(entry string) bool {
		return slices.ContainsFunc(unwanted, func(r rule) bool { return r.String() == entry })
	})
	if len(kept) == len(allowed) {
		return nil
	}
	permissions["allow"] = encode(kept)
	settings["permissions"] = encode(permissions)
	return statefile.Write(path, []byte(agent.JSON(settings, "  ")+"\n"))
}

// RereadRules applies no settings, which makes Claude Code read its files now and not when its watcher fires.
func (*adapter) RereadRules() agent.Step {
	return send(request(rereadID, object{"subtype": "apply_flag_settings", "settings": object{}}))
}
