package acp

import (
	"cmp"
	"path/filepath"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// Modes implements agent.ModeKnower.
func (d *dialect) Modes() agent.Modes {
	known := agent.Modes{Uncertain: d == generic}
	add := func(id, label string) {
		known.Choices = append(known.Choices, protocol.Choice{ID: id, Label: label, Guarded: d.mode(id).Guarded})
	}
	add(d.asking[0], "Ask")
	for _, id := range d.editing {
		known.Edits = id
		add(id, "Accept edits")
	}
	for _, id := range d.asking[1:] {
		add(id, strings.ToUpper(id[:1])+id[1:])
	}
	if d == qwen {
		known.SelfReviewing = "auto"
		add(known.SelfReviewing, "Auto")
	}
	if d == qwen || d == gemini {
		add("yolo", "Bypass")
	}
	return known
}

// DefaultMode implements agent.ModeDefaulter. opencode needs none, since rcd leaves it in the mode that it starts in.
func (d *dialect) DefaultMode(env []string) (mode string, err error) {
	var settings struct {
		Tools   struct{ ApprovalMode string }
		General struct{ DefaultApprovalMode string }
	}
	switch home := agent.Variable(env, "HOME"); d {
	case qwen:
		err = agent.ReadSettings(filepath.Join(qwenHome(env), "settings.json"), &settings)
		mode = settings.Tools.ApprovalMode
	case gemini:
		dir := filepath.Join(cmp.Or(agent.Variable(env, "GEMINI_CLI_HOME"), home), ".gemini")
		err = agent.ReadSettings(filepath.Join(dir, "settings.json"), &settings)
		mode = settings.General.DefaultApprovalMode
	}
	if mode == "auto_edit" { // both programs spell it so in their settings, and otherwise in the protocol
		mode = d.Modes().Edits
	}
	return mode, err
}
