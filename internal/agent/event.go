package agent

import (
	"encoding/json"

	"rcd/internal/protocol"
)

// An Event is something that an agent did. Bodies in events are whole; the
// supervisor cuts them and decides what leaves the daemon.
type Event interface{ event() }

// Ready says that the agent takes prompts.
type Ready struct{}

// Model names the model in use.
type Model struct{ Name string }

// TurnBegan says that the agent is in a turn. It matters for those that the
// agent begins by itself, and is harmless otherwise.
type TurnBegan struct{}

// Text adds to the answer or thought in progress, or begins one.
type Text struct {
	Thinking bool
	Delta    string
}

// TextEnd closes the answer or thought in progress, if there is one.
type TextEnd struct{}

// ToolCall says that the agent calls a tool.
type ToolCall struct {
	ID   string
	Name string
	// Activity is one line such as "Editing src/a.go".
	Activity string
	Detail   protocol.Detail
	// Files lists the paths that it means to write, if it is an edit.
	Files []string
	// Parent is the ID of the ToolCall whose sub-agent makes this one.
	Parent string
	// Revised says that this replaces the description of an open call with the same ID.
	Revised bool
	// Delegates marks a call whose sub-agent may go on after its ToolResult, or after the turn.
	Delegates bool
}

// ToolResult ends a ToolCall.
type ToolResult struct {
	ID     string
	Failed bool
	Output string
	// Images are those that the tool returned, in base64.
	Images []string
}

// Request asks a person whether a tool call may run, for answers, or to approve a plan.
type Request struct {
	// ID is the agent's, and unique among its open requests.
	ID string
	// Call is the ID of the ToolCall, if known.
	Call string
	Tool string
	// Summary is one line such as "Edit src/a.go".
	Summary string
	// Dir is the folder that the call would run in. Empty means the session's own.
	Dir string
	// Warning is the reason that the agent's program, not its model, gives for asking.
	Warning string
	Input   json.RawMessage
	// Detail, if empty, is that of the Call. A request that shows nothing is denied.
	Detail   protocol.Detail
	Verdicts []protocol.Verdict
	// Kind is empty for a tool call.
	Kind      protocol.ApprovalKind
	Questions []protocol.Question
	// Rule goes with the verdict AllowAlways, which must save that and nothing else.
	Rule *protocol.Rule
	// Memo is a small value for the adapter's own use. It comes back in the Answer.
	Memo json.RawMessage
}

// Withdrawn says that the agent no longer waits for a Request.
type Withdrawn struct{ ID string }

// Notice is a plain message, such as that the agent is retrying.
type Notice struct {
	Level protocol.Level
	Text  string
}

// Refused says that the adapter has answered a request of the agent's with an error.
type Refused struct {
	What string
	// Routine marks a refusal that the agent is known to cope with. It is counted, but not shown.
	Routine bool
}

// NotForked says that the agent could not copy the conversation of Launch.Fork.
type NotForked struct{}

// Failed says that the agent cannot go on, so that its run is ended.
type Failed struct{ Message string }

// TurnEnd closes a turn.
type TurnEnd struct {
	Outcome protocol.Outcome
	// Message says why the turn failed, and what to do.
	Message string
	// Usage is for this turn alone.
	Usage *protocol.Usage
}

func (Ready) event()      {}
func (Model) event()      {}
func (TurnBegan) event()  {}
func (Text) event()       {}
func (TextEnd) event()    {}
func (ToolCall) event()   {}
func (ToolResult) event() {}
func (Request) event()    {}
func (Withdrawn) event()  {}
func (Notice) event()     {}
func (Refused) event()    {}
func (Failed) event()     {}
func (NotForked) event()  {}
func (TurnEnd) event()    {}
