// Package acp adapts version 1 of the Agent Client Protocol to the agent seam,
// for Qwen Code, Gemini CLI, opencode and any other program that speaks it.
package acp

import (
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
)

// The ids of rcd's calls, of which no two of a kind are open at once.
const (
	initializeID = "initialize"
	openID       = "open"
	askingID     = "asking-mode"
	firstModelID = "first-model"
	promptID     = "prompt"
	modelID      = "model"
	modeID       = "mode"
	titleID      = "title"
)

type object = rpc.Object

type adapter struct {
	agent.Rigid
	args []string

	// Kept is the conversation to resume. A session is not one before its first prompt.
	Kept string `json:"kept,omitempty"`
	// Missed is set when the last start could not resume it, and Forsaken when the next is not to try.
	Missed   bool `json:"missed,omitempty"`
	Forsaken bool `json:"forsaken,omitempty"`
	// Spent is the conversation's running cost, if that is known.
	Spent *float64 `json:"spent,omitempty"`
	// Unsaid holds the reasons for denials that the model has yet to hear.
	Unsaid string `json:"unsaid,omitempty"`
	run
}

// run is the state that ends with the process.
type run struct {
	Dir     string `json:"dir,omitempty"`
	Program string `json:"program,omitempty"`
	Session string `json:"session,omitempty"`
	// Resuming is set until the agent has answered the call that opens an old session.
	Resuming bool `json:"resuming,omitempty"`
	// Importing is set while a replay is shown. Any other is discarded until Prompted.
	Importing bool `json:"importing,omitempty"`
	Prompted  bool `json:"prompted,omitempty"`
	// Model and Mode are the ones last asked for.
	Model string `json:"model,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// ModelOption and ModeOption are the agent's configuration options for those, if it has any.
	ModelOption string `json:"model_option,omitempty"`
	ModeOption  string `json:"mode_option,omitempty"`
	// Tools is for opening the session.
	Tools *agent.Tools `json:"tools,omitempty"`
	// Rules holds a digest of each command that a person has allowed for good.
	Rules []string        `json:"rules,omitempty"`
	Calls map[string]call `json:"calls,omitempty"`
	// Unanswered holds the ids of the requests that wait for a verdict.
	Unanswered []string `json:"unanswered,omitempty"`
	// Early holds opencode's requests that have overtaken the input of their calls.
	Early []earlyRequest `json:"early,omitempty"`
	// Speech is a message that is reported only once it is whole.
	Speech speech `json:"speech,omitzero"`
	Turn   turn   `json:"turn,omitzero"`
}

func (a *adapter) dialect() *dialect { return dialectOf(a.Program) }

func (a *adapter) Conversation() string { return a.Kept }

func (a *adapter) Read(line []byte) (agent.Step, error) {
	m, err := rpc.Parse(line)
	switch {
	case err != nil:
		return agent.Step{}, err
	case m.IsRequest() && m.Method == "session/request_permission":
		return a.permission(m, true), nil
	case m.IsRequest():
		// Qwen Code polls for queued prompts, and opencode tells of a file that it writes anyway.
		return rpc.Refuse(m, slices.Contains([]string{"craft/drainMidTurnQueue", "fs/write_text_file"}, m.Method)), nil
	case m.Method == "":
		return a.reply(m)
	case m.Method == "session/update":
		return a.update(m.Params)
	case m.Method == "qwen/notify/session/mode-update":
		return rpc.Handle(m.Params, a.modeUpdate)
	case m.Method == "qwen/notify/session/model-update":
		return rpc.Handle(m.Params, modelUpdate)
	case m.Method == "$/cancel_request":
		return rpc.Handle(m.Params, a.withdrawal)
	case strings.HasPrefix(m.Method, "_"), strings.HasPrefix(m.Method, "qwen/"): // extensions
		return agent.Step{}, nil
	}
	return agent.Step{}, rpc.ErrUnknown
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
	}
	return agent.Step{}, rpc.ErrUnknown
}

func (a *adapter) Awaiting() bool { return a.Resuming || len(a.Early) > 0 }

func (a *adapter) GiveUp() agent.Step {
	if a.Resuming {
		a.Resuming = false
		return a.miss(errUnanswered)
	}
	return a.refuseEarly()
}

func (a *adapter) call(id, method string, params object) agent.Step {
	params["sessionId"] = a.Session
	return rpc.Call(id, method, params)
}
