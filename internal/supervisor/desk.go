package supervisor

import (
	"rcd/internal/desk"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

func (d *Daemon) desks() desk.Desks {
	return desk.Desks{
		Find: directory[desk.Session]{d.sessions}.Resolve, Create: d.create, Workspace: d.workspaceFor,
		Workspaces: d.workspaces, Paths: d.paths, Executable: d.Executable, Life: d.life, NextChange: d.news.next,
	}
}

// HandOff implements desk.Session.
func (s *runner) HandOff(then func(*session.Change) error, atDesk *protocol.OpenDeskArgs) (env []string, _ error) {
	s.d.pointer.Drop(s.id)
	if err := s.stop(session.StopHandoff, ""); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.updateLocked(then); err != nil || atDesk == nil {
		return s.Record().OwnEnv(), err
	}
	s.atDesk = atDesk
	err := s.resumeLocked(always(func(*session.Change) {}))
	if err != nil {
		s.atDesk = nil
	}
	return nil, err
}
