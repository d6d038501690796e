package session

import (
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// A StopReason is why the daemon stops an agent. The journal stores these values.
type StopReason string

// The reasons.
const (
	StopAsked    StopReason = "asked"    // by a person
	StopShutdown StopReason = "shutdown" // of the daemon
	StopIdle     StopReason = "idle"
	StopKeys     StopReason = "keys"    // it takes changed keys only as it starts
	StopLogin    StopReason = "login"   // it reads a new login only as it starts
	StopUnready  StopReason = "unready" // it did not get ready, or answer a switch, in time
	StopAhead    StopReason = "ahead"   // it has had input that a restored journal lacks
	StopUnfit    StopReason = "unfit"   // Run.Unfit says why it cannot go on
	StopRule     StopReason = "rule"    // it holds a rule that a person has withdrawn
	StopHandoff  StopReason = "handoff" // its conversation goes on in a terminal
)

// isRcds reports whether rcd stops the agent for a reason of its own. The work is then still wanted.
func (r StopReason) isRcds() bool { return r != "" && r != StopAsked && r != StopHandoff }

// OrderStop marks the run as one to end, and returns the last input for the agent: an interrupt, if it is in a turn.
func (c *Change) OrderStop(reason StopReason) (farewell []byte) {
	if !reason.isRcds() || reason == StopShutdown {
		c.Checks().callOff()
	}
	if !reason.isRcds() {
		c.callOffPublish()
	}
	c.Restart = reason == StopKeys || reason == StopLogin
	if !c.Restart {
		c.PauseQueue()
	}
	if c.Run == nil {
		return nil
	}
	c.Run.Stopping = reason
	if c.Run.InTurn {
		farewell = joinLines(c.adapter.Interrupt().Input)
	}
	// With no answer and its input closed, the agent cannot run these.
	for len(c.Run.Approvals) > 0 {
		c.work().endTool(c.Run.Approvals[0].Call, protocol.ToolDenied)
		c.closeApproval(0, protocol.ApprovalClosed, "The session was stopped.")
	}
	return farewell
}

// abandon marks the run as one that cannot go on. The daemon stops an agent whose run is marked so.
func (c *Change) abandon(why string) {
	if c.Run.Stopping == "" {
		c.PauseQueue()
		c.Run.Stopping, c.Run.Unfit = StopUnfit, plain.Head(c.Quote(why), MaxReason)
	}
}
