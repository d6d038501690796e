package supervisor

import (
	"context"
	"errors"
	"strings"
	"time"

	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// switchPatience is how long a person waits to hear whether a change of model or mode was made.
const switchPatience = 30 * time.Second

func getOffer(_ *server.Call, s *runner, _ protocol.SessionArgs) (protocol.Offer, error) {
	s.mu.Lock() // a commit could drop the body that the record names
	defer s.mu.Unlock()
	offer, err := s.Record().Choices(s.d.store.Body, s.d.allowance())
	return offer, s.d.store.Check(err)
}

func set(call *server.Call, s *runner, args protocol.SetArgs) (none protocol.None, _ error) {
	model, mode := strings.TrimSpace(args.Model), strings.TrimSpace(args.PermissionMode)
	if model == "" && mode == "" {
		return none, protocol.Errorf(protocol.CodeInvalid, "there is nothing to set").
			Fix("name a model or a permission mode")
	}
	if err := session.CheckModel(model); err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeout(call.Ctx, switchPatience)
	defer cancel()
	s.d.news.await(ctx, func() bool { // only an agent that has started says what it offers
		run := s.Record().Run
		return run == nil || run.Ready
	})
	if model == "" || mode == "" {
		return none, s.switchTo(ctx, model, mode, call.Actor)
	}
	// Only the agent can refuse a model, and a command that fails must not have widened the mode.
	err := s.Update(func(c *session.Change) error { return c.CheckMode(mode) })
	if err == nil {
		err = s.switchTo(ctx, model, "", call.Actor)
	}
	if err != nil {
		return none, err
	}
	if err := s.switchTo(ctx, "", mode, call.Actor); err != nil {
		return none, protocol.Errorf(protocol.CodeFailed, "only the model was changed: %s", protocol.Reason(err))
	}
	return none, nil
}

// switchTo changes the model or the mode, whichever is named, and waits for the agent's answer.
func (s *runner) switchTo(ctx context.Context, model, mode string, by protocol.Actor) error {
	var asked []session.Switch
	err := s.Update(func(c *session.Change) (err error) {
		asked, err = c.Set(model, mode, by)
		return err
	})
	if err != nil || len(asked) == 0 {
		return err
	}
	return s.awaitSwitch(ctx, asked[0])
}

// awaitSwitch waits for the notice that says how a switch went.
func (s *runner) awaitSwitch(ctx context.Context, w session.Switch) error {
	for {
		_, changed := s.d.store.Head()
		switch notice, err := s.d.store.Item(w.Notice); {
		case err == nil && notice.Level == protocol.LevelInfo:
			s.awaitPublished()
			return nil
		case err == nil:
			return protocol.Errorf(protocol.CodeFailed, "%s", notice.Text).
				Fix("see what the agent offers with: rcd set %s", s.Record().Slug).Offer(protocol.StepChooseSetting)
		case !errors.Is(err, journal.ErrNotFound):
			return s.d.store.Refusal(err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return protocol.Errorf(protocol.CodeFailed, "the agent has not yet answered the change of %s", w).
				Fix("the transcript will say whether it was made")
		}
	}
}
