package supervisor

import (
	"context"

	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// turnIsDueLocked reports whether the agent should get a prompt now.
func (s *runner) turnIsDueLocked() bool {
	r := s.Record()
	filesInUse := s.job != nil && !s.job.kind.ReadsOnly()
	return r.BetweenTurns() && r.NextPrompt() >= 0 && !s.stopping && !filesInUse
}

// dispatch gives the agent its next prompt. One runs at a time.
func (s *runner) dispatch() {
	err := s.beginTurn()
	if err != nil {
		s.stall()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.checkpointed = ""
	}
	s.dispatching = false
	s.settleLocked()
}

// beginTurn prepares a turn and commits its start. The slow steps run without the lock, so a person may stop the
// session or cancel the prompt meanwhile, and each step asks again whether a turn is due. An error means: try again.
func (s *runner) beginTurn() error {
	s.d.readKeys()
	s.mu.Lock()
	err := s.renewKeysLocked()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	if ran, err := s.beforeTurn(s.guardTurn); !ran || err != nil {
		return err
	}
	if ran, err := s.beforeTurn(s.checkpoint); !ran || err != nil { // one that was cut short is simply made again
		return nil
	}
	var prefaces []session.Preface
	for _, addOn := range s.d.addOns {
		if preface := addOn.BeforeTurn(s); preface != nil {
			prefaces = append(prefaces, preface)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.turnIsDueLocked() {
		return nil
	}
	r := s.Record()
	files := readAttachments(s.d.attachments, s.id, r.Queue[r.NextPrompt()].Attachments)
	return s.changeLocked(func(c *session.Change) { c.BeginTurn(files, prefaces...) })
}

// beforeTurn runs a step on the session's files if a turn is due. A removal can cut it short.
func (s *runner) beforeTurn(step func(context.Context, *session.Record) error) (ran bool, _ error) {
	s.mu.Lock()
	if !s.turnIsDueLocked() {
		s.mu.Unlock()
		return false, nil
	}
	r := s.Record()
	job, ctx := newFileJob(s.d.life.Work, session.JobCheckpoint)
	defer job.end()
	s.recording = job
	s.mu.Unlock()

	err := step(ctx, r)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.recording = nil
	return true, err
}

// checkpoint records the files before the next prompt. If that fails the turn goes on, with a warning. It returns an
// error only if it was cut short.
func (s *runner) checkpoint(ctx context.Context, r *session.Record) error {
	prompt := r.Queue[r.NextPrompt()]
	if s.checkpointed == prompt.ID { // the journal refused the turn, and this is a retry
		return nil
	}
	s.checkpointed = prompt.ID
	if r.Unrecorded != "" {
		s.d.Counters.Inc(session.CountCheckpointsMissed)
		return nil
	}
	limited, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	err := r.Tree.Checkpoint(limited, prompt.Body.Text)
	if err == nil || ctx.Err() != nil {
		s.missed = ""
		return err
	}
	s.d.Counters.Inc(session.CountCheckpointsMissed)
	if reason := protocol.WithRemedy(err); reason != s.missed {
		s.missed = reason
		const lead = "Turns go on without checkpoints, because the files cannot be recorded: "
		_ = s.change(func(c *session.Change) { c.NoticeOf(protocol.LevelWarning, lead, err) })
	}
	return nil
}

// warning is the change that puts one in the transcript.
func warning(text string) func(*session.Change) {
	return func(c *session.Change) { c.Notice(protocol.LevelWarning, text) }
}
