package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

const (
	acceptEdits = "acceptEdits"
	planning    = "plan"
	bypass      = "bypassPermissions"
)

var modes = []protocol.Choice{
	{ID: "default", Label: "Ask", Description: "Asks before edits and commands", Guarded: true},
	{
		ID: acceptEdits, Label: "Accept edits",
		Description: "Changes files in its folder unasked; asks about other commands", Guarded: true,
	},
	{ID: planning, Label: "Plan", Description: "Reads, then proposes a plan", Guarded: true},
	{ID: "dontAsk", Label: "Never ask", Description: "Denies whatever no rule allows", Guarded: true},
	{ID: auto, Label: "Auto", Description: "A model decides in your place"},
	{ID: bypass, Label: "Bypass", Description: "Runs everything unasked"},
}

func (driver) Login(command []string) []string { return append(slices.Clip(command), "auth", "login") }

func (driver) Capabilities() []protocol.Capability {
	return []protocol.Capability{
		protocol.CanEditInput, protocol.CanAllowAlways, protocol.CanWithdrawRule, protocol.CanQuestion,
		protocol.CanPlan, protocol.CanListTasks, protocol.CanDelegate, protocol.CanSetModel, protocol.CanSetMode,
		protocol.CanListCommands, protocol.CanSeeImages, protocol.CanTitle, protocol.CanReportCost,
		protocol.CanImport, protocol.CanHandOff, protocol.CanLogIn, protocol.CanDraft, protocol.CanSandbox,
	}
}

// mayBypass reports whether to start Claude Code with the flag that permits the bypass mode. As root outside a sandbox,
// that flag would make it refuse to start at all.
func mayBypass(launch agent.Launch) bool {
	listed := slices.ContainsFunc(launch.AllowedModes, func(mode string) bool {
		return strings.EqualFold(mode, bypass)
	})
	return listed && (os.Geteuid() != 0 || os.Getenv("IS_SANDBOX") == "1")
}

func modeEvent(id string) agent.Mode {
	guarded := slices.ContainsFunc(modes, func(m protocol.Choice) bool { return m.ID == id && m.Guarded })
	return agent.Mode{ID: id, Guarded: guarded}
}

func (*adapter) SetModel(id string) agent.Step {
	return send(request(switchID, object{"subtype": "set_model", "model": id}))
}

func (a *adapter) SetMode(id string) (step agent.Step) {
	a.Entering = id
	if id == auto {
		step = a.admitClassifier()
	}
	return step.Then(send(request(switchID, object{"subtype": "set_permission_mode", "mode": id})))
}

func (a *adapter) PromptWithImages(text string, images []agent.Image) agent.Step {
	var blocks []object
	for _, image := range images {
		source := object{"type": "base64", "media_type": image.MediaType, "data": image.Data}
		blocks = append(blocks, object{"type": "image", "source": source})
	}
	a.Turn = turn{Pending: true}
	return send(userMessage(append(blocks, object{"type": "text", "text": text})))
}

type reply struct {
	Subtype   string
	RequestID string `json:"request_id"`
	Error     string
	Response  json.RawMessage
}

// read fills in what it can of a reply's body, every field of which is optional.
func (r reply) read(into any) { _ = json.Unmarshal(r.Response, into) }

func (a *adapter) controlResponse(_ envelope, line struct{ Response reply }) agent.Step {
	switch reply := line.Response; {
	case reply.RequestID == initializeID: // the handshake is optional, so even a refusal will do
		return report(greeting(reply)...).Then(a.greeted())
	case reply.RequestID == sandboxCheckID:
		return sandboxChecked(reply)
	case reply.RequestID == switchID:
		return a.settleClassifier(reply.Subtype == "error").Then(report(switched(reply)...))
	case strings.HasPrefix(reply.RequestID, titleID):
		return a.titleReply(reply)
	case reply.Subtype != "error":
	case reply.RequestID == credentialsID: // the error may quote a key, so it is not shown
		return report(agent.Notice{
			Level: protocol.LevelWarning,
			Text:  "The agent did not take the changed keys. Stop the session; the next prompt resumes it with them.",
		})
	case reply.RequestID == classifierID:
		return classifierRefused(reply.Error)
	case reply.RequestID == sandboxID:
		return sandboxRefused(reply.Error)
	case reply.RequestID == guardID:
		return warn("Claude Code refused the hook that keeps commands from rcd's secret files. " +
			"Only its deny rules do that now. " + reply.Error)
	case reply.RequestID == interruptID:
		return report(agent.Notice{
			Level: protocol.LevelWarning, Text: "The agent refused the interrupt. Stop the session to end its turn.",
		})
	}
	return agent.Step{}
}

func greeting(r reply) []agent.Event {
	var hello struct {
		Commands []command
		Models   []struct{ Value, DisplayName, Description string }
		Mode     string `json:"current_permission_mode"`
	}
	r.read(&hello)
	if hello.Models == nil { // a program with no model behind it
		return []agent.Event{
			agent.Lacks{Capability: protocol.CanSetModel}, agent.Lacks{Capability: protocol.CanSetMode},
			agent.Lacks{Capability: protocol.CanTitle}, agent.Lacks{Capability: protocol.CanSeeImages},
			agent.Lacks{Capability: protocol.CanDraft},
		}
	}
	offer := agent.Offer{Modes: modes, Commands: commandChoices(hello.Commands)}
	for _, m := range hello.Models {
		offer.Models = append(offer.Models, protocol.Choice{
			ID: m.Value, Label: m.DisplayName, Description: m.Description,
		})
	}
	return []agent.Event{offer, modeEvent(cmp.Or(hello.Mode, "default"))}
}

type command struct{ Name, Description, ArgumentHint string }

func commandChoices(commands []command) []protocol.Choice {
	choices := []protocol.Choice{}
	for _, c := range commands {
		if !strings.HasPrefix(c.Name, "_") {
			choices = append(choices, protocol.Choice{ID: c.Name, Label: c.ArgumentHint, Description: c.Description})
		}
	}
	return choices
}

func switched(r reply) (events []agent.Event) {
	if r.Subtype == "error" {
		return []agent.Event{agent.Switched{Refusal: cmp.Or(r.Error, "no reason given")}}
	}
	var now struct{ Model, Mode string }
	r.read(&now)
	if now.Model != "" {
		events = append(events, agent.Model{Name: now.Model})
	}
	if now.Mode != "" {
		events = append(events, modeEvent(now.Mode))
	}
	return append(events, agent.Switched{})
}
