package session

import (
	"fmt"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// maxStrays is how often in one run an agent is put back from a mode that nobody allowed.
const maxStrays = 3

var rcdItself = protocol.Actor{Name: "rcd"}

// InForbiddenMode reports whether the session's permission mode is one that nobody allowed. At the desk a person
// chooses it, as they would without rcd.
func (r *Record) InForbiddenMode(allowed Allowance) bool {
	return r.AtDesk() == nil && r.Permission.ID != "" && !allowed.allows(r.Driver(), r.Permission)
}

// editsMode returns the mode that accepts edits, if the agent has one and is now in the mode that asks about them.
// From any other, such as one for planning, accepting edits would change more than a person means to.
func (r *Record) editsMode() string {
	known := modesOf(r.Driver())
	if known.Edits == "" || r.Permission.ID != known.Choices[0].ID || !r.Can(protocol.CanSetMode) {
		return ""
	}
	return known.Edits
}

// acceptEdits goes before the verdict that it comes with, so that the agent does not ask about its next edit.
func (c *Change) acceptEdits(by protocol.Actor) {
	if mode := c.editsMode(); mode != "" && len(c.Run.Switches) < maxSwitches {
		c.beginSwitch(Switch{Mode: mode, By: &by})
	}
}

// takeMode follows the agent's mode, and turns it back from one that nobody allowed.
func (c *Change) takeMode(mode agent.Mode) {
	mode.ID = plain.Head(mode.ID, MaxSummary)
	if !c.Run.Ready {
		c.Run.Asking = mode
		return
	}
	if mode == c.Permission {
		return
	}
	c.Permission = mode
	if len(c.Run.Switches) == 0 { // a switch is entered when the agent confirms it
		c.AuditMode(mode.ID, protocol.Actor{Name: c.Agent})
	}
	if c.InForbiddenMode(c.Allowed) {
		c.LeaveMode()
	} else {
		c.Run.Strayed = 0
	}
}

// LeaveMode interrupts an agent that is in a forbidden mode, and sends it back to the mode in which it got ready.
func (c *Change) LeaveMode() {
	if c.Run.Strayed != 0 || c.Run.Stopping != "" {
		return
	}
	c.Run.Strayed = c.Awake
	c.Run.Strays++
	if c.Run.Strays > maxStrays {
		c.AbandonInMode()
		return
	}
	c.Count(countModesReverted)
	c.Notice(protocol.LevelWarning, fmt.Sprintf(
		"The agent is in the mode %s, which skips approvals and which this machine does not allow. "+
			"rcd is putting it back.", plain.Line(c.Permission.ID)))
	if c.Run.Asking.ID == "" {
		c.abandon("The agent has no asking mode to go back to, so it was stopped.")
		return
	}
	c.Interrupt()
	c.AuditMode(c.Run.Asking.ID, rcdItself)
	c.beginSwitch(Switch{Mode: c.Run.Asking.ID})
}

// AbandonInMode ends a run whose agent will not leave a forbidden mode.
func (c *Change) AbandonInMode() {
	c.abandon(fmt.Sprintf("The agent stayed in the mode %s, which skips approvals, so it was stopped.",
		c.Permission.ID))
}

// restoreMode takes an agent that has got ready from its asking mode to the one that the session was in.
func (c *Change) restoreMode() {
	wanted := c.Permission
	c.Permission = c.Run.Asking
	switch {
	case c.InForbiddenMode(c.Allowed):
		c.abandon(fmt.Sprintf("The agent started in the mode %s, which skips approvals. "+
			"To allow that, list it in allowed_permission_modes.", c.Permission.ID))
	case wanted.ID == "" || wanted.ID == c.Permission.ID:
	case !c.Allowed.allows(c.Driver(), wanted):
		c.AuditMode(c.Permission.ID, rcdItself)
		const format = "The session is back in the mode %s, since this machine no longer allows %s."
		c.Notice(protocol.LevelWarning, fmt.Sprintf(format, plain.Line(c.Permission.ID), plain.Line(wanted.ID)))
	case !c.Can(protocol.CanSetMode):
		c.PauseQueue() // its prompts were meant for the other mode
		c.Notice(protocol.LevelWarning, fmt.Sprintf("The agent cannot be set to the mode %s.", plain.Line(wanted.ID)))
	default:
		c.beginSwitch(Switch{Mode: wanted.ID})
	}
}
