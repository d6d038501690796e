package supervisor

import (
	"context"

	"rcd/internal/agent"
	"rcd/internal/draft"
	"rcd/internal/prepare"
	"rcd/internal/session"
)

// beginEarly implements the field Begin of prepare.Options.
func (d *Daemon) beginEarly(ctx context.Context, wanted draft.Draft, files prepare.Files) (prepare.Session, error) {
	s, err := d.admit(wanted.Record)
	if err != nil {
		return nil, err
	}
	if err := s.makeFiles(ctx, wanted, files); err != nil {
		s.Undo()
		return nil, err
	}
	return s, nil
}

// RunEarly implements prepare.Session.
func (s *runner) RunEarly(agent bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	noChange := always(func(*session.Change) {})
	if agent {
		return s.resumeLocked(noChange)
	}
	if s.Record().Setup != "" {
		_, err = s.beginSetupLocked(noChange)
	}
	return err
}

// forgetConversation deletes what the agent of a prepared session has stored, although it never had a prompt.
func (s *runner) forgetConversation() error {
	r := s.Record()
	forgetter, ok := r.Driver().(agent.Forgetter)
	if !ok || !r.Prepared || r.Confined() || r.Adapter == nil {
		return nil
	}
	return forgetter.Forget(agent.Place{Env: s.d.keys.WithKeys(), Dir: r.Dir}, r.Adapter)
}
