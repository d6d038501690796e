package session

import (
	"encoding/json"
	"slices"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/journal"
	"rcd/internal/pointer"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/worktree"
)

// A Record is all that the journal keeps of a session besides its transcript. Its JSON is a stored format: see
// Decode before you change a field. A committed record is never changed, so it may be read without a lock.
type Record struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Slug    string `json:"slug"`
	Title   string `json:"title"`
	// Untitled is set until a person or the first prompt gives a title.
	Untitled bool `json:"untitled,omitempty"`
	// Provisional marks a session that no client has been told of. A crash undoes it.
	Provisional bool `json:"provisional,omitempty"`
	// Prepared marks a provisional session that was begun before anybody had asked to start it.
	Prepared  bool           `json:"prepared,omitempty"`
	Workspace string         `json:"workspace"`
	Mode      protocol.Mode  `json:"mode"`
	Dir       string         `json:"dir"`
	Branch    string         `json:"branch,omitempty"`
	Tree      *worktree.Tree `json:"tree,omitempty"`
	Created   time.Time      `json:"created"`
	// Confinement is set for a confined session, which an rcd that could not confine it therefore sets aside.
	Confinement *Confinement `json:"confined,omitempty"`
	filesRecord
	addOnRecord
	controlRecord
	originRecord

	Agent    string `json:"agent"`
	Protocol string `json:"protocol"`
	// Model is the one asked for, and ModelInUse the one that the agent reports.
	Model      string `json:"model,omitempty"`
	ModelInUse string `json:"model_in_use,omitempty"`
	// Adapter is the whole state of the agent's adapter.
	Adapter      json.RawMessage `json:"adapter,omitempty"`
	Conversation string          `json:"conversation,omitempty"`

	State      protocol.State      `json:"state"`
	Since      time.Time           `json:"since"`
	Activities []protocol.Activity `json:"activities,omitempty"`
	Queue      []protocol.Prompt   `json:"queue,omitempty"`
	Failure    *protocol.Failure   `json:"failure,omitempty"`
	LastTurn   *protocol.LastTurn  `json:"last_turn,omitempty"`
	// Resend is the prompt that a retry of the last turn sends again, if that turn did no work.
	Resend string `json:"resend,omitempty"`
	// ParkedDelegate says whether the request at which the work was last parked was a sub-agent's.
	ParkedDelegate bool `json:"parked_delegate,omitempty"`
	// HistoryFrom is when history_days last deleted the transcript.
	HistoryFrom time.Time `json:"history_from,omitzero"`
	// Stderr holds the last lines that the last run wrote to its standard error.
	Stderr []string `json:"stderr,omitempty"`
	// Restart asks for a new run although no prompt waits.
	Restart bool `json:"restart,omitempty"`
	// Run is nil while no agent runs.
	Run *Run `json:"run,omitempty"`

	// encoded is the JSON that Seal made of this record, from which the next change makes its copy.
	encoded []byte
}

// controlRecord groups what the agent can do, what it is set to, and what it has used. All of it outlasts a run.
type controlRecord struct {
	// Lacks holds the driver's capabilities that the program turned out not to have.
	Lacks []protocol.Capability `json:"lacks,omitempty"`
	// Offer refers to a stored protocol.Offer, which is too large to write with every commit.
	Offer *protocol.Ref `json:"offer,omitempty"`
	// Permission is the mode in force, or the one that the next run goes back to.
	Permission agent.Mode `json:"permission,omitzero"`
	// Sandboxed is set if every run's commands go in the agent's own sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Retitle is set while no person has given the title. Topic holds the start of the first prompts.
	Retitle bool     `json:"retitle,omitempty"`
	Topic   []string `json:"topic,omitempty"`

	// Spent adds up the turns, and Side the calls outside any turn, such as those for titles.
	Spent   meter                `json:"spent,omitzero"`
	Side    meter                `json:"side,omitzero"`
	Context *protocol.ContextUse `json:"context,omitempty"`
	Limit   *protocol.Limit      `json:"limit,omitempty"`

	// Import is the conversation to continue, until a run has got ready with it.
	Import string `json:"import,omitempty"`
	// Unseen is the time after which the conversation went on outside rcd.
	Unseen *time.Time `json:"unseen,omitempty"`
	// Terminal is the agent's own terminal program, after the op session.handoff has left it to run outside rcd.
	Terminal *proctree.Process `json:"terminal,omitempty"`
}

// addOnRecord groups what the language servers, the editor and the browser remember of a session.
type addOnRecord struct {
	// Counts holds the diagnostics by language, and Checked is the number of Edits that it covers.
	Counts  map[string]protocol.DiagnosticCount `json:"diagnostics,omitempty"`
	Checked int                                 `json:"checked,omitempty"`
	// Untold says that the last check found something that the model has not heard.
	Untold bool `json:"untold,omitempty"`
	// Told names the body that lists what the model has heard, which is too large to write with every commit.
	Told string `json:"ledger,omitempty"`
	// Seen holds the pieces of the editor's context that were last sent or dropped.
	Seen []string `json:"editor_seen,omitempty"`
	// Origins are those that a person has let the session use in a browser.
	Origins []string `json:"origins,omitempty"`
}

// NextPrompt returns the index of the first prompt that is neither paused nor held, or -1.
func (r *Record) NextPrompt() int {
	return slices.IndexFunc(r.Queue, protocol.Prompt.Runnable)
}

// WantsRun reports whether an agent should be started once there is none.
func (r *Record) WantsRun() bool {
	return r.Setup != protocol.SetupFailed && (r.Restart || r.NextPrompt() >= 0)
}

// Live reports whether an agent runs and has not been told to stop.
func (r *Record) Live() bool { return r.Run != nil && r.Run.Stopping == "" }

// InTurn reports whether an agent is at work on a prompt.
func (r *Record) InTurn() bool { return r.Run != nil && r.Run.InTurn }

// BetweenTurns reports whether the agent would take a prompt now.
func (r *Record) BetweenTurns() bool {
	return r.Live() && r.Run.Ready && !r.Run.InTurn && len(r.Run.Switches) == 0 && r.Run.Desk.takesPrompt()
}

// DeriveState returns the state that follows from the rest of the record.
func (r *Record) DeriveState() protocol.State {
	switch {
	case r.WantsRun() && !r.Live(), r.Run != nil && !r.Run.Ready, r.Setup == protocol.SetupRunning:
		return protocol.Starting
	case r.Run == nil && r.Failure != nil:
		return protocol.Failed
	case r.Run == nil:
		return protocol.Stopped
	case len(r.Run.Approvals) > 0:
		return protocol.Waiting
	case r.Run.InTurn, r.NextPrompt() >= 0 && r.Run.Desk.takesPrompt(), r.Run.Desk != nil && r.Run.Desk.Offered != nil:
		return protocol.Working
	}
	return protocol.Idle
}

// Listed reports whether clients see the session.
func (r *Record) Listed() bool { return !r.Provisional && r.Trash == nil }

// Busy reports whether the daemon has something to do for the session unasked, now or at its next start.
func (r *Record) Busy() bool {
	worksOnFiles := r.Job != "" || r.Script != "" || r.Setup == protocol.SetupRunning || len(r.Execs) > 0
	limitWillReset := r.Limit != nil && !r.Limit.Resets.IsZero()
	uncounted := r.Listed() && r.Tallied != r.Edits
	unjudged := r.Listed() && r.Scheduled != nil && r.Scheduled.Outcome == protocol.RunWorking
	unfinished := uncounted || unjudged || r.Checking() || r.WatchesPull() || r.Publishing()
	return r.Provisional || r.Run != nil || r.WantsRun() || worksOnFiles || limitWillReset || unfinished
}

// Resting reports whether the session does nothing, and has nothing waiting to be done.
func (r *Record) Resting() bool {
	quiet := r.State == protocol.Idle || r.Run == nil && r.State != protocol.Starting
	return quiet && len(r.Queue) == 0 && r.Job == "" && len(r.Execs) == 0 && !r.Checking()
}

// Has reports whether the session is the one that continues an agent's conversation.
func (r *Record) Has(conversation string) bool {
	return r.Conversation == conversation || r.Import == conversation
}

// Keeps reports whether the session's agent has open the conversation that another session knows by this id.
func (r *Record) Keeps(conversation string, from *Record) bool {
	if r.ID == from.ID || r.Run == nil || conversation == "" || !r.Has(conversation) {
		return false
	}
	if slices.Contains(registry.Capabilities(r.Protocol), protocol.CanHandOff) {
		return r.Protocol == from.Protocol
	}
	// Only at the desk can two sessions come to have one conversation, and an added agent may give all of them the
	// same id. So this is of interest only to a fork that has none yet.
	return r.Agent == from.Agent && from.Conversation == ""
}

// Driver returns the driver of the session's agent.
func (r *Record) Driver() agent.Driver { return registry.Driver(r.Protocol) }

func (r *Record) capabilities() []protocol.Capability {
	if r.AtDesk() != nil {
		return r.deskCapabilities()
	}
	lacking := func(c protocol.Capability) bool {
		leavesSandbox := c == protocol.CanHandOff && (r.Sandboxed || r.Confined())
		return leavesSandbox || slices.Contains(r.Lacks, c)
	}
	return slices.DeleteFunc(slices.Clone(registry.Capabilities(r.Protocol)), lacking)
}

// Can reports whether the session's agent has a capability.
func (r *Record) Can(capability protocol.Capability) bool {
	return slices.Contains(r.capabilities(), capability)
}

// Entry is what the journal finds a record by. It does not change while an agent works.
func (r *Record) Entry() journal.Entry {
	e := journal.Entry{
		Slug: r.Slug, Busy: r.Busy(), Ports: int(r.Ports), Worktree: r.OwnWorktree(),
		Conversation: r.Conversation, Import: r.Import,
	}
	if !e.Busy {
		e.Rested = r.Since.UTC()
		e.Expirable = r.HistoryMayExpire()
	}
	if r.Trash != nil {
		e.Removed = r.Trash.Removed.UTC()
	}
	if r.Trash != nil && r.Trash.Purging {
		e.Removed = e.Removed.Add(-TrashLife) // so that the next expiry finishes the purge
	}
	return e
}

// PointerEntry is zero for a session that the pointer does not list.
func (r *Record) PointerEntry() pointer.Session {
	if r.Run == nil && !r.Restart || !r.Listed() {
		return pointer.Session{}
	}
	return pointer.Session{ID: r.ID, Conversation: r.Conversation, Dir: r.Dir}
}
