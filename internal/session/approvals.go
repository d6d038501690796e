package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/jsonsize"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

const (
	// MaxReason bounds the reason for a denial, and the answers to a question.
	MaxReason = 4 << 10

	// A session's view has all its open approvals, and must fit one message.
	maxOpenApprovals = 64
	maxOpenBytes     = protocol.MaxMessage / 4

	maxQuestions    = 32 << 10
	nobodyCanAnswer = "Nobody can answer: the relay has refused this machine and no terminal is attached."

	// ownRequest stands for the agent's id in an approval that one of rcd's tools opened. Its verdict goes to the
	// waiting tool, and not to the agent.
	ownRequest = "rcd:tool"
)

// openApproval puts a request to a person, or denies it at once if it cannot be. It returns the approval's id.
func (c *Change) openApproval(e agent.Request) string {
	c.work().endText()
	e.Detail = c.detailOf(e)
	shown := e.Detail.Kind != "" || len(e.Questions) > 0
	if !shown {
		e.Detail.Kind = protocol.DetailJSON
	}
	notesWhole := fits(&e.Detail.Notes) && !slices.ContainsFunc(e.Detail.Notes, wasCut)
	approval := c.addApproval(e)
	var deadline time.Duration
	if approval.Kind == protocol.AskTool {
		deadline, _ = c.expiry()
	}
	c.Run.Approvals = append(c.Run.Approvals, OpenApproval{approval, e.ID, e.Call, e.Memo, deadline})

	refuseUnshown := func(i int, reason string) {
		c.Count(countRequestsRefused)
		c.turnAway(i, protocol.ApprovalClosed, reason)
	}
	switch last := len(c.Run.Approvals) - 1; {
	case c.Run.Stopping != "":
		c.refuse(last, protocol.ApprovalClosed, "The session is stopping.")
	case c.Run.Parking != "" || deadline != 0 && c.parkedAt() != "":
		c.halt()
		c.refuse(last, protocol.ApprovalClosed, parkedReason)
	case !shown:
		refuseUnshown(last, "The request does not say what would run.")
	case !notesWhole:
		refuseUnshown(last, "The request is too long to show.")
	case len(approval.Questions) < len(e.Questions):
		refuseUnshown(last, "The questions are too long to show.")
	case last == maxOpenApprovals || last > 0 && len(agent.JSON(c.Run.Approvals, "")) > maxOpenBytes:
		c.Count(countApprovalsOverLimit)
		c.turnAway(last, protocol.ApprovalExpired, fmt.Sprintf("%d other requests are waiting already.", last))
	case deadline != 0 && c.Unattended:
		c.park(last, countApprovalsUnheard, nobodyCanAnswer)
	}
	return approval.ID
}

// expiry returns when a request that is made now expires, in awake time and by the clock. Both are zero for never.
func (c *Change) expiry() (time.Duration, time.Time) {
	if desk := c.AtDesk(); desk != nil && desk.Typing {
		return 0, time.Time{}
	}
	timeout := c.Config.ApprovalTimeout.Duration
	return c.Awake + timeout, c.Now.Add(timeout)
}

// turnAway ends a request that rcd cannot put to a person. An agent's own terminal program still can.
func (c *Change) turnAway(i int, state protocol.ApprovalState, reason string) {
	if c.AtDesk() != nil {
		c.closeApproval(i, protocol.ApprovalClosed, reason+" Answer it on the agent's screen.")
		return
	}
	c.refuse(i, state, reason)
}

// detailOf returns what a request would run. One that only names its call gets the detail of that call.
func (c *Change) detailOf(e agent.Request) protocol.Detail {
	id, open := c.Run.Tools[e.Call]
	if e.Detail.Kind != "" || len(e.Questions) > 0 || !open {
		return e.Detail
	}
	detail := c.item(id).Tool.Detail
	detail.Body.Text = c.whole(detail.Body)
	return detail
}

// addApproval puts a request in the transcript.
func (c *Change) addApproval(e agent.Request) protocol.Approval {
	parent := c.work().delegate(c.Run.Nested[e.Call])
	// The detail and the input are not masked, since they are what a person allows or edits.
	item := c.add(protocol.KindApproval, plain.Short(c.Mask(cmp.Or(e.Summary, e.Tool, "A request")), MaxSummary))
	approval := protocol.Approval{
		ID: item.ID, Session: c.ID, Tool: e.Tool, Summary: item.Text, Dir: cmp.Or(e.Dir, c.Dir), Input: e.Input,
		Detail: c.detail(e.Detail), Kind: cmp.Or(e.Kind, protocol.AskTool), Verdicts: e.Verdicts,
		State: protocol.ApprovalOpen, Delegate: parent.Label, Warning: plain.Short(e.Warning, MaxReason),
	}
	if len(agent.JSON(e.Questions, "")) <= maxQuestions {
		approval.Questions = e.Questions
	}
	// A rule that cannot be shown whole cannot be agreed to.
	if e.Rule != nil && len(e.Rule.Text)+len(e.Rule.Scope) <= MaxReason {
		approval.Rule = e.Rule
	} else {
		savesRule := func(v protocol.Verdict) bool { return v == protocol.AllowAlways }
		approval.Verdicts = slices.DeleteFunc(slices.Clone(e.Verdicts), savesRule)
	}
	if approval.Kind == protocol.AskTool && e.Detail.Kind == protocol.DetailDiff && c.editsMode() != "" &&
		slices.Contains(e.Verdicts, protocol.Allow) && !slices.Contains(e.Verdicts, protocol.AllowWithEdits) {
		approval.Verdicts = append(slices.Clone(approval.Verdicts), protocol.AllowWithEdits)
	}
	if approval.Kind == protocol.AskTool {
		_, approval.Expires = c.expiry()
	}
	if len(e.Input) > protocol.MaxInline || jsonsize.TooDeep(e.Input) {
		approval.Input, approval.InputRef = nil, c.Store(string(e.Input))
	}
	item.Approval, item.Parent, item.Call = new(approval), parent.Item, c.Run.Tools[e.Call]
	return approval
}

// closeApproval ends an approval without a word to the agent.
func (c *Change) closeApproval(i int, state protocol.ApprovalState, reason string) *protocol.Approval {
	approval := c.item(c.Run.Approvals[i].Approval.ID).Approval
	approval.State, approval.Reason, approval.Closed = state, reason, c.Now
	c.closed = append(c.closed, approval)
	c.Run.Approvals = slices.Delete(c.Run.Approvals, i, i+1)
	return approval
}

// conclude ends an approval and gives the agent its verdict.
func (c *Change) conclude(i int, state protocol.ApprovalState, answer agent.Answer) *protocol.Approval {
	open := c.Run.Approvals[i]
	c.desk().rememberEnded(open)
	answer.Request, answer.Memo = open.Request, open.Memo
	answer.Tool, answer.Input = open.Approval.Tool, open.Approval.Input
	if ref := open.Approval.InputRef; ref != nil {
		answer.Input = json.RawMessage(c.whole(protocol.Body{Ref: ref}))
	}
	if answer.Verdict == protocol.Deny {
		c.work().endTool(open.Call, protocol.ToolDenied)
	}
	approval := c.closeApproval(i, state, answer.Reason)
	carried := approval.ID
	if state == protocol.ApprovalClosed {
		carried = "" // nobody gave this verdict, so nobody needs to know whether it arrived
	}
	if open.Request == hostRequest && answer.ByPerson {
		c.Confining().noteVerdict(open.host(), answer.Verdict)
	} else if open.Request != ownRequest && open.Request != hostRequest {
		c.step(c.adapter.Answer(answer), carried)
	}
	return approval
}

func (c *Change) refuse(i int, state protocol.ApprovalState, reason string) {
	c.conclude(i, state, agent.Answer{Verdict: protocol.Deny, Reason: reason})
}

func (c *Change) refuseAll(reason string) {
	for len(c.Run.Approvals) > 0 {
		c.refuse(0, protocol.ApprovalClosed, reason)
	}
}

// ExpireApprovals denies those that are overdue, or all that can expire if nobody can answer.
func (c *Change) ExpireApprovals() {
	for i := 0; i < len(c.Run.Approvals); {
		switch open := c.Run.Approvals[i]; {
		case open.overdue(c.Awake):
			waited := plain.Duration(c.Config.ApprovalTimeout.Duration)
			c.park(i, countApprovalsExpired, fmt.Sprintf("Nobody answered within %s.", waited))
		case open.expires() && c.Unattended:
			c.park(i, countApprovalsUnheard, nobodyCanAnswer)
		default:
			i++
		}
	}
}

// Ask opens an approval for one of rcd's own tools, and returns its id. The tool reads the verdict from the item.
func (c *Change) Ask(question agent.Request) (string, error) {
	if c.Run == nil {
		return "", errors.New("the agent is gone")
	}
	question.ID, question.Verdicts = ownRequest, []protocol.Verdict{protocol.Allow, protocol.Deny}
	return c.openApproval(question), nil
}

// Asks returns the ids of the open approvals that Ask opened.
func (r *Record) Asks() (ids []string) {
	if r.Run == nil {
		return nil
	}
	for _, open := range r.Run.Approvals {
		if open.Request == ownRequest {
			ids = append(ids, open.Approval.ID)
		}
	}
	return ids
}

// WithdrawAsks closes approvals that Ask opened and that no tool waits for any more.
func (c *Change) WithdrawAsks(ids []string) {
	for _, id := range ids {
		if i := c.FindApproval(id); i >= 0 {
			c.closeApproval(i, protocol.ApprovalClosed, "The tool call ended first.")
		}
	}
}
