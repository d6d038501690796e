package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rcd/internal/pointer"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle"
)

// adoptPatience is how long the start waits for one holder, which may be frozen.
const adoptPatience = 10 * time.Second

type pointerKeeper struct {
	mu sync.Mutex
	// open is set from the end of recovery to the start of Close, the only time in which the file follows the sessions.
	open bool
	// found and foundErr are the pointer as this daemon found it.
	found    pointer.Pointer
	foundErr error
}

// recover adopts the holders that live, and ends the runs of those that do not.
func (d *Daemon) recover() {
	d.pointer.found, d.pointer.foundErr = pointer.Read(d.paths.Pointer())
	dirs, err := sessionhandle.Folders(d.paths.Runs())
	if err != nil {
		d.Log.Error("list holders", zap.Error(err))
	}
	var recoveries sync.WaitGroup
	running := d.runningSessions()
	for _, dir := range dirs {
		if d.Single == nil && !slices.ContainsFunc(running, func(s *session) bool { return s.id == filepath.Base(dir) }) {
			recoveries.Go(func() { d.endStranger(dir) })
		}
	}
	recoveries.Wait() // a session's next run would take such a folder for its own
	for _, s := range d.allSessions() {
		recoveries.Go(s.recover)
	}
	recoveries.Wait()
	d.pointer.mu.Lock()
	d.pointer.open = d.Single == nil
	d.pointer.mu.Unlock()
	d.refreshPointer()
}

func (s *session) recover() {
	d, r := s.d, s.record.Load()
	defer s.recoverFiles()()
	var handle *sessionhandle.Handle
	if r.Run != nil {
		handle = sessionhandle.Adopt(d.runDir(s.id))
		select {
		case <-handle.Reached():
		case <-time.After(adoptPatience):
			d.Log.Warn("a holder does not answer", zap.String("session", s.id))
		}
	}
	s.mu.Lock()
	if handle == nil {
		s.settleLocked()
		s.relaunchLocked()
	} else {
		d.mu.Lock()
		d.agents++
		d.mu.Unlock()
		if s.hasPlace, s.stopping = true, r.Run.Stopping != ""; s.stopping {
			handle.Stop(nil)
		}
		s.holdLocked(handle)
		// After a restore from a backup, the holder would ignore new input as a repeat.
		if handle.Status().Delivered > r.Run.LastInput {
			d.Counters.Inc(countHoldersUnknown)
			s.orderStopLocked(stopAhead, nil)
		}
		s.recheckModeLocked()
	}
	ended := s.ended
	s.mu.Unlock()
	if handle != nil && handle.Status().Exit != nil {
		<-ended
	}
	if r.Provisional {
		s.undo()
	}
}

// endStranger ends a run that the journal does not know, since nobody could see or answer its agent.
func (d *Daemon) endStranger(dir string) {
	if sessionhandle.Held(dir) {
		d.Counters.Inc(countHoldersUnknown)
	}
	handle := sessionhandle.Adopt(dir)
	handle.Stop(nil)
	handle.AwaitStop(d.Config.StopGrace.Duration)
	d.Log.Warn("ended a run that the journal does not know", zap.String("session", filepath.Base(dir)), zap.Error(handle.Remove()))
}

// Continue restarts the agents that the pointer listed when the daemon started,
// or else the one session named. It returns what it did, or why it did nothing.
func (d *Daemon) Continue(args protocol.ContinueArgs) (said protocol.Lines, _ error) {
	say := func(format string, args ...any) {
		said.Lines = append(said.Lines, fmt.Sprintf(format, args...))
	}
	if args.Session != "" {
		s, err := d.resolve(args.Session)
		if err == nil {
			err = s.resume(nil)
		}
		if err == nil {
			say("Resumed session %s.", s.id)
		}
		return said, err
	}
	d.pointer.mu.Lock()
	found, err := d.pointer.found, d.pointer.foundErr
	d.pointer.found.Sessions = nil
	d.pointer.mu.Unlock()
	if err == nil {
		err = found.Check(d.State.identity.ID(), time.Now())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.Counters.Inc(countPointersRefused)
		found.Sessions = nil
		say("Continuing nothing: %v. No session was deleted; resume one with a prompt or --session-id.", err)
	} else if len(found.Sessions) == 0 {
		say("Nothing to continue: the last daemon left no session that still needs restarting.")
	}
	for _, entry := range found.Sessions {
		s, err := d.resolve(entry.ID)
		if err == nil && s.record.Load().Run != nil {
			say("Session %s is still running.", s.id)
			continue
		}
		if err == nil {
			err = s.resume(nil)
		}
		switch {
		case err != nil:
			say("Cannot continue session %s: %v.", entry.ID, err)
		case found.Boot != d.boot:
			say("Continued session %s after a reboot.", s.id)
		default:
			say("Continued session %s.", s.id)
		}
	}
	for _, line := range said.Lines {
		d.Log.Info(line)
	}
	return said, nil
}

// forgetInPointer keeps a later Continue from restarting what a person stopped.
func (d *Daemon) forgetInPointer(id string) {
	d.pointer.mu.Lock()
	defer d.pointer.mu.Unlock()
	d.pointer.found.Sessions = slices.DeleteFunc(slices.Clone(d.pointer.found.Sessions), func(s pointer.Session) bool { return s.ID == id })
}

// pointerEntry is zero for a session that the pointer does not list.
func (r *record) pointerEntry() pointer.Session {
	if r.Run == nil && !r.Restart || !r.listed() {
		return pointer.Session{}
	}
	return pointer.Session{ID: r.ID, Conversation: r.Conversation, Dir: r.Dir}
}

func (d *Daemon) ttl() time.Duration { return pointer.TTL(d.link.State().Lease) }

// refreshPointer leaves an earlier daemon's pointer alone while nothing runs.
func (d *Daemon) refreshPointer() {
	if len(d.runningSessions()) > 0 {
		d.writePointer()
	}
}

func (d *Daemon) writePointer() {
	d.pointer.mu.Lock()
	defer d.pointer.mu.Unlock()
	if !d.pointer.open {
		return
	}
	entries := []pointer.Session{}
	for _, s := range d.allSessions() {
		if entry := s.record.Load().pointerEntry(); entry.ID != "" {
			entries = append(entries, entry)
		}
	}
	d.notePointer(pointer.Write(d.paths.Pointer(), d.State.identity.ID(), d.boot, d.ttl(), entries))
}

func (d *Daemon) closePointer(how Ending) {
	d.refreshPointer()
	d.pointer.mu.Lock()
	defer d.pointer.mu.Unlock()
	if d.pointer.open && how == Shutdown {
		d.notePointer(pointer.Clear(d.paths.Pointer()))
	}
	d.pointer.open = false
}

func (d *Daemon) notePointer(err error) {
	if err != nil {
		d.Counters.Inc(countPointerErrors)
		d.Log.Error("write the pointer", zap.Error(err))
	}
}
