package supervisor

import "rcd/internal/protocol"

// tallyLocked counts a resting session's changes in the background, if they may differ from the last count.
func (s *session) tallyLocked() {
	r := s.record.Load()
	busy := s.job != nil || s.tallying != nil || r.State == protocol.Working || r.State == protocol.Waiting
	if r.Tallied == r.Edits || busy || !r.listed() || !s.d.enter(&s.d.tasks) {
		return
	}
	job, ctx := newFileJob(s.d.work, jobTally)
	s.tallying = job
	go func() {
		defer s.d.tasks.Done()
		defer job.end()
		var count *protocol.ChangeCount
		tree, err := s.tree()
		if err == nil {
			limited, cancel := limitRecording(ctx)
			defer cancel()
			count, err = tree.Unlanded(limited)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			_ = s.updateLocked(func(c *change) error {
				if c.Changes, c.Tallied = count, r.Edits; err != nil {
					c.count(countTalliesMissed)
				}
				return nil
			})
		}
		if s.tallying = nil; s.record.Load().Edits != r.Edits {
			s.tallyLocked()
		}
	}()
}
