package session

import (
	"cmp"
	"time"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

const (
	// readyLimit is how long an agent may take to start, or to answer a switch that holds up a prompt.
	readyLimit = 2 * time.Minute
	// awaitLimit is how long the adapter of a ready agent may wait for a line.
	awaitLimit = time.Minute
	// strayLimit is how long an agent may take to leave a mode that nobody allowed.
	strayLimit = 15 * time.Second
)

// A Wait is something that a session puts up with for a limited time only.
type Wait int

// The waits, the most pressing first. A session is timed for one at a time.
const (
	NoWait Wait = iota
	// WaitForMode ends with AbandonInMode.
	WaitForMode
	// WaitForVerdict ends with ExpireApprovals.
	WaitForVerdict
	// WaitForReady ends with GiveUp, and a stop.
	WaitForReady
	// WaitForLine ends with GiveUp.
	WaitForLine
	// WaitForSwitch and WaitForPrompt end with a stop.
	WaitForSwitch
	WaitForPrompt
)

// Deadline returns what the session waits for, and the awake time at which that runs out. idle is how long an agent
// may wait for a prompt, or zero for no limit.
func (r *Record) Deadline(idle time.Duration) (Wait, time.Duration) {
	switch run := r.Run; {
	case !r.Live():
	case run.Strayed != 0:
		return WaitForMode, run.Strayed + strayLimit
	case len(run.Approvals) > 0:
		return run.firstExpiry()
	case !run.Ready:
		return WaitForReady, run.Since + readyLimit
	case run.Awaiting != 0:
		return WaitForLine, run.Awaiting + awaitLimit
	case len(run.Switches) > 0 && !run.InTurn:
		return WaitForSwitch, max(run.Since, run.Switches[0].Sent) + readyLimit
	case r.State == protocol.Idle && idle > 0 && run.Desk == nil:
		return WaitForPrompt, run.Since + idle
	}
	return NoWait, 0
}

func (r *Run) firstExpiry() (wait Wait, due time.Duration) {
	for _, open := range r.Approvals {
		if open.expires() && (wait == NoWait || open.Deadline < due) {
			wait, due = WaitForVerdict, open.Deadline
		}
	}
	return wait, due
}

// timeAwaiting starts or stops the clock on what the adapter waits for.
func (c *Change) timeAwaiting() {
	if awaiter, ok := c.adapter.(agent.Awaiter); ok && awaiter.Awaiting() {
		c.Run.Awaiting = cmp.Or(c.Run.Awaiting, c.Awake)
	} else {
		c.Run.Awaiting = 0
	}
}

// GiveUp has the adapter stop waiting for a line that the agent has not written.
func (c *Change) GiveUp() {
	if awaiter, ok := c.adapter.(agent.Awaiter); ok {
		c.step(awaiter.GiveUp(), "")
	}
}
