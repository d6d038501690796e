package session

import (
	"slices"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// maxEnded is more requests than can close before the agent has acted on the first of them.
const maxEnded = 16

// An endedRequest ties the agent's ids of a request and its call to their items.
type endedRequest struct {
	Request  string `json:"request"`
	Approval string `json:"approval"`
	Call     string `json:"call,omitempty"`
	Tool     string `json:"tool,omitempty"`
}

// deskActor is how the transcript and the audit log name the person at the agent's own terminal program.
func (r *Record) deskActor() *protocol.Actor { return &protocol.Actor{Name: r.Agent + " terminal"} }

// rememberEnded is called before an approval at the desk closes.
func (c deskChange) rememberEnded(open OpenApproval) {
	if desk := c.AtDesk(); desk != nil {
		others := slices.DeleteFunc(desk.Ended, func(old endedRequest) bool { return old.Request == open.Request })
		ended := endedRequest{open.Request, open.Approval.ID, open.Call, c.Run.Tools[open.Call]}
		desk.Ended = append(others[max(0, len(others)+1-maxEnded):], ended)
	}
}

// settleAtDesk records the desk's answer. The agent obeys whichever verdict reached it first, so if rcd has recorded
// another, that is put right.
func (c deskChange) settleAtDesk(e agent.Settled) {
	if i := slices.IndexFunc(c.Run.Approvals, func(open OpenApproval) bool { return open.Request == e.ID }); i >= 0 {
		c.rememberEnded(c.Run.Approvals[i])
		c.closeApproval(i, protocol.ApprovalClosed, "").By = c.deskActor()
	}
	ended := c.Run.Desk.Ended
	i := slices.IndexFunc(ended, func(old endedRequest) bool { return old.Request == e.ID })
	if i < 0 || e.Verdict == "" {
		return
	}
	state := protocol.ApprovalAllowed
	if e.Verdict == protocol.Deny {
		state = protocol.ApprovalDenied
	}
	approval := c.item(ended[i].Approval).Approval
	wasRefused := approval.State != protocol.ApprovalAllowed && approval.State != protocol.ApprovalClosed
	unanswered := approval.State == protocol.ApprovalClosed && approval.By == nil
	// An allow can carry more, such as answers or a rule, and that is lost if the desk was first.
	lostMore := e.First && state == protocol.ApprovalAllowed && approval.Verdict != protocol.Allow
	if approval.State == state && !lostMore || state == protocol.ApprovalDenied && (wasRefused || unanswered) {
		return
	}
	if approval.State != protocol.ApprovalClosed {
		c.Count(countVerdictsLate)
		c.Notice(protocol.LevelWarning, "The desk was first, so its answer counts for: "+approval.Summary)
	}
	approval.State, approval.Verdict, approval.By, approval.Reason = state, e.Verdict, c.deskActor(), ""
	approval.Edited, approval.Answers = nil, nil
	if !slices.Contains(c.closed, approval) {
		c.closed = append(c.closed, approval)
	}
	c.followDesk(ended[i], state)
}

// followDesk gives a call the state that follows from the desk's verdict on it.
func (c deskChange) followDesk(request endedRequest, state protocol.ApprovalState) {
	switch {
	case state == protocol.ApprovalDenied:
		c.work().endTool(request.Call, protocol.ToolDenied)
	case request.Tool != "" && c.item(request.Tool).Tool.Status == protocol.ToolDenied:
		c.item(request.Tool).Tool.Status = protocol.ToolRunning
		if c.Run.Tools == nil {
			c.Run.Tools = map[string]string{}
		}
		c.Run.Tools[request.Call] = request.Tool
	}
}
