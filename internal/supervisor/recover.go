package supervisor

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rcd/internal/session"
	"rcd/internal/sessionhandle"
	"rcd/internal/state/statefile"
	"rcd/internal/worktree"
)

// adoptPatience is how long the start waits for one holder, which may be frozen.
const adoptPatience = 10 * time.Second

// recover adopts the holders that live, and ends the runs of those that do not.
func (d *Daemon) recover() {
	// These are listed before this daemon makes its own, and deleted once no orphaned git can be using them.
	leftovers := append(worktree.ClaimScratch(d.State.Identity.ID()), statefile.Drafts(d.paths.Pointer())...)
	d.pointer.Load()
	dirs, err := sessionhandle.Folders(d.paths.Runs())
	if err != nil {
		d.Log.Error("list holders", zap.Error(err))
	}
	var recoveries sync.WaitGroup
	running := d.sessions.running()
	for _, dir := range dirs {
		known := slices.ContainsFunc(running, func(s *runner) bool { return s.id == filepath.Base(dir) })
		if d.Single == nil && !known {
			recoveries.Go(func() { d.endStranger(dir) })
		}
	}
	recoveries.Wait() // a session's next run would take such a folder for its own
	for _, s := range d.sessions.recent() {
		recoveries.Go(s.recover)
	}
	recoveries.Wait()
	if d.Single == nil {
		d.pointer.Open()
	}
	d.refreshPointer()
	for _, path := range leftovers {
		if err := os.RemoveAll(path); err != nil {
			d.Log.Warn("delete what a crash left", zap.Error(err))
		}
	}
}

// endStranger ends a run that no readable record has, since nobody could see or answer its agent.
func (d *Daemon) endStranger(dir string) {
	id := filepath.Base(dir)
	if sessionhandle.Held(dir) {
		d.Counters.Inc(countHoldersUnknown)
	}
	handle := sessionhandle.Adopt(dir)
	handle.Stop(nil)
	handle.AwaitStop(d.Config.StopGrace.Duration)
	if d.sessions.whyAside(id) != nil { // its last output waits for a daemon that can read the record
		handle.Detach()
		return
	}
	err := handle.Remove()
	d.Log.Warn("ended a run that the journal does not know", zap.String("session", id), zap.Error(err))
}

// recover takes up a session where the last daemon left it.
func (s *runner) recover() {
	defer s.d.execs.Recover(s) // last, since its changes need the agent adopted and the files put right
	r := s.Record()
	repairFiles := s.recoverFiles()
	defer repairFiles()
	if r.Run != nil {
		s.adopt(r.Run)
	} else if !r.Provisional {
		s.mu.Lock()
		s.settleLocked()
		s.relaunchLocked()
		s.mu.Unlock()
	}
	if r.Provisional {
		s.Undo()
	}
}

// adopt takes hold of a run's agent. If that has ended, it returns once the journal has its end.
func (s *runner) adopt(run *session.Run) {
	handle := sessionhandle.Adopt(s.d.runDir(s.id))
	select {
	case <-handle.Reached():
	case <-time.After(adoptPatience):
		s.d.Log.Warn("a holder does not answer", zap.String("session", s.id))
	}

	s.mu.Lock()
	s.d.sessions.adoptPlace(s)
	s.stopping = run.Stopping != ""
	if s.stopping {
		handle.Stop(nil)
	}
	s.holdLocked(handle)
	// After a restore from a backup, the holder would ignore new input as a repeat.
	if handle.Status().Delivered > run.LastInput {
		s.d.Counters.Inc(countHoldersUnknown)
		s.orderStopLocked(session.StopAhead, "")
	}
	s.recheckModeLocked()
	ended := s.ended
	s.mu.Unlock()

	if handle.Status().Exit != nil {
		<-ended
	}
}
