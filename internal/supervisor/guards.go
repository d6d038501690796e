package supervisor

import (
	"context"

	"rcd/internal/agent"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// layout says where a session's agent looks for its project-level files.
func layout(r *session.Record) agent.Layout {
	if reader, ok := r.Driver().(agent.ProjectReader); ok && r.Confined() { // it cannot see the main checkout
		return reader.Layout("")
	} else if ok {
		return reader.Layout(r.Tree.MainCheckout())
	}
	return agent.Layout{}
}

// ownEnv is what a session adds to its agent's environment.
func ownEnv(r *session.Record) []string {
	if r.Tree == nil {
		return r.Ports.Env()
	}
	return append(r.Ports.Env(), r.Tree.GitEnv()...)
}

// renewGuards renews the worktree's copies of what guards the user's checkout: agents' settings, and git's hooks.
func renewGuards(ctx context.Context, r *session.Record) (warning string, err error) {
	if r.OwnWorktree() == "" || r.Tree.Check() != nil { // a worktree that is gone has nothing to guard
		return "", nil
	}
	ctx, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	return r.Tree.Guard(ctx, worktree.Layout(layout(r)))
}

// guardLocked renews the guards before an agent starts, or rereads its rules.
func (s *runner) guardLocked() error {
	text, err := renewGuards(s.d.life.Life, s.Record())
	if err != nil || text == "" {
		return err
	}
	return s.changeLocked(warning(text))
}

// guardTurn renews the guards before a turn. An agent can follow the checkout's settings as it runs, so the scripts
// that those name must follow too. If that fails the queue is paused, and so no turn is due.
func (s *runner) guardTurn(ctx context.Context, r *session.Record) error {
	switch text, err := renewGuards(ctx, r); {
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
