package session

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle/holder"
)

func deskRig(t *testing.T) *rig {
	r := newRig(t)
	r.startAtDesk()
	return r
}

func (r *rig) startAtDesk() {
	r.do(func(c *Change) { c.BeginRun(Start{AtDesk: true}) })
	r.hostReports(agent.Ready{}, agent.Obstacle{})
}

func (r *rig) hostReports(events ...agent.Event) {
	line, err := hosted.Encode(events...)
	r.check(err)
	r.do(func(c *Change) { c.Read(line) })
}

func TestARequestDoesNotExpireWhileSomebodyTypesAtTheDesk(t *testing.T) {
	r := deskRig(t)
	r.env.Unattended = true
	r.hostReports(agent.TurnBegan{}, request("a"), agent.Presence{Attached: true, Typing: true}, request("b"))
	open := func() int {
		r.do((*Change).ExpireApprovals)
		return len(r.view().Approvals)
	}
	r.pass(3 * approvalTimeout)
	expect(t, "open during the typing", open(), 2)
	r.hostReports(agent.Presence{Attached: true})
	r.pass(approvalTimeout / 2)
	expect(t, "open half a timeout after it", open(), 2)
	r.pass(approvalTimeout)
	expect(t, "open after a whole one", open(), 0)
	expectIn(t, r.lastHeard(), `"deny"`)
}

func TestTheRecordFollowsTheVerdictThatTheAgentObeyed(t *testing.T) {
	const byDesk = "claude terminal"
	for _, c := range []struct {
		phone   protocol.Verdict
		desk    agent.Settled
		state   protocol.ApprovalState
		by      string
		call    protocol.ToolStatus
		crossed uint64
	}{
		{"", agent.Settled{}, protocol.ApprovalClosed, byDesk, protocol.ToolRunning, 0},
		{"", agent.Settled{Verdict: protocol.Deny}, protocol.ApprovalDenied, byDesk, protocol.ToolDenied, 0},
		{protocol.Allow, agent.Settled{Verdict: protocol.Allow, First: true},
			protocol.ApprovalAllowed, phone.Name, protocol.ToolRunning, 0},
		{protocol.AllowAlways, agent.Settled{Verdict: protocol.Allow, First: true},
			protocol.ApprovalAllowed, byDesk, protocol.ToolRunning, 1},
		{protocol.Allow, agent.Settled{Verdict: protocol.Deny},
			protocol.ApprovalDenied, byDesk, protocol.ToolDenied, 1},
		{protocol.Deny, agent.Settled{Verdict: protocol.Allow},
			protocol.ApprovalAllowed, byDesk, protocol.ToolRunning, 1},
	} {
		r := deskRig(t)
		r.hostReports(agent.TurnBegan{}, agent.ToolCall{ID: "call-a", Name: "Bash", Detail: command}, request("a"))
		if c.phone != "" {
			r.check(r.decide(r.last(protocol.KindApproval).ID, c.phone))
		}
		c.desk.ID = "a"
		r.hostReports(c.desk)
		approval := r.last(protocol.KindApproval).Approval
		expect(t, "state", approval.State, c.state)
		expect(t, "by", approval.By.Name, c.by)
		expect(t, "call", r.last(protocol.KindTool).Tool.Status, c.call)
		expect(t, "verdicts that came late", r.counts[countVerdictsLate], c.crossed)
		expect(t, "open", len(r.view().Approvals), 0)
	}
}

func TestTheDeskGivesWayToASessionThatHasItsConversation(t *testing.T) {
	r := deskRig(t)
	r.env.OtherWriter = func(*Record, string) *Record { return &Record{Slug: "earlier"} }
	r.hostReports(agent.Conversing{ID: "taken"})
	expect(t, "stopping", r.record.Run.Stopping, StopUnfit)
	expectIn(t, r.lastHeard(), "rcd handoff earlier")
}

func TestEachPromptForTheDeskShowsInOnePlace(t *testing.T) {
	for seed := range uint64(30) {
		random, r, sent := rand.New(rand.NewPCG(seed, 0)), deskRig(t), 0
		for range 60 {
			switch random.IntN(8) {
			case 0:
				if sent < maxQueued {
					sent++
					r.enqueue("<" + strconv.Itoa(sent) + ">")
				}
			case 1:
				r.hostReports(agent.Obstacle{Why: "a dialog"}, agent.PromptReturned{})
			case 2:
				r.hostReports(agent.PromptTaken{}, agent.TurnBegan{})
			case 3:
				r.hostReports(agent.Prompted{Text: "typed"}, agent.TurnBegan{})
			case 4:
				r.end(holder.Exit{})
				r.startAtDesk()
			default:
				r.hostReports(agent.TurnEnd{Outcome: protocol.TurnDone}, agent.Obstacle{})
			}
			if r.record.BetweenTurns() && r.record.NextPrompt() >= 0 {
				r.do(func(c *Change) { c.BeginTurn(nil) })
			}
			var shown strings.Builder
			for _, item := range r.transcript() {
				shown.WriteString(item.Text)
			}
			for _, prompt := range r.view().Queue {
				shown.WriteString(prompt.Body.Text)
			}
			for n := 1; n <= sent; n++ {
				if times := strings.Count(shown.String(), "<"+strconv.Itoa(n)+">"); times != 1 {
					t.Fatalf("seed %d: prompt %d shows %d times", seed, n, times)
				}
			}
		}
	}
}

func TestAHeldTurnIsReleasedOnceAndEachMissIsCounted(t *testing.T) {
	r := deskRig(t)
	hold := func(number int) agent.Held {
		r.hostReports(agent.Held{Number: number, Prompt: "typed"})
		return *r.record.HeldTurn()
	}
	first := hold(1)
	expect(t, "takes the phone's prompt", r.record.BetweenTurns(), false)
	second := hold(2)
	r.do(func(c *Change) { c.ReleaseTurn(first, nil) })
	expect(t, "held after a stale release", *r.record.HeldTurn(), second)
	r.do(func(c *Change) { c.ReleaseTurn(second, ErrHoldOver) })
	expectIn(t, r.lastHeard(), `"release":2`)
	expect(t, "missed", r.counts[CountCheckpointsMissed], 2)
	expect(t, "warnings for both", len(r.transcript()), 1)

	third := hold(3)
	r.do(func(c *Change) { c.ReleaseTurn(third, nil) })
	expect(t, "takes the phone's prompt again", r.record.BetweenTurns(), true)
	hold(4)
	hold(5)
	expect(t, "warnings after a turn that had its checkpoint", len(r.transcript()), 2)
}
