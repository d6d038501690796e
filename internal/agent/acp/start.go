package acp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/base/pattern"
	"rcd/internal/base/version"
	"rcd/internal/protocol"
)

const (
	protocolVersion = 1
	authRequired    = -32000
)

// hello returns the parameters of the handshake. It offers the agent neither file access nor terminals, so that the
// agent uses its own, inside its own sandbox.
func hello() object {
	return object{
		"protocolVersion": protocolVersion,
		"clientInfo":      object{"name": "rcd", "version": version.Version},
		"clientCapabilities": object{
			"fs": object{"readTextFile": false, "writeTextFile": false}, "terminal": false,
			"elicitation": object{"form": object{}, "url": object{}}, "session": object{"notices": object{}},
		},
	}
}

type greeting struct {
	ProtocolVersion   int
	AgentInfo         struct{ Name, Version string }
	AgentCapabilities struct {
		LoadSession         bool
		MCPCapabilities     struct{ HTTP bool }
		PromptCapabilities  struct{ Image bool }
		SessionCapabilities struct{ List, Resume *struct{} }
	}
}

func (g *greeting) check() error {
	if g.ProtocolVersion != protocolVersion {
		return fmt.Errorf("it speaks version %d of ACP, and rcd speaks version %d", g.ProtocolVersion, protocolVersion)
	}
	return nil
}

func (a *adapter) Start(launch agent.Launch) ([]string, agent.Step) {
	a.run = run{Tools: launch.Tools, Dir: launch.Dir, Model: launch.Model}
	isAuto := func(id string) bool { return strings.EqualFold(id, "auto") }
	a.AutoListed = slices.ContainsFunc(launch.AllowedModes, isAuto)
	if a.Kept == "" && launch.Import != "" {
		a.Session, a.Importing = launch.Import, true
	} else {
		a.Session = a.Kept
	}
	return a.args, rpc.Call(initializeID, "initialize", hello())
}

// open handles the reply to the handshake, by resuming the old session or beginning a new one.
func (a *adapter) open(m rpc.Message) (step agent.Step) {
	var g greeting
	err := m.Into(&g)
	if err == nil {
		err = g.check()
	}
	if err != nil {
		return a.fail("The agent refused the handshake", err, checkCommand)
	}
	if dialectOf(g.AgentInfo.Name) != generic {
		a.Program = g.AgentInfo.Name
	}
	can := g.AgentCapabilities
	if !can.PromptCapabilities.Image {
		step = agent.Report(agent.Lacks{Capability: protocol.CanSeeImages})
	}
	step = step.Then(a.checkTools(g))
	a.Resuming = a.Session != ""
	switch {
	case !a.Resuming:
	case a.Forsaken:
		return step.Then(a.beginAfresh(errUnanswered.Error()))
	case can.SessionCapabilities.Resume != nil && !a.Importing:
		return step.Then(a.call(openID, "session/resume", a.place()))
	case can.LoadSession:
		return step.Then(a.call(openID, "session/load", a.place()))
	default:
		return step.Then(a.beginAfresh("it has no way to"))
	}
	return step.Then(a.begin())
}

func (a *adapter) place() object {
	place := object{"cwd": a.Dir, "mcpServers": a.mcpServers()}
	if a.dialect() == claudeAdapter {
		place["_meta"] = object{"claudeCode": object{"options": object{"settings": a.claudeSettings()}}}
	}
	return place
}

// claudeSettings keeps Claude Code's classifier from answering in a person's place, as it would in plan mode and for a
// sub-agent whose definition names the mode auto.
func (a *adapter) claudeSettings() object {
	settings := object{"useAutoModeDuringPlan": false}
	if !a.AutoListed {
		settings["disableAutoMode"] = "disable"
	}
	return settings
}

func (a *adapter) begin() agent.Step {
	a.Kept, a.Missed, a.Forsaken, a.Spent = "", false, false, new(0.0)
	a.Session, a.Importing, a.Resuming = "", false, false
	return rpc.Call(openID, "session/new", a.place())
}

func (a *adapter) beginAfresh(why string) agent.Step {
	text := "The agent did not resume its conversation (" + why + "). " +
		"This is a new one in the same folder, which knows nothing of what came before."
	return agent.Report(agent.Notice{Level: protocol.LevelWarning, Text: text}).Then(a.begin())
}

func (a *adapter) opened(m rpc.Message) agent.Step {
	var result struct {
		SessionID string
		settings
	}
	a.Resuming = false
	switch err := m.Into(&result); {
	case err == nil:
	case a.Session == "" || loggedOut(err):
		return a.fail("The agent could not begin a session", err, "Run it in a terminal to see what it needs.")
	case a.Missed:
		return a.beginAfresh(err.Error())
	default:
		return a.miss(err)
	}
	a.Kept, a.Missed = a.Session, false
	a.Session = cmp.Or(a.Session, result.SessionID)
	if a.Session == "" {
		return a.fail("The agent could not begin a session", errNoID, checkCommand)
	}
	step := a.flushSpeech()
	a.Importing = false
	return step.Then(a.settle(result.settings))
}

// miss fails a start that could not resume its conversation. Agents report a lost conversation and a passing fault
// alike, so the conversation is given up only at the second failure.
func (a *adapter) miss(cause error) agent.Step {
	remedy := "The next prompt tries once more, and otherwise begins a new one."
	a.Forsaken, a.Missed = a.Missed, true
	if a.Forsaken {
		remedy = "The next prompt begins a new one."
	}
	return a.fail("The agent could not resume its conversation", cause, remedy)
}

var errNoID = errors.New("it gave no id")

// errUnanswered counts as a failed resume, since some agents never answer for a conversation that they have lost.
var errUnanswered = errors.New("it did not answer")

// settle reports what the agent offers, and puts it in its asking mode.
func (a *adapter) settle(s settings) agent.Step {
	models := s.menu("model", "")
	modes := s.menu("mode", "")
	a.ModelOption, a.ModeOption = models.option, modes.option
	step := a.offer(models, modes)
	if len(models.choices) == 0 {
		step.Events = append(step.Events, agent.Lacks{Capability: protocol.CanSetModel})
	}
	if len(modes.choices) == 0 {
		step.Events = append(step.Events, agent.Lacks{Capability: protocol.CanSetMode})
	}
	a.Model = models.resolve(cmp.Or(a.ModelIDs[a.Model], a.Model))
	if a.Model == models.current {
		a.Model = ""
	}

	d := a.dialect()
	asking := slices.IndexFunc(d.asking, modes.has)
	a.Mode = modes.current
	if asking < 0 || d.keepsMode || slices.Contains(d.asking, modes.current) {
		return step.Then(a.chooseFirstModel())
	}
	return step.Then(a.setMode(askingID, d.asking[asking]))
}

func (a *adapter) enteredAskingMode(m rpc.Message) agent.Step {
	if m.Error != nil {
		return a.fail("The agent would not enter its asking mode, "+a.Mode, m.Error, "Check its settings.")
	}
	_, mode := a.outcome(m)
	a.Mode = cmp.Or(mode, a.Mode)
	return a.chooseFirstModel()
}

func (a *adapter) chooseFirstModel() (step agent.Step) {
	if a.Mode != "" {
		step = a.modeUpdate(currentMode{a.Mode})
	}
	if a.Model == "" {
		return step.Then(a.getReady())
	}
	return step.Then(a.setModel(firstModelID, a.Model))
}

func (a *adapter) tookFirstModel(m rpc.Message) agent.Step {
	if m.Error == nil {
		return a.modelInForce(m).Then(a.getReady())
	}
	usual := cmp.Or(a.modelName(a.InForce.Model), "its default")
	remedy := "Choose another, or resume the session to go on with " + usual + "."
	failure := a.fail("The agent refused the model "+a.modelName(a.Model), m.Error, remedy)
	if loggedOut(m.Error) {
		return failure
	}
	return agent.Report(agent.ModelRefused{}).Then(failure)
}

func (a *adapter) getReady() agent.Step {
	if a.dialect() == qwen {
		return askSight()
	}
	return agent.Report(agent.Ready{})
}

const checkCommand = "Its command may be wrong." + protocol.SeeDoctor

func (a *adapter) fail(what string, cause error, remedy string) agent.Step {
	return agent.Report(agent.Failed{Message: a.explain(what, cause, remedy)})
}

func (a *adapter) explain(what string, cause error, remedy string) string {
	if loggedOut(cause) {
		return fmt.Sprintf("The agent is logged out, or its key was refused (%v).%s%s.",
			cause, agent.ToLogIn, a.dialect().login)
	}
	return fmt.Sprintf("%s (%v). %s", what, cause, remedy)
}

// Most agents pass on their model's HTTP status only in the text of an error.
var (
	unauthorized = pattern.Lazy(`(?i)\b401\b|unauthorized`)
	rateLimited  = pattern.Lazy(
		`(?i)\b429\b|rate.limit|too many requests|quota.(exceeded|exhausted)|insufficient_quota`)
)

func loggedOut(err error) bool {
	refusal, ok := errors.AsType[*rpc.Error](err)
	if !ok {
		return false
	}
	return refusal.Code == authRequired || refusal.Code == http.StatusUnauthorized ||
		unauthorized().MatchString(refusal.Error())
}
