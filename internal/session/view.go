package session

import (
	"cmp"
	"slices"
	"time"

	"rcd/internal/protocol"
)

// sleepSlack is how far the two clocks may drift apart before that counts as sleep.
const sleepSlack = 2 * time.Second

// View returns the part of a record that may leave the daemon.
func (r *Record) View(clock Clock) *protocol.Session {
	view := &protocol.Session{
		ID: r.ID, Slug: r.Slug, Title: r.Title, State: r.State, Agent: r.Agent, Model: cmp.Or(r.ModelInUse, r.Model),
		Workspace: r.Workspace, Mode: r.Mode, Dir: r.Dir, Branch: r.Branch, Created: r.Created, Since: r.Since,
		Failure: r.Failure, LastTurn: r.LastTurn, Setup: r.Setup, Changes: r.Changes, Diagnostics: r.Diagnostics(),
		Capabilities: r.capabilities(), Usage: r.Spent.total(), Context: r.Context, Limit: r.Limit,
		PermissionMode: r.Permission.ID, Unguarded: r.Permission.ID != "" && !r.Permission.Guarded,
		Edits:      r.Edits,
		Execs:      len(r.Execs),
		Activity:   r.activity(),
		Activities: append([]protocol.Activity{}, r.Activities...),
		Queue:      append([]protocol.Prompt{}, r.Queue...),
		Approvals:  []protocol.Approval{},
	}
	if r.Confined() {
		view.Confined = &protocol.Confined{Refused: r.HostVerdicts().Refused}
	}
	view.Sandboxed = r.Sandboxed
	view.Family, view.Quiet = r.Family, r.quiet()
	if r.Scheduled != nil {
		view.Schedule = r.Scheduled.Schedule
	}
	view.PullRequest = r.pullView()
	if r.Side.Calls > 0 {
		view.Side = &protocol.SideUsage{Calls: r.Side.Calls, Usage: r.Side.total()}
	}
	r.showCheck(view)
	r.showPublish(view)
	if r.Run == nil {
		return view
	}
	if desk := r.Run.Desk; desk != nil {
		view.Desk = new(desk.Desk)
		if desk.Offered != nil { // it is not in the transcript yet, and must show somewhere
			view.Queue = slices.Insert(view.Queue, 0, *desk.Offered)
		}
	}
	view.Drafting = r.Run.Aside != nil && !r.Run.Aside.Answered
	_, view.Delegating = r.Run.workingDelegate()
	for _, open := range r.Run.Approvals {
		// An approval's time runs only while the machine is awake, so a sleep moves its expiry.
		expires := clock.Now.Add(open.Deadline - clock.Awake)
		if open.expires() && expires.Sub(open.Approval.Expires) > sleepSlack {
			open.Approval.Expires = expires.UTC().Truncate(sleepSlack)
		}
		view.Approvals = append(view.Approvals, open.Approval)
	}
	return view
}

func (r *Record) activity() string {
	switch {
	case r.Live() && r.Run.Desk != nil && r.Run.Desk.ScreenOnly:
		return "Only its screen shows what it does"
	case r.Live():
		return cmp.Or(r.Run.BackgroundWork(), r.Run.Activity)
	case r.Run != nil:
		return "Stopping"
	case r.Setup == protocol.SetupRunning:
		return "Setting up"
	}
	return ""
}

// Diagnostics adds up the languages' counts. It is nil until a language server has been asked.
func (r *Record) Diagnostics() *protocol.DiagnosticCount {
	if len(r.Counts) == 0 {
		return nil
	}
	total := &protocol.DiagnosticCount{Unknown: r.Checked != r.Edits}
	for _, count := range r.Counts {
		total.Errors += count.Errors
		total.Warnings += count.Warnings
		total.Unknown = total.Unknown || count.Unknown
	}
	return total
}
