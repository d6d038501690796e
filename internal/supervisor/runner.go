package supervisor

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"rcd/internal/addon"
	"rcd/internal/base/awake"
	"rcd/internal/checks"
	"rcd/internal/desk"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/sessionhandle"
)

// A runner runs one session: it commits the changes to its record, carries out their effects, and holds its agent.
type runner struct {
	d  *Daemon
	id string
	// record is the last committed, and view is nil while clients may not see the session.
	record atomic.Pointer[session.Record]
	view   atomic.Pointer[protocol.Session]
	memory sync.Map // the add-ons'
	membership

	mu     sync.Mutex
	handle *sessionhandle.Handle
	// ended closes once the end of handle's run has been recorded, or that has failed.
	ended chan struct{}
	// stopping is set once the agent has been told to stop, even if that could not be recorded.
	stopping    bool
	dispatching bool
	// atDesk is set from when a person asks for the agent's own terminal program until that is started.
	atDesk *protocol.OpenDeskArgs
	alarm  *time.Timer
	// recorder takes the checkpoints of the turns that are typed there.
	recorder desk.Recorder
	// notBefore holds back an alarm whose work could not be done.
	notBefore time.Duration
	// journalStalled is set while the agent's output or its next prompt waits for a journal that refuses it.
	journalStalled bool
	// erased is set once the session is purged, for a command that still holds the runner.
	erased bool
	fileJobs
}

func (s *runner) ID() string              { return s.id }
func (s *runner) Record() *session.Record { return s.record.Load() }
func (s *runner) View() *protocol.Session { return s.view.Load() }
func (s *runner) Memory() *sync.Map       { return &s.memory }

func clock() session.Clock { return session.Clock{Now: time.Now(), Awake: awake.Now()} }

// env is the world as a change sees it now.
func (d *Daemon) env() session.Env {
	return session.Env{
		Clock: clock(), Boot: d.boot, Config: &d.Config, Allowed: d.allowance(), Unattended: d.nobodyCanAnswer(),
		Masker: d.keys.Masker(), KeyFile: d.paths.KeyFile(), OtherWriter: d.sessions.otherWriter,
		HasCheck: checks.Configured(d.workspaces),
	}
}

// Update applies a change to a copy of the record and commits it. Only then does the agent or any client hear of
// it. After an error nothing has changed.
func (s *runner) Update(apply func(*session.Change) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.updateLocked(apply)
}

// change is Update with an apply that cannot refuse.
func (s *runner) change(apply func(*session.Change)) error { return s.Update(always(apply)) }

func (s *runner) changeLocked(apply func(*session.Change)) error {
	return s.updateLocked(always(apply))
}

func always(apply func(*session.Change)) func(*session.Change) error {
	return func(c *session.Change) error {
		apply(c)
		return nil
	}
}

// answer is Update for a command that has no result.
func (s *runner) answer(call *server.Call, apply func(*session.Change) error) (protocol.None, error) {
	return protocol.None{}, s.Update(answering(call, apply))
}

func answering(call *server.Call, apply func(*session.Change) error) func(*session.Change) error {
	return func(c *session.Change) error {
		c.Answer(call.ID, protocol.None{})
		return apply(c)
	}
}

func (s *runner) updateLocked(apply func(*session.Change) error) error {
	release := s.d.server.HoldItems(s.id)
	defer release()
	effects, err := s.commitLocked(apply)
	if err != nil {
		return err
	}
	s.storeFilesLocked(effects.Files)
	s.settleLocked(effects.Editing...)
	return nil
}

// commitLocked is the one path by which a record changes.
func (s *runner) commitLocked(apply func(*session.Change) error) (none session.Effects, _ error) {
	if s.erased {
		return none, session.ErrPurged
	}
	d, old := s.d, s.Record()
	env := d.env()
	env.Stopping = s.stopping
	c, err := session.Begin(old, old.Driver().New(), d.store, env)
	if err != nil {
		return none, d.store.Refusal(err)
	}
	if err := apply(c); err != nil {
		d.countRefusal(err)
		return none, err
	}
	next, err := c.Seal()
	if err != nil {
		return none, d.store.Refusal(err)
	}
	if err := d.store.Commit(next.Batch); err != nil {
		return none, err
	}

	s.journalStalled = false
	s.record.Store(next.Record)
	if next.Batch.Entry != nil {
		d.sessions.keep(s)
	}
	for name, n := range next.Counts {
		d.Counters.Add(name, n)
	}
	if s.handle != nil { // otherwise holdLocked gives them to the agent that is about to start
		for _, input := range next.Inputs {
			s.handle.Write(input.N, input.Data)
		}
	}
	if old.PointerEntry() != next.Record.PointerEntry() {
		d.pointer.Write(d.ttl())
	}
	if next.TurnWentWell {
		d.board.AgentWorks(old.Agent)
	}
	return next.Effects, nil
}

func (d *Daemon) countRefusal(err error) {
	if refusal, counted := errors.AsType[session.Refusal](err); counted {
		d.Counters.Inc(refusal.Counter)
	}
}

// storeFilesLocked stores the images that a committed change has attached. Clients have not yet seen its items.
func (s *runner) storeFilesLocked(files []session.File) {
	for _, file := range files {
		if err := s.d.attachments.Put(s.id, file.Attachment, file.Data); err != nil {
			// If this fails too, a client that asks for the image is told that it is gone.
			_, _ = s.commitLocked(always(func(c *session.Change) { c.Detach(file) }))
		}
	}
}

// settleLocked does whatever the committed record calls for. It is safe to repeat. editing lists the files that the
// last change set out to write.
func (s *runner) settleLocked(editing ...string) {
	r := s.Record()
	if s.hasPlace && r.Run == nil && !r.WantsRun() && !r.Provisional {
		s.d.sessions.leavePlace(s)
	}
	if r.Run != nil && r.Run.Stopping == session.StopUnfit {
		s.stopHolderLocked(nil)
	}
	s.publishLocked()
	s.setAlarmLocked()
	s.tallyLocked()
	s.d.checks.Follow(s)
	s.recorder.Follow(s.d.life, s)
	s.d.lookout.Follow(s)
	s.tellAddOnsLocked(editing)
	if s.turnIsDueLocked() && !s.dispatching {
		s.dispatching = s.d.life.TryGo(s.dispatch)
	}
}

func (s *runner) tellAddOnsLocked(editing []string) {
	for _, addOn := range s.d.addOns {
		addOn.Settled(s, addon.News{Editing: editing, JobRuns: s.job != nil})
	}
}

// Refresh implements addon.Session.
func (s *runner) Refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.erased {
		s.publishLocked()
		s.tellAddOnsLocked(nil)
	}
}
