package session

import (
	"errors"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// CountCheckpointsMissed counts the turns that began with no checkpoint.
const CountCheckpointsMissed = "checkpoints_missed"

// ErrHoldOver means that the agent may have changed files before they were recorded.
var ErrHoldOver = errors.New(
	"the daemon was away, or the files were not recorded within " + plain.Duration(agent.MaxHold))

// HeldTurn returns the prompt from the desk that waits for its checkpoint, or nil.
func (r *Record) HeldTurn() *agent.Held {
	if desk := r.AtDesk(); desk != nil {
		return desk.Held
	}
	return nil
}

func (c deskChange) takeHold(e agent.Held) {
	if earlier := c.HeldTurn(); earlier != nil {
		c.ReleaseTurn(*earlier, ErrHoldOver)
	}
	e.Prompt = plain.Short(c.Mask(e.Prompt), MaxSummary)
	c.Run.Desk.Held = &e
}

// forgetTold waits for the host's word, since a release can come too late for its prompt.
func (c deskChange) forgetTold(e agent.NotesTold) {
	c.Notes = c.Notes[min(e.Count, len(c.Notes)):]
	c.Run.Desk.Told = max(0, c.Run.Desk.Told-e.Count)
}

// ReleaseTurn lets a held turn begin. missed says why it has no checkpoint, which is told once for a run of such turns.
func (c *Change) ReleaseTurn(held agent.Held, missed error) {
	if now := c.HeldTurn(); now == nil || *now != held {
		return
	}
	desk := c.Run.Desk
	told := desk.Missed
	desk.Held, desk.Missed = nil, ""
	var notes hosted.Notes
	if len(c.Notes) > 0 {
		notes = hosted.Notes{Text: wordNotes(c.Notes), Count: len(c.Notes)}
	}
	c.step(hosted.Release(held, notes), "")
	if missed == nil {
		return
	}
	c.Count(CountCheckpointsMissed)
	desk.Missed = plain.Short(missed.Error(), MaxSummary)
	if desk.Missed != told && c.Unrecorded == "" { // which was told as the session began
		c.NoticeOf(protocol.LevelWarning, "A turn from the desk has no checkpoint before it: ", missed)
	}
}
