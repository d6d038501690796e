package supervisor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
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
	stored []byte // record, encoded; nil until it first changes, as most in history never do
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
	decoded, err := decodeRecords(records)
	if err != nil {
		return fmt.Errorf("a session's record is damaged: %w", err)
	}
	for _, r := range decoded {
		if drivers[r.Protocol] == nil {
			return fmt.Errorf("session %s speaks %q, which this version does not", r.ID, r.Protocol)
		}
		// A single-session daemon serves only the session that it had before a restart.
		if d.Single == nil || r.Run != nil && r.Mode == protocol.ModeSingleSession && sessionhandle.Held(d.runDir(r.ID)) {
			d.sessions = append(d.sessions, d.newSession(r))
		}
	}
	return nil
}

// decodeRecords uses every core, since with a long history this is most of a start.
func decodeRecords(stored [][]byte) ([]*record, error) {
	records, failures, cores := make([]*record, len(stored)), make([]error, len(stored)), runtime.GOMAXPROCS(0)
	var decoders sync.WaitGroup
	for first := range min(cores, len(stored)) {
		decoders.Go(func() {
			for i := first; i < len(stored); i += cores {
				records[i] = &record{}
				failures[i] = json.Unmarshal(stored[i], records[i])
			}
		})
	}
	decoders.Wait()
	return records, cmp.Or(failures...)
}

func (d *Daemon) newSession(r *record) *session {
	s := &session{d: d, id: r.ID}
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
