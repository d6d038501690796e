package supervisor

import (
	"context"
	"fmt"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/session"
)

// orphanPatience is how long a git command that outlived a daemon may take to finish, which leaves the least to repair.
const orphanPatience = 5 * time.Second

// recoverFiles ends what a dead daemon left running on the session's files. It holds back turns until repair has
// finished or undone the job that was cut short.
func (s *runner) recoverFiles() (repair func()) {
	r := s.Record()
	if r.Tree == nil || r.Job == "" && r.Script == "" && r.Setup != protocol.SetupRunning && !r.Provisional {
		return func() {}
	}
	if r.Script != "" {
		r.Tree.EndJobs(0)
	} else {
		r.Tree.EndJobs(orphanPatience)
	}
	if r.Provisional { // its files are about to be deleted
		return func() {}
	}
	job, ctx := newFileJob(s.d.life.Life, session.JobRestore)
	s.mu.Lock()
	s.job = job
	s.mu.Unlock()
	return func() {
		record, err := s.repairFiles(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = s.changeLocked(func(c *session.Change) {
			c.Count(countJobsCut)
			c.Edits++
			c.Scripts().Cut()
			if c.Setup == protocol.SetupRunning {
				c.Scripts().FailSetup(errSetupCut)
			}
			record(c)
			if err != nil {
				const format = "rcd could not put right the %s that it ended in: "
				c.NoticeOf(protocol.LevelError, fmt.Sprintf(format, c.Job), err)
			}
			c.Job = ""
		})
		s.endJobLocked()
	}
}

// repairFiles puts the files in a state that the session can go on from, and returns the change that says so.
func (s *runner) repairFiles(ctx context.Context) (record func(*session.Change), err error) {
	r, nothing := s.Record(), func(*session.Change) {}
	cutShort := "rcd ended in the middle of the " + string(r.Job)
	switch r.Job {
	case "", session.JobTeardown:
		return nothing, nil
	case session.JobRemove, session.JobRestore: // either way the session ends up out of the trash
		back, err := s.BringBack(ctx)
		if err != nil {
			return nothing, err
		}
		hasSetup := s.d.setups.Due(back.Tree)
		return func(c *session.Change) {
			c.Notice(protocol.LevelWarning, cutShort+". The session is in place, with all its files.")
			c.Scheduled.Discount(c.Edits)
			if setupUndone := c.Restore(back); setupUndone && hasSetup {
				c.Scripts().FailSetup(errSetupCut)
			}
		}, nil
	case session.JobMerge, session.JobUpdate:
		err = r.Tree.Settle(ctx)
	default:
	}
	return func(c *session.Change) {
		c.Notice(protocol.LevelWarning,
			cutShort+", which may or may not have happened. The review shows how things stand.")
		if r.Job != session.JobCommit && !r.Job.ReadsOnly() {
			c.PauseQueue()
			c.TellAgent(fmt.Sprintf("The user's %s of the files was cut short.", r.Job))
		}
	}, err
}
