package session

import (
	"fmt"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// HistoryMayExpire reports whether the transcript may be deleted once it is old enough.
func (r *Record) HistoryMayExpire() bool {
	return r.Run == nil && len(r.Queue) == 0 && len(r.Execs) == 0 && r.HistoryFrom.Before(r.Since)
}

// ExpireHistory deletes the transcript, and every part of the record that can quote it. The title and the slug stay.
func (c *Change) ExpireHistory() {
	c.batch.EraseItems = true
	if c.Offer != nil {
		c.batch.KeepBody = c.Offer.ID
	}
	c.HistoryFrom, c.Activities, c.Stderr, c.LastTurn = c.Now, nil, nil, nil
	c.Inherited = nil
	if result := c.Check.Result; result != nil {
		result.Item, result.Ending = "", ""
	}
	if len(c.Topic) > 0 {
		c.Topic, c.Retitle = nil, false
	}
	if c.Failure != nil {
		c.Failure = &protocol.Failure{Message: "The agent failed. The reason went with the transcript."}
	}
	if len(c.Notes) > 0 { // one about a rewind names its checkpoint by the start of a prompt
		c.Notes = []string{"The user has changed the files since your last turn. Read them again before you edit them."}
	}
	// An adapter forgets at a start what its last run left open, such as a prompt that waited. No agent is started.
	c.adapter.Start(agent.Launch{Dir: c.Dir, Model: c.Model, Import: c.Import})
	c.Notice(protocol.LevelInfo, fmt.Sprintf(
		"The transcript was deleted after %d days without use, as history_days asks.", c.Config.HistoryDays))
}
