package supervisor

import (
	"context"

	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

// guardLocked renews the guards before an agent starts, or rereads its rules.
func (s *runner) guardLocked() error {
	text, err := gate.RenewGuards(s.d.life.Life, s.Record())
	if err != nil || text == "" {
		return err
	}
	return s.changeLocked(warning(text))
}

// guardTurn renews the guards before a turn. An agent can follow the checkout's settings as it runs, so the scripts
// that those name must follow too. If that fails the queue is paused, and so no turn is due.
func (s *runner) guardTurn(ctx context.Context, r *session.Record) error {
	switch text, err := gate.RenewGuards(ctx, r); {
	case err == nil && text == "":
		return nil
	case err == nil:
		return s.change(warning(text))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return s.change(func(c *session.Change) {
			c.PauseQueue()
			c.NoticeOf(protocol.LevelError, "The prompt was not sent, because ", err)
		})
	}
}
