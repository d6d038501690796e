package acp

import (
	"cmp"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/base/pattern"
	"rcd/internal/protocol"
)

// maxModels bounds the models of which the adapter's state keeps anything.
const maxModels = 200

// qwenDecoration matches what Qwen Code puts around a model's name in its id, as in "$runtime|openai|m(openai)".
var qwenDecoration = pattern.Lazy(`^\$runtime\|[^|]*\||\([^()]*\)$`)

// nameModels gives Qwen Code's models the names that a person knows them by. Two that would share a name keep their
// ids.
func (a *adapter) nameModels(models []protocol.Choice) {
	if a.dialect() != qwen || models == nil {
		return
	}
	ids := map[string][]string{}
	for _, model := range models[:min(len(models), maxModels)] {
		name := qwenDecoration().ReplaceAllString(model.ID, "")
		if strings.HasPrefix(model.ID, "qwen-route:") { // the rest is a hash
			name = model.Label
		}
		ids[name] = append(ids[name], model.ID)
	}
	a.ModelIDs = map[string]string{}
	for name, same := range ids {
		if len(same) == 1 && name != "" && len(name) <= maxID && len(same[0]) <= maxID {
			a.ModelIDs[name] = same[0]
		}
	}
}

// modelName returns the name under which the model with an id of the agent's is shown.
func (a *adapter) modelName(id string) string {
	for name, known := range a.ModelIDs {
		if known == id {
			return name
		}
	}
	return id
}

// askSight asks which models take images. Qwen Code's handshake says yes for all, and it then leaves an image out of
// the request to one that does not.
func askSight() agent.Step { return rpc.Call(sightID, "qwen/status/workspace/providers", object{}) }

func (a *adapter) learnedSight(m rpc.Message) agent.Step {
	var status struct {
		Providers []struct {
			Models []struct {
				ModelID    string
				Modalities *struct{ Image bool }
			}
		}
	}
	_ = m.Into(&status) // without an answer, doubtSight speaks for every model
	a.Sighted = map[string]bool{}
	for _, provider := range status.Providers {
		for _, model := range provider.Models {
			if model.Modalities != nil && len(a.Sighted) < maxModels && len(model.ModelID) <= maxID {
				a.Sighted[model.ModelID] = model.Modalities.Image
			}
		}
	}
	return agent.Report(agent.Ready{})
}

func (a *adapter) Blind() bool {
	sighted, known := a.Sighted[a.InForce.Model]
	return known && !sighted
}

// doubtSight warns that an image may not arrive. Qwen Code says nothing of a model that is not in modelProviders.
func (a *adapter) doubtSight() agent.Step {
	if _, known := a.Sighted[a.InForce.Model]; known || a.dialect() != qwen {
		return agent.Step{}
	}
	return warn("The model may not get the image: Qwen Code leaves it out unless it knows that " +
		a.modelName(a.InForce.Model) + " can see. To settle that, list the model under modelProviders in its settings.")
}

// clears reports whether a prompt is Qwen Code's /clear. Qwen Code would go on under a new id that it tells nobody,
// and a resume would bring back the cleared conversation. So rcd opens the new one itself.
func (a *adapter) clears(prompt string) bool {
	words := strings.Fields(prompt)
	return a.dialect() == qwen && len(words) > 0 && slices.Contains([]string{"/clear", "/new", "/reset"}, words[0])
}

func (a *adapter) clear() agent.Step {
	// An agent that an earlier release of rcd started has nothing in InForce.
	a.Turn.Restore = inForce{Model: cmp.Or(a.InForce.Model, a.Model), Mode: cmp.Or(a.InForce.Mode, qwen.asking[0])}
	return rpc.Call(clearID, "session/new", a.place())
}

func (a *adapter) beganCleared(m rpc.Message) agent.Step {
	var result struct{ SessionID string }
	err := m.Into(&result)
	if err == nil && result.SessionID == "" {
		err = errNoID
	}
	if err != nil {
		return a.finishTurn(turnResult{}, err)
	}
	closeOld := a.call(closeID, "qwen/control/session/close", object{})
	a.Session, a.Kept, a.Unsaid, a.Unprompted = result.SessionID, "", "", false
	// The new conversation has the mode of the user's settings, which may be one that never asks.
	return closeOld.Then(a.setMode(clearModeID, a.Turn.Restore.Mode))
}

func (a *adapter) restoredMode(m rpc.Message) agent.Step {
	if m.Error != nil {
		return a.fail("The cleared conversation would not enter the mode "+a.Mode, m.Error, "A prompt tries again.")
	}
	if a.Turn.Restore.Model == "" {
		return a.restoredModel(m)
	}
	return a.setModel(clearModelID, a.Turn.Restore.Model)
}

func (a *adapter) restoredModel(m rpc.Message) agent.Step {
	if m.Error != nil {
		return a.fail("The cleared conversation would not take the model "+a.Model, m.Error, "A prompt tries again.")
	}
	step := a.modelInForce(m).Then(inform("The conversation was cleared. The agent knows nothing of what came before."))
	return step.Then(a.finishTurn(turnResult{StopReason: "end_turn"}, nil))
}

// qwenDelegation is the tool that begins a sub-agent, and qwenDelegationWarning what a person allows with it. Qwen Code
// has no setting that holds a sub-agent to the session's mode.
const (
	qwenDelegation        = "agent"
	qwenDelegationWarning = "Qwen Code's sub-agents edit files without asking. " +
		"One whose definition has approvalMode yolo or auto can run commands without asking too."
)
