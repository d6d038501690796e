// Package acp adapts version 1 of the Agent Client Protocol to the agent seam,
// for Qwen Code, Gemini CLI, opencode and any other program that speaks it.
package acp

import (
	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
)

// The ids of rcd's JSON-RPC calls. A fixed id for each kind is enough, since two of a kind are never open at once.
const (
	initializeID = "initialize"
	openID       = "open"
	askingID     = "asking-mode"
	firstModelID = "first-model"
	promptID     = "prompt"
	modelID      = "model"
	modeID       = "mode"
	titleID      = "title"
	sightID      = "sight"
	clearID      = "clear"
	clearModelID = "clear-model"
	clearModeID  = "clear-mode"
	closeID      = "close"
)

type object = rpc.Object

type adapter struct {
	agent.Rigid
	args []string

	// Kept is the id of the conversation to resume. It is set at the first prompt, since an agent has nothing to resume
	// before that.
	Kept string `json:"kept,omitempty"`
	// Missed is set when the last start could not resume Kept. Forsaken is set after a second failure, so that the next
	// start begins a new conversation.
	Missed   bool `json:"missed,omitempty"`
	Forsaken bool `json:"forsaken,omitempty"`
	// Spent is the conversation's running cost, if that is known.
	Spent *float64 `json:"spent,omitempty"`
	// Unsaid holds the reasons for denials, which an ACP verdict cannot carry. They go with the next prompt.
	Unsaid string `json:"unsaid,omitempty"`
	run
}

// run is the part of the adapter's state that describes one process of the agent. Start resets it.
type run struct {
	// AutoListed says that config.toml allows the mode auto.
	AutoListed bool `json:"auto_listed,omitempty"`

	Dir     string `json:"dir,omitempty"`
	Program string `json:"program,omitempty"`
	Session string `json:"session,omitempty"`
	// Resuming is set until the agent has answered the call that opens an old session.
	Resuming bool `json:"resuming,omitempty"`
	// Importing is set while the agent replays an imported conversation, which goes into the transcript. Any other
	// replay is discarded until Prompted, which the run's first prompt sets.
	Importing bool `json:"importing,omitempty"`
	Prompted  bool `json:"prompted,omitempty"`
	// Model and Mode are the ones last asked for.
	Model string `json:"model,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// InForce is the model and mode that the agent last reported.
	InForce inForce `json:"in_force,omitzero"`
	// ModelIDs maps the names under which Qwen Code's models are shown to its own ids.
	ModelIDs map[string]string `json:"model_ids,omitempty"`
	// Sighted says whether a model takes images, for those of which the agent has said so or the opposite.
	Sighted map[string]bool `json:"sighted,omitempty"`
	// ModelOption and ModeOption are the agent's configuration options for those, if it has any.
	ModelOption string `json:"model_option,omitempty"`
	ModeOption  string `json:"mode_option,omitempty"`
	// Tools is rcd's MCP server, which each call that opens a session names.
	Tools *agent.Tools `json:"tools,omitempty"`
	// Rules holds a digest of each command that a person chose to always allow during this run.
	Rules []string        `json:"rules,omitempty"`
	Calls map[string]call `json:"calls,omitempty"`
	// Unanswered holds the ids of the requests that wait for a verdict.
	Unanswered []string `json:"unanswered,omitempty"`
	// Eliciting holds the ids of the elicitations that wait for an answer.
	Eliciting []string `json:"eliciting,omitempty"`
	// Early holds the permission requests that opencode sent before the input of their tool calls.
	Early []earlyRequest `json:"early,omitempty"`
	// Speech collects the pieces of a sub-agent's message or an imported prompt, which is reported only when whole.
	Speech speech `json:"speech,omitzero"`
	Turn   turn   `json:"turn,omitzero"`
	// Unprompted is set while Qwen Code says that it works by itself, which can overlap a prompt's turn.
	Unprompted bool `json:"unprompted,omitempty"`
	// Loose is set while text that came outside any turn is open.
	Loose bool `json:"loose,omitempty"`
}

func (a *adapter) dialect() *dialect { return dialectOf(a.Program) }

func (a *adapter) Conversation() string { return a.Kept }

// Continue implements agent.Continuer. What the conversation has cost at the desk is not known.
func (a *adapter) Continue(conversation string) {
	a.Kept, a.Missed, a.Forsaken, a.Spent = conversation, false, false, nil
}

func (a *adapter) Read(line []byte) (agent.Step, error) {
	m, err := rpc.Parse(line)
	switch {
	case err != nil:
		return agent.Step{}, err
	case m.IsRequest():
		return a.request(m), nil
	case m.Method == "":
		return a.reply(m)
	}
	return a.notification(m)
}

func (a *adapter) reply(m rpc.Message) (agent.Step, error) {
	switch m.Answers() {
	case initializeID:
		return a.open(m), nil
	case openID:
		return a.opened(m), nil
	case askingID:
		return a.enteredAskingMode(m), nil
	case firstModelID:
		return a.tookFirstModel(m), nil
	case promptID:
		return a.endTurn(m), nil
	case modelID:
		return a.switchedModel(m), nil
	case modeID:
		return a.switchedMode(m), nil
	case titleID:
		return a.listedTitle(m), nil
	case sightID:
		return a.learnedSight(m), nil
	case clearID:
		return a.beganCleared(m), nil
	case clearModelID:
		return a.restoredModel(m), nil
	case clearModeID:
		return a.restoredMode(m), nil
	case closeID: // a conversation that stays open only costs memory
		return agent.Step{}, nil
	}
	return agent.Step{}, rpc.ErrUnknown
}

func (a *adapter) Awaiting() bool {
	return a.Resuming || len(a.Early) > 0 || a.Loose || a.Turn.Own && a.Turn.Interrupted
}

func (a *adapter) GiveUp() agent.Step {
	if a.Resuming {
		a.Resuming = false
		return a.miss(errUnanswered)
	}
	step := a.refuseEarly().Then(a.endLoose())
	if a.Turn.Interrupted {
		step = step.Then(a.endOwnTurn("cancelled"))
	}
	return step
}

func (a *adapter) call(id, method string, params object) agent.Step {
	params["sessionId"] = a.Session
	return rpc.Call(id, method, params)
}
