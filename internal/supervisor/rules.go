package supervisor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

func (d *Daemon) listRules(*server.Call, protocol.None) (protocol.RuleList, error) {
	list := protocol.RuleList{Rules: []protocol.SavedRule{}}
	saved, err := d.store.Rules()
	for _, rule := range saved {
		list.Rules = append(list.Rules, rule.SavedRule)
	}
	return list, d.store.Check(err)
}

func (d *Daemon) withdrawRule(call *server.Call, args protocol.RuleArgs) (none protocol.None, _ error) {
	d.withdrawing.Lock()
	defer d.withdrawing.Unlock()
	saved, err := d.store.Rules()
	if err != nil {
		return none, d.store.Refusal(err)
	}
	typed := strings.TrimSpace(args.Rule)
	i := slices.IndexFunc(saved, func(rule journal.Rule) bool { return strings.EqualFold(rule.ID, typed) })
	if i < 0 {
		return none, protocol.Errorf(protocol.CodeNotFound, "there is no rule %q",
			plain.Short(typed, session.MaxTitle)).
			Fix("list them with: rcd rules").Offer(protocol.StepLookAgain)
	}
	rule := saved[i]
	switch withdrawer, can := registry.Driver(rule.Protocol).(agent.RuleWithdrawer); {
	case rule.Protocol == session.HostRules: // each connection is judged by the journal
	case rule.Temporary:
		err = d.stopToDropRule(rule)
	case can && rule.Withdrawable:
		err = d.unsaveRule(withdrawer, rule)
	default:
		err = protocol.Errorf(protocol.CodeInvalid, "agent %s gives rcd no way to withdraw a rule", rule.Agent).
			Fix("delete it from the agent's own settings; it holds for %s", rule.Scope)
	}
	if err != nil {
		return none, err
	}
	entry := protocol.Decision{
		At: time.Now().UTC(), Session: rule.Session, Approval: rule.ID, Action: "withdraw_rule",
		By: &call.Actor, Subject: rule.Text,
	}
	return none, d.store.Commit(&journal.Batch{DropRule: rule.ID, Sync: true, Decisions: []protocol.Decision{entry}})
}

// stopToDropRule stops the agent, since a temporary rule lives in its process and cannot be withdrawn otherwise.
func (d *Daemon) stopToDropRule(rule journal.Rule) error {
	s, err := d.sessions.resolve(rule.Session)
	if err != nil {
		return err
	}
	return s.stop(session.StopRule, "")
}

// unsaveRule takes a rule out of the agent's own settings, and has the agents that run read those again.
func (d *Daemon) unsaveRule(withdrawer agent.RuleWithdrawer, rule journal.Rule) error {
	_, open := d.workspaces.Get(rule.Workspace)
	if _, err := gate.RealDir(rule.Workspace); err != nil && open {
		return protocol.Errorf(protocol.CodeNotFound, "the rule is saved in %s, which is gone", rule.Workspace).
			Fix("if it has moved, run rcd in its new place; if it was deleted, forget it with rcd workspaces rm").
			Offer(protocol.StepAtMachine)
	}
	for _, dir := range rule.Dirs {
		if err := withdrawer.Withdraw(agent.Place{Env: d.keys.WithKeys(), Dir: dir}, rule.Memo); err != nil {
			return protocol.Errorf(protocol.CodeFailed, "the rule is still in force: %v", err).
				Fix("mend that file and try again")
		}
	}
	var failure error
	for _, s := range d.sessions.running() {
		err := s.rereadRules(rule)
		failure = cmp.Or(failure, err)
	}
	return failure
}

// rereadRules has a running agent take up the withdrawal of a rule, which its worktree may hold in a copy.
func (s *runner) rereadRules(withdrawn journal.Rule) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.Record()
	if r.Protocol != withdrawn.Protocol || !r.Live() {
		return nil
	}
	var copyErr error
	if r.Workspace == withdrawn.Workspace {
		copyErr = s.guardLocked()
	}
	err := s.changeLocked((*session.Change).RereadRules)
	return cmp.Or(copyErr, err)
}
