package session

import (
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// A CheckCause is why a check is due. The journal stores these values.
type CheckCause string

// The causes.
const (
	// CheckAfterTurn runs only if the files have changed, and its failure may go back to the agent.
	CheckAfterTurn CheckCause = "turn"
	// CheckOnDemand always runs, and only reports.
	CheckOnDemand CheckCause = "demand"
)

// A CheckRecord is what a session remembers of its workspace's check.
type CheckRecord struct {
	// Due is set from when a check is called for until it has a result. It outlasts the daemon, so the next one takes
	// up a check that was cut short.
	Due CheckCause `json:"due,omitempty"`
	// Round rises whenever a check becomes due, so that the result of an earlier one cannot pass for its own.
	Round int `json:"round,omitempty"`
	// Running is the check whose command has been started. Cuts counts the daemons that died during this round's.
	Running *protocol.Check `json:"running,omitempty"`
	Cuts    int             `json:"cuts,omitempty"`
	// Asked is the cause that waits while the Result asks for consent.
	Asked CheckCause `json:"asked,omitempty"`
	// Retries counts the failures in a row that have gone back to the agent.
	Retries int `json:"retries,omitempty"`

	Result *protocol.Check `json:"result,omitempty"`
	// Before and After name the state of the files as the Result's command found and left them. They are empty if the
	// files could not be read. The Result's Stale is as of number Compared of the record's Edits. With no Result,
	// Before is the state in which a turn left files that needed no check, and After their state as of Compared.
	Before   string `json:"before,omitempty"`
	After    string `json:"after,omitempty"`
	Compared int    `json:"compared,omitempty"`

	// Merge says what the session's merge is waiting for. It counts only while that job runs.
	Merge string `json:"merge,omitempty"`
}

// Judged reports whether the last check passed or failed.
func (k CheckRecord) Judged() bool {
	return k.Result != nil && (k.Result.State == protocol.CheckPassed || k.Result.State == protocol.CheckFailed)
}

// Comparable reports whether there is a state to hold the files against.
func (k CheckRecord) Comparable() bool { return k.Judged() || k.Result == nil && k.Before != "" }

// Checking reports whether a check is due, and the agent has finished with the files.
func (r *Record) Checking() bool {
	if r.Check.Due == "" || !r.Listed() || r.NextPrompt() >= 0 {
		return false
	}
	return r.agentRests()
}

func (r *Record) agentRests() bool {
	if r.Run == nil {
		return true
	}
	_, delegating := r.Run.workingDelegate()
	return !r.Run.InTurn && !delegating && len(r.Run.Approvals) == 0
}

// showCheck adds the check to a view. The session counts as working until that has ended, so that nobody who waits
// for it, and no notification, takes the end of the turn for the end of the work.
func (r *Record) showCheck(view *protocol.Session) {
	k := r.Check
	comparing := k.Comparable() && k.Compared != r.Edits && r.Tallied != r.Edits && r.Listed() && !r.InTurn()
	switch {
	case k.Result != nil:
		view.Check = new(*k.Result)
		view.Check.Stale = k.Judged() && (k.Result.Stale || r.InTurn() || k.Compared != r.Edits)
		view.Check.Comparing = comparing && k.Before == k.After
	case k.Due == "" && !r.InTurn() && (comparing || k.Before != k.After):
		view.Check = &protocol.Check{
			State: protocol.CheckUnknown, Stale: true, Comparing: comparing,
			Text: "The files have changed, and it has not run",
		}
	}
	if r.Job == JobMerge && k.Merge != "" && !r.InTurn() {
		view.Activity = k.Merge
	}
	if !r.Checking() {
		return
	}
	view.State, view.Activity = protocol.Working, "Waiting for its check"
	if k.Running != nil {
		view.Check, view.Activity = k.Running, "Checking: "+plain.Short(k.Running.Command, MaxSummary)
	}
}

// Checks records the runs of the workspace's check.
type Checks struct {
	*Record
	*writes
}

// Checks returns the part of a change that is about the check.
func (c *Change) Checks() Checks { return Checks{c.Record, &c.writes} }

// afterTurn makes a check due in the very change that ends a turn which went well.
func (k Checks) afterTurn(outcome protocol.Outcome) {
	switch {
	case k.HasCheck == nil || !k.HasCheck(k.Record):
		k.Check = CheckRecord{Round: k.Check.Round}
	case outcome == protocol.TurnDone:
		k.CallFor(CheckAfterTurn)
	default:
		k.Dismiss()
	}
}

// CallFor makes a check due. One that is running no longer counts.
func (k Checks) CallFor(cause CheckCause) {
	k.Check.Due, k.Check.Running, k.Check.Cuts = cause, nil, 0
	k.Check.Round++
}

// Dismiss ends the wait for a check, and with it the retries. The last result stays.
func (k Checks) Dismiss() {
	k.Check.Due, k.Check.Running, k.Check.Retries = "", nil, 0
}

// callOff is Dismiss for a person who stops the work. Files that were about to be checked must not pass for checked.
func (k Checks) callOff() {
	if !k.Checking() {
		k.Dismiss()
		return
	}
	result := protocol.Check{State: protocol.CheckUnknown, Text: "It was stopped"}
	if running := k.Check.Running; running != nil {
		result.Command, result.Item = running.Command, running.Item
	}
	k.Conclude(result, "", "")
}

// Start notes that the command of the check that is due is about to run, as an item of the transcript.
func (k Checks) Start(command, item string) {
	k.Check.Running = &protocol.Check{
		State: protocol.CheckRunning, Command: command, At: k.Now, Item: item, Retries: k.Check.Retries,
	}
}

// Conclude records how the check that was due has ended. before and after are as in CheckRecord.
func (k Checks) Conclude(result protocol.Check, before, after string) {
	result.At, result.Retries, result.Stale = k.Now, k.Check.Retries, before != after
	k.Check.Result, k.Check.Asked = &result, k.Check.Due
	k.Check.Before, k.Check.After, k.Check.Compared = before, after, k.Edits
	k.Dismiss()
}

// Spare ends the wait for a check, since the files are in a state that needs none as of that number of Edits.
func (k Checks) Spare(state string, edits int) {
	if k.Check.Result == nil {
		k.Check.Before, k.Check.After, k.Check.Compared = state, state, edits
	}
	k.Compare(state, edits)
	k.Dismiss()
}

// Compare holds the result against the state that the files were in at that number of Edits.
func (k Checks) Compare(state string, edits int) {
	switch {
	case !k.Check.Comparable() || edits < k.Check.Compared:
	case k.Check.Result == nil:
		k.Check.After, k.Check.Compared = state, edits
	default:
		unseen := state == "" && edits > k.Check.Compared
		k.Check.Result.Stale, k.Check.Compared = unseen || state != k.Check.Before || k.staysStale(), edits
	}
}

// staysStale reports whether no later look can vouch for the result: its files could not be read, or changed under it.
func (k Checks) staysStale() bool {
	return k.Check.Before != k.Check.After || k.Check.Before == "" && k.Check.Result.Stale
}
