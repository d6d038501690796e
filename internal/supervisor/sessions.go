package supervisor

import (
	"slices"
	"strings"

	"rcd/internal/plain"
	"rcd/internal/protocol"
)

func (d *Daemon) allSessions() []*session {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.sessions)
}

func (d *Daemon) forget(s *session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sessions = slices.DeleteFunc(d.sessions, func(other *session) bool { return other == s })
}

// views returns the sessions that clients see.
func (d *Daemon) views() []protocol.Session {
	views := []protocol.Session{}
	for _, s := range d.allSessions() {
		if view := s.view.Load(); view != nil {
			views = append(views, *view)
		}
	}
	return views
}

// resolve finds a listed session by its id, its slug, or a unique prefix of its id.
func (d *Daemon) resolve(name string) (*session, error) {
	s, err := d.resolveAmong(name, (*record).listed)
	if err != nil {
		return nil, d.explainMissing(name, err)
	}
	return s, nil
}

func (d *Daemon) resolveAmong(name string, eligible func(*record) bool) (*session, error) {
	typed := strings.ToLower(strings.TrimSpace(name))
	for _, matches := range []func(*record) bool{
		func(r *record) bool { return r.ID == typed },
		func(r *record) bool { return r.Slug == typed },
		func(r *record) bool { return typed != "" && strings.HasPrefix(r.ID, typed) },
	} {
		found := slices.DeleteFunc(d.allSessions(), func(s *session) bool {
			r := s.record.Load()
			return !eligible(r) || !matches(r)
		})
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			var ids []string
			for _, s := range found[:min(len(found), 10)] {
				ids = append(ids, s.id)
			}
			return nil, protocol.Errorf(protocol.CodeAmbiguous, "%q is ambiguous: it matches %d sessions", typed, len(found)).
				Fix("give a whole id, such as %s", strings.Join(ids, ", "))
		}
	}
	return nil, protocol.Errorf(protocol.CodeNotFound, "there is no session %q", plain.Short(name, maxTitle)).Fix("list the sessions with: rcd ls")
}

func (d *Daemon) listSessions(*request, protocol.None) (protocol.SessionList, error) {
	return protocol.SessionList{Sessions: d.views()}, nil
}

func (d *Daemon) getSession(_ *request, s *session, _ protocol.SessionArgs) (protocol.Session, error) {
	s.mu.Lock() // a change that has been committed is published by the time this is free
	defer s.mu.Unlock()
	if view := s.view.Load(); view != nil {
		return *view, nil
	}
	return protocol.Session{}, protocol.Errorf(protocol.CodeNotFound, "session %s has been removed", s.id)
}

func (d *Daemon) stderr(_ *request, s *session, _ protocol.SessionArgs) (protocol.Lines, error) {
	s.mu.Lock()
	handle := s.handle
	s.mu.Unlock()
	if handle == nil {
		return protocol.Lines{Lines: append([]string{}, s.record.Load().Stderr...)}, nil
	}
	lines, err := handle.Stderr()
	return protocol.Lines{Lines: d.redact(lines)}, err
}
