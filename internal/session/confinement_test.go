package session

import (
	"fmt"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

func confinedRig(t *testing.T) *rig {
	r := workingRig(t)
	r.do(func(c *Change) { c.Confinement = &Confinement{} })
	return r
}

func TestAConfinedSessionAsksOnlyWhatIsNoToolCall(t *testing.T) {
	r := confinedRig(t)
	r.report(request("call"))
	expect(t, "cards after a call", len(r.view().Approvals), 0)
	expectIn(t, r.lastHeard(), string(protocol.Allow))

	plan := request("plan")
	plan.Kind = protocol.AskPlan
	r.report(plan)
	r.do(func(c *Change) {
		_, err := c.Ask(agent.Request{Tool: "Browser", Detail: plan.Detail})
		r.check(err)
	})
	expect(t, "cards after a plan and rcd's own question", len(r.view().Approvals), 2)
}

func TestAHostsCardThatExpiresLeavesTheTurnAlone(t *testing.T) {
	r := confinedRig(t)
	heard := len(r.heard)
	for range 2 {
		r.do(func(c *Change) { c.Confining().AskAboutHost("one.example") })
	}
	expect(t, "cards", len(r.view().Approvals), 1)
	r.pass(r.env.Config.ApprovalTimeout.Duration + 1)
	r.do((*Change).ExpireApprovals)
	expect(t, "the state", r.view().State, protocol.Working)
	expect(t, "what the agent was told", len(r.heard), heard)
	expect(t, "verdicts", fmt.Sprint(r.record.HostVerdicts()), "{[] [] []}")
}

func TestWhatASessionRemembersOfHostsIsBounded(t *testing.T) {
	r := confinedRig(t)
	r.do(func(c *Change) {
		for i := range maxHostVerdicts + 1 {
			r.check(c.Confining().AllowHost(fmt.Sprint("allowed", i), false, protocol.Actor{Name: "phone"}))
			c.Confining().NoteRefused(fmt.Sprint("refused", i))
		}
	})
	hosts := r.record.HostVerdicts()
	expect(t, "the oldest that is allowed", hosts.Allowed[0], "allowed1")
	expect(t, "refused hosts", len(hosts.Refused), maxRefusedHosts)
}
