package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"rcd/internal/agent"
)

// An opencodeChoice is the agent, which is opencode's word for a mode, and the model that the desk has chosen. The
// terminal program keeps both to itself until a prompt. So the agent is read from the screen, and the model is the last
// prompt's.
type opencodeChoice struct {
	// agents is nil until opencode has listed them.
	agents []opencodeAgent
	agent  string
	model  opencodeModel
	// approvesAll says that the terminal program allows every request by itself.
	approvesAll bool
	// prompted is the id of the last prompt that was followed. mode is as last reported.
	prompted string
	mode     agent.Mode
}

type opencodeModel struct{ ProviderID, ModelID, Variant string }

type opencodeAgent struct {
	Name       string
	Permission []struct{ Permission, Pattern, Action string }
}

// asksBeforeCommands goes by the last rule that covers every command. By default opencode asks about none.
func (a opencodeAgent) asksBeforeCommands() bool {
	for _, rule := range slices.Backward(a.Permission) {
		if rule.Pattern == "*" && (rule.Permission == "*" || rule.Permission == "bash") {
			return rule.Action != "allow"
		}
	}
	return false
}

func choiceIn(args []string) (choice opencodeChoice) {
	choice.agent, _ = flagValue(args, "--agent")
	model, _ := flagValue(args, "-m", "--model")
	choice.model.ProviderID, choice.model.ModelID, _ = strings.Cut(model, "/")
	_, choice.approvesAll = flagValue(args, "--auto")
	return choice
}

func (c *opencodeChoice) list(agents json.RawMessage) {
	c.agents = []opencodeAgent{}
	_ = json.Unmarshal(agents, &c.agents) // without them the agent is the last prompt's
}

// see reads the last row of the field for a prompt, which begins with the agent's name.
func (c *opencodeChoice) see(screen agent.Screen) agent.Step {
	for i, row := range slices.Backward(screen.Rows) {
		if i == 0 || !strings.HasPrefix(strings.TrimSpace(row), "╹") {
			continue
		}
		label, _, _ := strings.Cut(strings.TrimLeft(screen.Rows[i-1], " ┃"), " · ")
		for _, known := range c.agents {
			if strings.EqualFold(known.Name, strings.TrimSuffix(label, " auto")) {
				c.agent, c.approvesAll = known.Name, strings.HasSuffix(label, " auto")
			}
		}
		break
	}
	return c.reportMode()
}

// follow takes the choice that a prompt was sent with.
func (c *opencodeChoice) follow(prompt opencodeMessage) agent.Step {
	if prompt.ID == "" || prompt.ID == c.prompted {
		return agent.Step{}
	}
	c.prompted, c.agent, c.model = prompt.ID, cmp.Or(prompt.Agent, c.agent), prompt.Model
	return agent.Report(agent.Model{Name: c.model.ProviderID + "/" + c.model.ModelID}).Then(c.reportMode())
}

func (c *opencodeChoice) reportMode() agent.Step {
	i := slices.IndexFunc(c.agents, func(known opencodeAgent) bool { return known.Name == c.agent })
	if i < 0 {
		return agent.Step{}
	}
	mode := agent.Mode{ID: c.agent, Guarded: c.agents[i].asksBeforeCommands() && !c.approvesAll}
	if mode == c.mode {
		return agent.Step{}
	}
	c.mode = mode
	return agent.Report(mode)
}

// prompt returns the part of a prompt that names the choice.
func (c *opencodeChoice) prompt() object {
	body := object{}
	if c.agent != "" {
		body["agent"] = c.agent
	}
	if c.model.ModelID != "" {
		body["model"] = object{"providerID": c.model.ProviderID, "modelID": c.model.ModelID}
	}
	if c.model.Variant != "" {
		body["variant"] = c.model.Variant
	}
	return body
}
