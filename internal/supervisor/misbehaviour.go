package supervisor

import (
	"fmt"

	"rcd/internal/agent"
	"rcd/internal/plain"
	"rcd/internal/protocol"
)

// largeLine is the size from which a line is counted as large. It is still read whole.
const largeLine = 1 << 20

func (c *change) countLine(line []byte) {
	if c.count(countLinesRead); len(line) >= largeLine {
		c.count(countLinesLarge)
	}
}

func (c *change) refusedRequest(e agent.Refused) {
	if c.count(countRequestsRefused); !e.Routine {
		c.notice(protocol.LevelWarning, fmt.Sprintf("The agent made a request that rcd does not understand (%s), and was refused.", plain.Short(e.What, maxSummary)))
	}
}

// abandon marks the run as one to end. settleLocked does the rest.
func (c *change) abandon(e agent.Failed) {
	if c.Run.Stopping == "" {
		c.pauseQueue()
		c.Run.Stopping, c.Run.Unfit = stopUnfit, c.d.quote(plain.Head(e.Message, maxReason))
	}
}

func (s *session) stopUnfitLocked() {
	if r := s.record.Load(); r.Run != nil && r.Run.Stopping == stopUnfit && s.handle != nil && !s.stopping {
		s.stopping = true
		s.handle.Stop(nil)
	}
}

// showCall fills a request that only names its call from that call's item. It
// reports whether there is now something for a person to judge.
func (c *change) showCall(e *agent.Request) bool {
	if e.Detail.Kind != "" || len(e.Questions) > 0 {
		return true
	}
	id, open := c.Run.Tools[e.Call]
	if !open {
		e.Detail.Kind = protocol.DetailJSON
		return false
	}
	e.Detail = c.item(id).Tool.Detail
	e.Detail.Body.Text = c.whole(e.Detail.Body)
	return true
}

// reviseTool reports whether the call was open, and so has taken the new description.
func (c *change) reviseTool(e agent.ToolCall, activity string) bool {
	id, open := c.Run.Tools[e.ID]
	if !open {
		return false
	}
	item := c.item(id)
	if last := len(c.Activities) - 1; last >= 0 && c.Activities[last].Text == item.Text {
		c.Activities[last].Text = activity
	}
	item.Text, item.Tool.Detail, c.Run.Activity = activity, c.detail(e.Detail), activity
	return true
}
