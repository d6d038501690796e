package session

import (
	"slices"

	"rcd/internal/agent"
	"rcd/internal/journal"
	"rcd/internal/protocol"
)

// maxRules bounds rcd's list of saved rules.
const maxRules = 1000

// saveRule remembers an "always allow", with what it takes to withdraw it.
func (c *Change) saveRule(open OpenApproval, by protocol.Actor) error {
	if err := c.makeRoomForRule(); err != nil {
		return err
	}
	dirs := append(c.Tree.Roots(), c.Dir)
	slices.Sort(dirs)
	keeper, withdrawable := c.Protocol, open.Approval.Rule.Temporary || c.Can(protocol.CanWithdrawRule)
	if open.Request == hostRequest {
		keeper, withdrawable = HostRules, true
	}
	c.batch.Rules = append(c.batch.Rules, journal.Rule{
		SavedRule: protocol.SavedRule{
			Rule: *open.Approval.Rule, ID: open.Approval.ID, Agent: c.Agent, Session: c.ID, Workspace: c.Workspace,
			By: by, At: c.Now, Withdrawable: withdrawable,
		},
		Protocol: keeper, Memo: open.Memo, Dirs: slices.Compact(dirs),
	})
	return nil
}

// makeRoomForRule forgets only a rule that rcd could not withdraw anyway. Any other would stay in force, unseen.
func (c *Change) makeRoomForRule() error {
	saved, err := c.reader.Rules()
	c.fail(err)
	if len(saved) < maxRules {
		return nil
	}
	i := slices.IndexFunc(saved, func(rule journal.Rule) bool { return !rule.Withdrawable })
	if i < 0 {
		return Refusal{
			protocol.Errorf(protocol.CodeLimit, "%d rules are saved, which is the most", maxRules).
				Fix("allow it once, or withdraw a rule first"),
			countRulesRefused,
		}
	}
	c.batch.DropRule = saved[i].ID
	c.Count(countRulesForgotten)
	return nil
}

// RereadRules has a running agent take up the withdrawal of a rule, if it must be told.
func (c *Change) RereadRules() {
	if reader, ok := c.adapter.(agent.RuleReader); ok {
		c.step(reader.RereadRules(), "")
	}
}
