package supervisor

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"rcd/internal/protocol"
	"rcd/internal/sessionhandle"
)

// A session is a record, and the daemon's grip on its agent.
type session struct {
	d  *Daemon
	id string
	// record is the last committed, and view is nil while clients may not see it.
	record atomic.Pointer[record]
	view   atomic.Pointer[protocol.Session]
	// viewRev is the daemon's when view was stored. The daemon's lock guards it.
	viewRev uint64

	mu     sync.Mutex
	stored []byte // record, encoded
	handle *sessionhandle.Handle
	// ended closes once the end of handle's run has been recorded, or that has failed.
	ended       chan struct{}
	stopping    bool // even if that could not be recorded
	hasPlace    bool // among the maxAgents
	dispatching bool
	alarm       *time.Timer
	notBefore   time.Duration // holds back an alarm whose work could not be done
	fileJobs
	languageWork
	diffs map[string]offeredDiff // by approval
}

func (d *Daemon) loadSessions() error {
	records, err := d.journal.Sessions()
	if err != nil {
		return err
	}
	for _, stored := range records {
		r := &record{}
		if err := json.Unmarshal(stored, r); err != nil {
			return fmt.Errorf("a session's record is damaged: %w", err)
		}
		if drivers[r.Protocol] == nil {
			return fmt.Errorf("session %s speaks %q, which this version does not", r.ID, r.Protocol)
		}
		// A single-session daemon serves only the session that it had before a restart.
		if d.Single == nil || r.Run != nil && r.Mode == protocol.ModeSingleSession && sessionhandle.Held(d.runDir(r.ID)) {
			d.sessions = append(d.sessions, d.newSession(r, stored))
		}
	}
	return nil
}

func (d *Daemon) newSession(r *record, stored []byte) *session {
	s := &session{d: d, id: r.ID, stored: stored}
	s.record.Store(r)
	return s
}

// settleLocked does whatever the committed record calls for. It is safe to repeat.
func (s *session) settleLocked() {
	r := s.record.Load()
	if s.hasPlace && r.Run == nil && !r.wantsRun() && !r.Provisional {
		s.leavePlaceLocked()
	}
	s.stopUnfitLocked()
	s.publishLocked()
	s.setAlarmLocked()
	s.tallyLocked()
	s.diagnoseLocked()
	s.showDiffsLocked()
	if s.turnIsDueLocked() && !s.dispatching && s.d.enter(&s.d.tasks) {
		s.dispatching = true
		go func() {
			defer s.d.tasks.Done()
			s.dispatch()
		}()
	}
}

func (s *session) publishLocked() {
	r, old := s.record.Load(), s.view.Load()
	var view *protocol.Session
	if r.listed() {
		view = r.snapshot()
	}
	if view != nil && s.handle != nil {
		view.PID = s.handle.Status().PID
		select {
		case <-s.ended:
			// The agent is gone and the journal could not take that. The screen must not show it alive.
			view.State, view.PID, view.Activity, view.Approvals = protocol.Stopped, 0, "", []protocol.Approval{}
		default:
		}
	}
	s.d.showEditor(r, view)
	if reflect.DeepEqual(view, old) {
		return
	}
	if view != nil && old != nil && view.State != old.State {
		s.d.Log.Info("session", zap.String("id", s.id), zap.String("state", string(view.State)))
	}
	s.d.storeView(s, view)
	if view == nil || old == nil || len(view.Approvals) != len(old.Approvals) {
		s.d.editors.Refresh()
	}
	s.d.announce(view == nil || old == nil || (view.PID == 0) != (old.PID == 0))
}

// detach lets go of the agent, which goes on.
func (s *session) detach() {
	s.mu.Lock()
	handle := s.handle
	s.setAlarmLocked()
	s.mu.Unlock()
	if handle != nil {
		handle.Detach()
	}
}
