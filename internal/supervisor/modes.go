package supervisor

import (
	"fmt"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/plain"
	"rcd/internal/protocol"
)

func (d *Daemon) allows(mode agent.Mode) bool {
	return mode.Guarded || slices.ContainsFunc(d.Config.AllowedModes, func(listed string) bool { return strings.EqualFold(listed, mode.ID) })
}

// takeMode follows the agent's mode, and turns it back from one that nobody allowed.
func (c *change) takeMode(mode agent.Mode) {
	mode.ID = plain.Head(mode.ID, maxSummary)
	if !c.Run.Ready {
		c.Run.Asking = mode
		return
	}
	if mode != c.Permission {
		if c.Permission = mode; c.inForbiddenMode() {
			c.leaveMode()
		}
	}
}

func (c *change) inForbiddenMode() bool { return c.Permission.ID != "" && !c.d.allows(c.Permission) }

// recheckModeLocked is for an adopted agent, since config.toml may allow less than it did.
func (s *session) recheckModeLocked() {
	if r := s.record.Load(); r.Run == nil || !r.Run.Ready || r.Run.Stopping != "" || r.Permission.ID == "" || s.d.allows(r.Permission) {
		return
	}
	if s.updateLocked(func(c *change) error { c.leaveMode(); return nil }) != nil {
		s.orderStopLocked(stopAsked, nil)
	}
}

func (c *change) leaveMode() {
	c.count(countModesReverted)
	c.notice(protocol.LevelWarning, fmt.Sprintf("The agent is in the mode %s, which skips approvals and which config.toml does not allow. rcd is putting it back.", plain.Line(c.Permission.ID)))
	if c.Run.Asking.ID == "" {
		c.abandon(agent.Failed{Message: "The agent has no asking mode to go back to, so it was stopped."})
		return
	}
	c.interrupt()
	c.beginSwitch(switching{Mode: c.Run.Asking.ID})
}

// restoreMode takes an agent that has got ready from its asking mode to the one that the session was in.
func (c *change) restoreMode() {
	wanted := c.Permission
	switch c.Permission = c.Run.Asking; {
	case c.inForbiddenMode():
		c.abandon(agent.Failed{Message: fmt.Sprintf("The agent started in the mode %s, which skips approvals. To allow that, list it in allowed_permission_modes.", c.Permission.ID)})
	case wanted.ID != "" && wanted.ID != c.Permission.ID && c.d.allows(wanted) && c.can(protocol.CanSetMode):
		c.beginSwitch(switching{Mode: wanted.ID})
	}
}
