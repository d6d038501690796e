package session

import (
	"fmt"
	"slices"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// park denies a request that nobody has answered, and ends the work there: the turn, and the sub-agents, which can
// outlast one. Left to run, they would work around one denial after another and then report that they are done.
func (c *Change) park(i int, counter, reason string) {
	c.Count(counter)
	if c.Run.Approvals[i].host() != "" { // the agent may not even have waited for it, and can go on without
		c.refuse(i, protocol.ApprovalExpired, reason)
		return
	}
	c.PauseQueue()
	if c.parkedAt() == "" {
		request := c.Run.Approvals[i].Approval
		c.ParkedDelegate = request.Delegate != "" || !c.Run.InTurn
		if c.Run.InTurn {
			c.Run.Parking = request.Summary
		} else {
			c.LastTurn = &protocol.LastTurn{At: c.Now, Outcome: protocol.TurnParked, Text: request.Summary, Retry: true}
		}
	}
	c.halt()
	c.refuse(i, protocol.ApprovalExpired, reason)
	c.refuseAll(parkedReason)
}

// parkedAt returns the summary of the unanswered request at which the work is parked, if it is.
func (r *Record) parkedAt() string {
	if last := r.LastTurn; last != nil && last.Retry && last.Outcome == protocol.TurnParked {
		return last.Text
	}
	return r.Run.Parking
}

// halt ends what a parked session's agent is doing. It goes before a denial, or the agent could carry on after that.
func (c *Change) halt() {
	if c.Run.InTurn {
		c.Run.Parking = c.parkedAt()
	}
	if c.Run.InTurn && !c.Run.Interrupted {
		c.interruptAgent()
	}
	if delegator, ok := c.adapter.(agent.Delegator); ok {
		c.step(delegator.StopDelegates(), "")
	}
}

const parkedReason = "The turn was parked, since another request had no answer."

// noteLastTurn records how a turn has ended, and what a retry of it would be.
func (c *Change) noteLastTurn(outcome protocol.Outcome, text string, advised *protocol.Error) {
	// Only a turn that the agent began by itself finds Retry still set. That it went well does not finish the work
	// which waits for a person, and that it was parked too is no news.
	if last := c.LastTurn; last != nil && last.Retry {
		parkedAgain := outcome == protocol.TurnParked && last.Outcome == protocol.TurnParked
		if outcome == protocol.TurnDone || parkedAgain {
			return
		}
	}
	unfinished := outcome != protocol.TurnDone && outcome != protocol.TurnInterrupted
	c.LastTurn = &protocol.LastTurn{At: c.Now, Outcome: outcome, Text: text, Retry: unfinished, Error: advised}
	c.Checks().afterTurn(outcome)
	c.Resend = ""
	if unfinished {
		c.Resend = c.Run.Unworked
	}
}

// CheckRetry fails unless the last turn was left unfinished, and nothing has been sent since.
func (r *Record) CheckRetry() error {
	if r.LastTurn == nil || !r.LastTurn.Retry {
		return protocol.Errorf(protocol.CodeConflict, "the session has no parked or failed turn to take up").
			Fix("send a prompt with: rcd send %s", r.Slug).Offer(protocol.StepSendPrompt)
	}
	return nil
}

// Retry has the agent take up a turn that was parked, failed or was cut, and then the prompts that waited behind it.
func (c *Change) Retry(by protocol.Actor) error {
	if err := c.CheckRetry(); err != nil {
		return err
	}
	c.LastTurn.Retry = false
	prompt := protocol.Prompt{ID: NewID(8), By: by}
	var text string
	switch {
	case c.LastTurn.Outcome == protocol.TurnParked && c.ParkedDelegate:
		text = fmt.Sprintf("I was away, so a sub-agent's request (%s) expired and its work was left unfinished. "+
			"That was no refusal. I am here now: see what is done already, have the rest done, "+
			"and go on with the task.", plain.Line(c.LastTurn.Text))
	case c.LastTurn.Outcome == protocol.TurnParked:
		text = fmt.Sprintf("I was away, so your request (%s) expired and your turn was ended. That was no refusal. "+
			"I am here now: make the request again, and go on with the task.", plain.Line(c.LastTurn.Text))
	case c.Resend != "":
		first, err := c.reader.Item(c.Resend)
		if err != nil {
			c.fail(err)
			return nil
		}
		text = c.whole(protocol.Body{Text: first.Text, Ref: first.TextRef})
		prompt.Attachments, prompt.Editor = first.Attachments, first.Editor
	default: // the same prompt again could have some of its work done twice
		text = "Your last turn ended before you had finished. See what is done already, and go on with the task."
	}
	prompt.Body = c.queuedBody(text)
	c.Queue = slices.Insert(c.Queue, 0, prompt)
	c.releaseQueue()
	return nil
}

func (r *Record) releaseQueue() {
	for i := range r.Queue {
		r.Queue[i].Paused = false
	}
}
