package gate

import (
	"context"

	"rcd/internal/session"
	"rcd/internal/worktree"
)

// RenewGuards renews the worktree's copies of what guards the user's checkout: agents' settings, and git's hooks.
func RenewGuards(ctx context.Context, r *session.Record) (warning string, err error) {
	if r.OwnWorktree() == "" || r.Tree.Check() != nil { // a worktree that is gone has nothing to guard
		return "", nil
	}
	ctx, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	return r.Tree.Guard(ctx, worktree.Layout(r.Layout()))
}
