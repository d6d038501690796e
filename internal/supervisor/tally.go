package supervisor

import (
	"context"

	"rcd/internal/checks"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// tallyLocked notes a resting session's branch and counts its changes, in the background, if either may have changed.
func (s *runner) tallyLocked() {
	r := s.Record()
	busy := s.job != nil || s.tallying != nil || r.State == protocol.Working || r.State == protocol.Waiting
	if r.Tallied == r.Edits || busy || !r.Listed() {
		return
	}
	job, ctx := newFileJob(s.d.life.Work, session.JobTally)
	started := s.d.life.TryGo(func() {
		defer job.end()
		s.tally(ctx, r.Edits)
	})
	if started {
		s.tallying = job
	} else {
		job.end()
	}
}

// tally counts the changes as of that number of Edits.
func (s *runner) tally(ctx context.Context, edits int) {
	s.FollowBranch(ctx)
	var count *protocol.ChangeCount
	tree, err := s.Tree()
	if err == nil {
		limited, cancel := worktree.LimitRecording(ctx)
		defer cancel()
		count, err = tree.Unlanded(limited)
	}
	state := checks.Look(ctx, s)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		_ = s.changeLocked(func(c *session.Change) {
			c.Changes, c.Tallied = count, edits
			c.Checks().Compare(state, edits)
			if err != nil {
				c.Count(countTalliesMissed)
			}
		})
	}
	s.tallying = nil
	if s.Record().Edits != edits {
		s.tallyLocked()
	}
}

// FollowBranch records the branch that the session is on, since the agent may have switched.
func (s *runner) FollowBranch(ctx context.Context) {
	r := s.Record()
	if branch := r.Tree.CheckedOut(ctx); branch != "" && branch != r.Branch {
		_ = s.change(func(c *session.Change) { c.Branch = branch }) // the next tally tries again
	}
}
