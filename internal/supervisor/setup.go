package supervisor

import (
	"context"
	"errors"
	"io"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

var errSetupCut = errors.New("rcd ended before it had finished")

// filesUnreadyLocked reports whether an agent must not start yet.
func (s *runner) filesUnreadyLocked() bool {
	r := s.Record()
	return r.Setup != "" || r.Trash != nil || s.job != nil && s.job.kind.Moves()
}

// resumeWhenReadyLocked is resumeLocked while the files are not ready. It makes the change now, runs the setup if
// that is due, and leaves the agent's start to the end of the job.
func (s *runner) resumeWhenReadyLocked(then func(*session.Change) error) error {
	if err := session.NotInTrash(s.Record()); err != nil {
		return err
	}
	if err := s.d.sessions.takePlace(s); err != nil {
		return err
	}
	defer s.settleLocked()
	wanted := func(c *session.Change) error {
		err := then(c)
		c.Restart = true
		return err
	}
	if s.job != nil && (s.job.kind == session.JobSetup || s.job.kind.Moves()) {
		return s.updateLocked(wanted)
	}
	_, err := s.beginSetupLocked(wanted)
	return err
}

// beginSetupLocked makes a change and starts the setup. done closes when that has ended.
func (s *runner) beginSetupLocked(then func(*session.Change) error) (done <-chan struct{}, _ error) {
	leave, ok := s.d.life.EnterTask()
	if !ok {
		return nil, server.ErrClosing
	}
	ctx, err := s.beginJobLocked(s.d.life.Work, session.JobSetup)
	if err != nil {
		leave()
		return nil, err
	}
	done = s.job.done
	err = s.updateLocked(func(c *session.Change) error {
		c.Setup, c.Failure = protocol.SetupRunning, nil
		return then(c)
	})
	if err != nil {
		s.endJobLocked()
		leave()
		return nil, err
	}
	go func() {
		defer leave()
		outcome := s.runSetup(ctx)
		s.endSetup(ctx, outcome)
	}()
	return done, nil
}

// SetUp implements trash.Session. The record says how it went.
func (s *runner) SetUp(ctx context.Context) {
	s.mu.Lock()
	done, err := s.beginSetupLocked(func(*session.Change) error { return nil })
	s.mu.Unlock()
	if err == nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

func (s *runner) runSetup(ctx context.Context) error {
	tree, err := s.Tree()
	if err != nil {
		return err
	}
	if err := tree.Check(); err != nil {
		return err
	}
	// Broken settings are reported only after the files are in, since a person may choose to skip them.
	settings, settingsErr := s.d.setups.Settings(tree)
	if tree.NeedsFilling(settings.Copy...) {
		limited, cancel := settings.Limit(ctx)
		defer cancel()
		fill := func(out io.Writer) error { return tree.Fill(limited, out, settings.Copy...) }
		_, err = s.runScript(ctx, "Setup", "copy included files, check out submodules", fill)
	}
	if err != nil || settings.Setup == "" {
		return errors.Join(err, settingsErr)
	}
	return tree.AsSetup(ctx, func() error {
		_, err := s.RunCommand(ctx, tree, settings, "Setup", settings.Setup)
		return err
	})
}

// endSetup records how a setup went, and waits for a journal that cannot take that yet.
func (s *runner) endSetup(ctx context.Context, outcome error) {
	record := func(c *session.Change) {
		c.Scripts().Cut()
		switch {
		case outcome == nil:
			c.Setup = ""
		case ctx.Err() != nil && !c.WantsRun():
			c.Setup, c.Restart = protocol.SetupFailed, false
			c.Notice(protocol.LevelInfo, "Stopped in the middle of the setup. A prompt runs it again.")
		case s.d.life.Work.Err() != nil:
			c.Scripts().FailSetup(errSetupCut)
		default:
			c.Scripts().FailSetup(outcome)
		}
	}
	for {
		s.mu.Lock()
		if err := s.changeLocked(record); err == nil || ctx.Err() != nil {
			s.endJobLocked()
			s.mu.Unlock()
			return
		}
		s.mu.Unlock()
		s.stall()
	}
}

func retrySetup(call *server.Call, s *runner, args protocol.SetupArgs) (none protocol.None, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r := s.Record(); {
	case r.Tree.InPlace:
		return none, protocol.Errorf(protocol.CodeInvalid, "a session in your own directory has no setup").
			Fix("run the command yourself in %s", r.Dir)
	case r.Run != nil:
		return none, protocol.Errorf(protocol.CodeConflict, "the agent is running, so the setup is over").
			Fix("to run it again, first run: rcd stop %s", r.Slug).Offer(protocol.StepStop)
	case !args.Skip:
		return none, s.resumeWhenReadyLocked(always(func(c *session.Change) { c.Answer(call.ID, none) }))
	case r.Setup != protocol.SetupFailed:
		return none, protocol.Errorf(protocol.CodeConflict, "only a setup that failed or was stopped can be skipped").
			Fix("stop one that is running with: rcd stop %s", r.Slug).Offer(protocol.StepStop)
	}
	defer s.relaunchLocked()
	return none, s.changeLocked(func(c *session.Change) {
		c.Setup, c.Failure, c.Restart = "", nil, true
		c.Notice(protocol.LevelWarning, "The setup was skipped.")
		c.Answer(call.ID, none)
	})
}
