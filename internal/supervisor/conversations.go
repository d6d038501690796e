package supervisor

import (
	"rcd/internal/conversation"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

func (d *Daemon) conversations() conversation.Finder {
	return conversation.Finder{
		Agents: d.agents, Keys: d.keys, State: d.paths.State, Workspace: d.workspaceFor,
		CheckUnowned: d.sessions.checkUnowned, Quote: func(said string) string { return d.env().Quote(said) },
		Store: d.store, Counters: d.Counters, Grace: d.Config.StopGrace.Duration,
		OtherWriter: d.sessions.otherWriter, FindSession: directory[conversation.Session]{d.sessions}.Resolve,
	}
}

// otherWriter implements the field of session.Env.
func (g *sessionRegistry) otherWriter(self *session.Record, conversation string) *session.Record {
	for _, s := range g.running() {
		if r := s.Record(); r.Keeps(conversation, self) {
			return r
		}
	}
	return nil
}

// checkUnowned refuses a conversation that a session or a draft has.
func (g *sessionRegistry) checkUnowned(id string) error {
	if id == "" {
		return nil
	}
	recent := g.recent()
	stored, err := g.find(journal.Having(id))
	for _, s := range append(recent, stored...) {
		owner := s.Record()
		if !owner.Has(id) {
			continue
		}
		refusal := protocol.Errorf(protocol.CodeConflict, "another session has that conversation already")
		if owner.Trash != nil {
			return refusal.Fix("bring it back with: rcd restore %s", owner.Slug).OfferOn(owner.ID, protocol.StepRestore)
		}
		return refusal.Fix("continue it with: rcd attach %s", owner.Slug).OfferOn(owner.ID, protocol.StepOpenSession)
	}
	return err
}
