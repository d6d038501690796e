package session

import (
	"encoding/json"
	"slices"
	"time"

	"rcd/internal/agent"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle"
)

// A Run is the life of one agent process. Its times are awake time: the time since the boot that Boot names, without
// what the machine spent asleep.
type Run struct {
	Boot string `json:"boot"`
	// Cursor is how far the agent's output has been read.
	Cursor sessionhandle.Cursor `json:"cursor"`
	// LastInput numbers the last input given to the agent, and Settled the last that is known to be delivered.
	LastInput uint64 `json:"last_input"`
	Settled   uint64 `json:"settled"`
	// Keys holds a fingerprint of each value of the key file that the agent has.
	Keys map[string]string `json:"keys,omitempty"`
	// ToolsToken opens the run's MCP server, if it has one.
	ToolsToken string `json:"tools_token,omitempty"`

	Ready    bool       `json:"ready,omitempty"`
	InTurn   bool       `json:"in_turn,omitempty"`
	Stopping StopReason `json:"stopping,omitempty"`
	// Unfit says why the agent cannot go on, with StopUnfit.
	Unfit string `json:"unfit,omitempty"`
	// Since is when the session's state last changed.
	Since    time.Duration `json:"since"`
	Activity string        `json:"activity,omitempty"`
	// Text is the item of the answer or thought in progress.
	Text string `json:"text,omitempty"`
	// Held is the end of that text while it may be the start of a key's value.
	Held agent.Text `json:"held,omitzero"`
	// Answer is the start of the turn's latest answer.
	Answer string `json:"answer,omitempty"`
	// Tools maps the agent's ids of unfinished calls to their items.
	Tools     map[string]string `json:"tools,omitempty"`
	Approvals []OpenApproval    `json:"approvals,omitempty"`
	// Briefings holds the edits after which the agent waits for diagnostics.
	Briefings []agent.Edited `json:"briefings,omitempty"`
	// Strayed is when the agent entered the forbidden mode that it is in, and Strays counts such entries.
	Strayed time.Duration `json:"strayed,omitempty"`
	Strays  int           `json:"strays,omitempty"`
	// Awaiting is when the adapter began to wait for a line, if it does.
	Awaiting time.Duration `json:"awaiting,omitempty"`
	// Unreadable counts the lines in a row that the adapter could not read.
	Unreadable int `json:"unreadable,omitempty"`
	// Printed holds the last lines before Ready that were no messages, such as a wrapper's banner.
	Printed []string `json:"printed,omitempty"`
	// StderrDropped is the holder's count of dropped lines, as far as it has been added to the daemon's counter.
	StderrDropped uint64 `json:"stderr_dropped,omitempty"`

	// Asking is the mode in which the agent got ready.
	Asking agent.Mode `json:"asking,omitzero"`
	// Switches holds changes of model or mode. The agent has been sent the first.
	Switches []Switch `json:"switches,omitempty"`
	Aside    *Aside   `json:"aside,omitempty"`
	// Unworked is the turn's prompt, until the agent calls a tool.
	Unworked string `json:"unworked,omitempty"`
	// Interrupted is set once the agent has been asked to end the turn.
	Interrupted bool `json:"interrupted,omitempty"`
	// Parking is the summary of the unanswered request for which the turn is being interrupted.
	Parking string `json:"parking,omitempty"`
	// Rushed is the prompt for which the turn is being interrupted.
	Rushed string `json:"rushed,omitempty"`
	// Context is what the agent has reported in this turn.
	Context *protocol.ContextUse `json:"context,omitempty"`
	// Tasks is the item of this turn's task list.
	Tasks     string     `json:"tasks,omitempty"`
	Delegates []delegate `json:"delegates,omitempty"`
	// Pending is as in agent.Pending.
	Pending string `json:"pending,omitempty"`
	// Nested maps the agent's ids of sub-agents' unfinished calls to those of their parents.
	Nested map[string]string `json:"nested,omitempty"`

	// Desk is set if the agent is its own terminal program.
	Desk *DeskRun `json:"desk,omitempty"`
}

// An OpenApproval is a request that has no verdict yet, with what it takes to answer the agent.
type OpenApproval struct {
	Approval protocol.Approval `json:"approval"`
	// Request and Call are the agent's ids.
	Request string          `json:"request"`
	Call    string          `json:"call,omitempty"`
	Memo    json.RawMessage `json:"memo,omitempty"`
	// Deadline is zero for a question or a plan, which waits until it is answered, and during typing at the desk.
	Deadline time.Duration `json:"deadline"`
}

func (o OpenApproval) expires() bool { return o.Deadline != 0 }

func (o OpenApproval) overdue(awake time.Duration) bool { return o.expires() && o.Deadline <= awake }

// FindApproval returns the index of an open approval, or -1.
func (r *Record) FindApproval(id string) int {
	if r.Run == nil {
		return -1
	}
	return slices.IndexFunc(r.Run.Approvals, func(open OpenApproval) bool { return open.Approval.ID == id })
}
