package supervisor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"rcd/internal/agent"
	"rcd/internal/awake"
	"rcd/internal/plain"
	"rcd/internal/protocol"
)

const (
	maxOpenApprovals = 64
	maxReason        = 4 << 10
	nobodyCanAnswer  = "Nobody can answer: the relay has refused this machine and no terminal is attached."
)

func (c *change) openApproval(e agent.Request) {
	c.endText()
	shown := c.showCall(&e)
	timeout := c.d.Config.ApprovalTimeout.Duration
	item := c.add(protocol.KindApproval, plain.Short(cmp.Or(e.Summary, e.Tool), maxSummary))
	approval := protocol.Approval{
		ID: item.ID, Session: c.ID, Tool: e.Tool, Summary: item.Text, Dir: c.Dir, Input: e.Input, Detail: c.detail(e.Detail),
		Verdicts: e.Verdicts, State: protocol.ApprovalOpen, Expires: c.now.Add(timeout),
	}
	if len(e.Input) > protocol.MaxInline {
		approval.Input, approval.InputRef = nil, c.store(string(e.Input))
	}
	item.Approval = new(approval)
	c.Run.Approvals = append(c.Run.Approvals, openApproval{approval, e.ID, e.Call, awake.Now() + timeout})
	switch last := len(c.Run.Approvals) - 1; {
	case c.Run.Stopping != "":
		c.refuse(last, protocol.ApprovalClosed, "The session is stopping.")
	case !shown:
		c.count(countRequestsRefused)
		c.refuse(last, protocol.ApprovalClosed, "The request does not say what would run.")
	case last == maxOpenApprovals:
		c.count(countApprovalsOverLimit)
		c.refuse(last, protocol.ApprovalExpired, fmt.Sprintf("%d other requests are waiting already.", maxOpenApprovals))
	case c.d.nobodyCanAnswer():
		c.expire(last, countApprovalsUnheard, nobodyCanAnswer)
	}
}

// closeApproval ends an approval without a word to the agent.
func (c *change) closeApproval(i int, state protocol.ApprovalState, reason string) *protocol.Approval {
	approval := c.item(c.Run.Approvals[i].Approval.ID).Approval
	approval.State, approval.Reason = state, reason
	c.Run.Approvals = slices.Delete(c.Run.Approvals, i, i+1)
	return approval
}

// conclude ends an approval and gives the agent its verdict.
func (c *change) conclude(i int, state protocol.ApprovalState, answer agent.Answer) *protocol.Approval {
	open := c.Run.Approvals[i]
	answer.Request, answer.Tool, answer.Input = open.Request, open.Approval.Tool, open.Approval.Input
	if ref := open.Approval.InputRef; ref != nil {
		answer.Input = json.RawMessage(c.whole(protocol.Body{Ref: ref}))
	}
	if answer.Verdict == protocol.Deny {
		c.endTool(open.Call, protocol.ToolDenied)
	}
	approval := c.closeApproval(i, state, answer.Reason)
	carried := approval.ID
	if state == protocol.ApprovalClosed {
		carried = "" // nobody gave this verdict, so nobody needs to know whether it arrived
	}
	c.step(c.adapter.Answer(answer), carried)
	return approval
}

func (c *change) refuse(i int, state protocol.ApprovalState, reason string) {
	c.conclude(i, state, agent.Answer{Verdict: protocol.Deny, Reason: reason})
}

func (c *change) refuseAll(state protocol.ApprovalState, reason string) {
	for len(c.Run.Approvals) > 0 {
		c.refuse(0, state, reason)
	}
}

func (c *change) expire(i int, counter, reason string) {
	c.count(counter)
	c.pauseQueue()
	c.refuse(i, protocol.ApprovalExpired, reason)
}

// expireApprovals denies those that are overdue, or all if nobody can answer.
func (c *change) expireApprovals() {
	for i := 0; i < len(c.Run.Approvals); {
		switch {
		case c.Run.Approvals[i].Deadline <= awake.Now():
			c.expire(i, countApprovalsExpired, fmt.Sprintf("Nobody answered within %s.", spell(c.d.Config.ApprovalTimeout.Duration)))
		case c.d.nobodyCanAnswer():
			c.expire(i, countApprovalsUnheard, nobodyCanAnswer)
		default:
			i++
		}
	}
}

func (d *Daemon) nobodyCanAnswer() bool {
	refused := d.link.State().RefusedByRelay()
	d.mu.Lock()
	defer d.mu.Unlock()
	return refused && d.attendants == 0
}

func (d *Daemon) decide(r *request, args protocol.DecideArgs) (none protocol.None, _ error) {
	if len(args.Input) > protocol.MaxPrompt || len(args.Reason) > maxReason {
		return none, protocol.Errorf(protocol.CodeTooLarge, "an edited input may have %d KiB, and a reason %d KiB", protocol.MaxPrompt>>10, maxReason>>10).
			Fix("deny with a short reason, and send the rest as a prompt")
	}
	if (args.Input != nil) != (args.Verdict == protocol.AllowEdited) || args.Reason != "" && args.Verdict != protocol.Deny {
		return none, protocol.Errorf(protocol.CodeInvalid, "an input goes with %s alone, and a reason with %s alone", protocol.AllowEdited, protocol.Deny)
	}
	var s *session
	if item, err := d.journal.Item(args.Approval); err == nil && item.Approval != nil {
		s, _ = d.resolve(item.Session)
	}
	if s == nil {
		return none, protocol.Errorf(protocol.CodeNotFound, "there is no approval %q", plain.Short(args.Approval, maxSummary)).
			Fix("rcd ls shows the open ones")
	}
	err := s.update(func(c *change) error {
		i := -1
		if c.Run != nil && !s.stopping {
			i = slices.IndexFunc(c.Run.Approvals, func(open openApproval) bool {
				return open.Approval.ID == args.Approval && open.Deadline > awake.Now()
			})
		}
		if i < 0 {
			d.Counters.Inc(countVerdictsLate)
			return tooLate(c.item(args.Approval).Approval)
		}
		c.answer(r, none)
		return c.decide(i, args, r.conn.actor)
	})
	if err == nil {
		d.Log.Info("verdict", zap.String("session", s.id), zap.String("approval", args.Approval),
			zap.String("verdict", string(args.Verdict)), zap.String("device", r.conn.actor.Device))
	}
	return none, err
}

func (c *change) decide(i int, args protocol.DecideArgs, by protocol.Actor) error {
	open := c.Run.Approvals[i]
	if !slices.Contains(open.Approval.Verdicts, args.Verdict) {
		return protocol.Errorf(protocol.CodeInvalid, "this agent does not take the verdict %q here", plain.Short(string(args.Verdict), maxSummary)).
			Fix("give one of %q", open.Approval.Verdicts)
	}
	var edited *protocol.Detail
	if args.Verdict == protocol.AllowEdited {
		detail, err := c.adapter.Describe(open.Approval.Tool, args.Input)
		if err != nil {
			return protocol.Errorf(protocol.CodeInvalid, "the edited input does not suit %s: %v", open.Approval.Tool, err).
				Fix("give the tool's whole input as a JSON object; the approval is still open")
		}
		edited = new(c.detail(detail))
		if id, running := c.Run.Tools[open.Call]; running {
			tool := c.item(id)
			tool.Text, tool.Tool.Detail = tool.Tool.Name+" (edited)", *edited
			c.Run.Activity = tool.Text
		}
	}
	state := protocol.ApprovalAllowed
	if args.Verdict == protocol.Deny {
		state = protocol.ApprovalDenied
	}
	approval := c.conclude(i, state, agent.Answer{Verdict: args.Verdict, Edited: args.Input, Reason: args.Reason})
	approval.By, approval.Edited = &by, edited
	return nil
}

func tooLate(approval *protocol.Approval) error {
	outcome := "has closed"
	switch {
	case approval.By != nil:
		outcome = fmt.Sprintf("was already %s from %s", approval.State, approval.By.Name)
	case approval.State == protocol.ApprovalExpired:
		outcome = "has expired, and was denied"
	}
	return protocol.Errorf(protocol.CodeClosed, "this approval %s", outcome).Fix("this verdict changed nothing; send a prompt to ask for something else")
}
