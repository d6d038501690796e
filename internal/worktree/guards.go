package worktree

import (
	"context"
	"errors"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/inventory"
	"rcd/internal/worktree/private"
)

// A Layout says where an agent looks for its project-level files.
type Layout = copies.Layout

func (t Tree) copies() copies.Target { return copies.Target{Site: t.site()} }

// Guard brings the worktree's copies of the agent's project-level files and of git's hooks up to date.
// It returns a warning if some of them cannot be kept out of the review.
func (t Tree) Guard(ctx context.Context, layout Layout) (warning string, err error) {
	if err := t.CatchUp(ctx); err != nil {
		warning = "The session's sandbox and the repository are out of step: " + protocol.WithRemedy(err) + " "
	}
	shown, err := t.copies().Guard(ctx, layout)
	return strings.TrimSpace(warning + shown), err
}

// RevealEdits makes the copies that the session has edited count as its work.
func (t Tree) RevealEdits() error { return t.copies().RevealEdits() }

// renewHooks brings the copies of git's hooks up to date before they run. A stale one would pass for the session's.
func (t Tree) renewHooks(ctx context.Context) error {
	if err := t.Check(); err != nil || t.InPlace {
		return err
	}
	return errors.Join(t.copies().CopyHooks(ctx), private.RenewHooks(ctx, t.site()))
}

// AsSetup calls setup, whose changes to the included files do not count as the session's edits, and whose
// output does not hold an entry of the trash.
func (t Tree) AsSetup(ctx context.Context, setup func() error) error {
	return inventory.NoteSetup(ctx, t.site(), func() error { return t.copies().AsSetup(setup) })
}
