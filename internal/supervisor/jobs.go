package supervisor

import (
	"context"
	"errors"

	"rcd/internal/protocol"
	"rcd/internal/session"
)

var errJobStopped = protocol.Errorf(protocol.CodeFailed, "the session was stopped")

// A fileJob is work on a session's files that is under way. It runs without the session's lock.
type fileJob struct {
	kind   session.JobKind
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// fileJobs is what a runner knows of the work on its files.
type fileJobs struct {
	// job is the one change under way. The other two only read the files. The runner's lock guards them.
	job, recording, tallying *fileJob
	// checkpointed is the prompt that has its checkpoint, and missed is why the last checkpoint failed.
	// Only dispatch uses them.
	checkpointed, missed string
}

func newFileJob(parent context.Context, kind session.JobKind) (*fileJob, context.Context) {
	ctx, cancel := context.WithCancelCause(parent)
	return &fileJob{kind, cancel, make(chan struct{})}, ctx
}

func (j *fileJob) end() {
	j.cancel(nil)
	close(j.done)
}

// beginJobLocked makes a job the session's one, if nothing is in its way.
func (s *runner) beginJobLocked(parent context.Context, kind session.JobKind) (context.Context, error) {
	r := s.Record()
	switch {
	case s.erased:
		return nil, session.ErrPurged
	case s.job != nil:
		return nil, protocol.Errorf(protocol.CodeConflict, "the session is busy with its %s", s.job.kind).
			Fix("wait for that, or end it with: rcd stop %s", r.Slug).OfferOn(r.ID, protocol.StepStop)
	case (s.dispatching || r.InTurn() || r.HeldTurn() != nil) && !kind.ReadsOnly() && !kind.Moves():
		return nil, protocol.Errorf(protocol.CodeConflict, "the agent is in the middle of a turn").
			Fix("wait for it, or end the turn with: rcd interrupt %s", r.Slug).OfferOn(r.ID, protocol.StepInterrupt)
	}
	job, ctx := newFileJob(parent, kind)
	s.job = job
	return ctx, nil
}

func (s *runner) endJobLocked() {
	s.job.end()
	s.job = nil
	s.relaunchLocked()
	s.settleLocked()
}

// RunJob journals a job, does it, and journals its end. If the daemon dies in between, the next one puts the files
// right.
func (s *runner) RunJob(ctx context.Context, job session.Job) error {
	begin := func() error {
		return s.changeLocked(func(c *session.Change) {
			c.Job = job.Kind
			c.Sync()
		})
	}
	end := func(outcome error) error {
		return s.changeLocked(func(c *session.Change) {
			c.Job = ""
			c.Edits++
			c.Sync()
			if outcome == nil {
				job.Then(c)
			}
		})
	}
	return s.doJob(ctx, job, begin, end)
}

// HoldJob implements trash.Session.
func (s *runner) HoldJob(ctx context.Context, job session.Job) error {
	return s.doJob(ctx, job, func() error { return nil }, func(error) error { return nil })
}

// doJob does a job without the lock, between begin and end, which run with it.
func (s *runner) doJob(ctx context.Context, job session.Job, begin func() error, end func(outcome error) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := job.Eligible(s.Record()); err != nil {
		return err
	}
	ctx, err := s.beginJobLocked(ctx, job.Kind)
	if err != nil {
		return err
	}
	defer s.endJobLocked()
	if err := begin(); err != nil {
		return err
	}
	s.mu.Unlock()
	outcome := job.Do(ctx)
	s.mu.Lock()
	return errors.Join(outcome, end(outcome))
}

// HaltJob cuts short the session's job, and waits for its end. A move is only waited for.
func (s *runner) HaltJob() {
	s.mu.Lock()
	job := s.job
	s.mu.Unlock()
	if job == nil {
		return
	}
	if !job.kind.Moves() {
		job.cancel(errJobStopped)
	}
	<-job.done
}

// HaltReaders ends the checkpoint and the tally of a session whose files are about to move.
func (s *runner) HaltReaders() {
	s.mu.Lock()
	jobs := []*fileJob{s.recording, s.tallying}
	s.mu.Unlock()
	for _, job := range jobs {
		if job != nil {
			job.cancel(errJobStopped)
			<-job.done
		}
	}
}
