package worktree

import (
	"context"

	"rcd/internal/protocol"
	"rcd/internal/worktree/folder"
	"rcd/internal/worktree/landing"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/rollback"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// This file has what can be done with a session's work. The function that each method calls has the details.

// Checkpoint records the files before a turn.
func (t Tree) Checkpoint(ctx context.Context, prompt string) error {
	return store.BeforeTurn(ctx, t.site(), prompt)
}

// CheckpointIf is Checkpoint for a turn that may begin by itself. Once the files have been read, undisturbed must
// confirm that it has not, or nothing is kept.
func (t Tree) CheckpointIf(ctx context.Context, prompt string, undisturbed func() error) error {
	s, now, err := store.OpenSnapshot(ctx, t.site())
	if err != nil {
		return err
	}
	defer s.Close()
	if err := undisturbed(); err != nil {
		return err
	}
	return s.Keep(ctx, now, protocol.BeforeTurn, prompt)
}

// WarmUp does the part of the first Checkpoint that depends on no file's content: it makes the store if Create could
// not, and refreshes the index if the checkout is a second old.
func (t Tree) WarmUp(ctx context.Context) error {
	if err := store.Make(ctx, t.site()); err != nil {
		return err
	}
	t.site().ReadingIndex(ctx)
	return nil
}

// Checkpoints lists the session's checkpoints, oldest first.
func (t Tree) Checkpoints(ctx context.Context) ([]protocol.Checkpoint, error) {
	return store.List(ctx, t.site())
}

// ForgetPrompts erases the starts of prompts that label the checkpoints.
func (t Tree) ForgetPrompts(ctx context.Context) error { return store.ForgetPrompts(ctx, t.site()) }

// Migrate moves what an earlier version of rcd kept in the user's repository into the session's store.
func (t Tree) Migrate(ctx context.Context) error { return store.Migrate(ctx, t.site()) }

// Review lists what the session would bring to its base branch or, given a checkpoint, what the next turn changed.
func (t Tree) Review(ctx context.Context, checkpoint int) (protocol.Review, error) {
	return review.Show(ctx, t.site(), checkpoint)
}

// Among keeps those of a review's files that are, or lie in, one of the named paths.
func (t Tree) Among(files []protocol.ChangedFile, names []string) ([]protocol.ChangedFile, error) {
	return review.Among(t.site(), files, names)
}

// Patch returns the diff between two states that Review named.
func (t Tree) Patch(ctx context.Context, args protocol.PatchArgs) (protocol.FileText, error) {
	return review.Patch(ctx, t.site(), args)
}

// Unlanded totals the review, or returns nil if nothing is left to commit or merge.
func (t Tree) Unlanded(ctx context.Context) (*protocol.ChangeCount, error) {
	return review.Unlanded(ctx, t.site())
}

// Read returns a file as it is on disk.
func (t Tree) Read(name string) (protocol.FileText, error) { return review.Read(t.site(), name) }

// ReadBlob returns the size of a file in a state that Review named, and its bytes unless they are more than limit.
func (t Tree) ReadBlob(ctx context.Context, state, name string, limit int64) ([]byte, int64, error) {
	return review.ReadBlob(ctx, t.site(), state, name, limit)
}

// A Folder reads a session's files for a client.
type Folder = folder.Folder

// OpenFolder opens the session's files for one request. The caller closes the result.
func (t Tree) OpenFolder() (*Folder, error) { return folder.Open(t.site()) }

// ShownPath returns a path as a client gets it.
func ShownPath(path string) string { return tell.Path(path) }

// ReadAfter returns a file as the turn after a checkpoint left it.
func (t Tree) ReadAfter(ctx context.Context, checkpoint int, name string) (protocol.FileText, error) {
	return review.ReadAfter(ctx, t.site(), checkpoint, name)
}

// Touched lists the paths under Dir that differ from the base, relative to Dir, and returns that base for Original.
func (t Tree) Touched(ctx context.Context) (paths []string, base string, _ error) {
	return review.Touched(ctx, t.site())
}

// Original returns the text that a path from Touched has in base, which is empty if it is not there.
func (t Tree) Original(ctx context.Context, base, path string, limit int) (string, error) {
	return review.Original(ctx, t.site(), base, path, limit)
}

// Revert returns files, or whole folders, to the review's base.
func (t Tree) Revert(ctx context.Context, names []string, confirm string) (protocol.Change, error) {
	return rollback.Revert(ctx, t.site(), names, confirm)
}

// Rewind returns the files to a checkpoint.
func (t Tree) Rewind(ctx context.Context, args protocol.RewindArgs) (protocol.Change, error) {
	return rollback.Rewind(ctx, t.site(), args)
}

// Commit commits the state that was reviewed.
func (t Tree) Commit(ctx context.Context, args protocol.CommitArgs) (protocol.Change, error) {
	if err := t.renewHooks(ctx); err != nil {
		return protocol.Change{}, err
	}
	return landing.Commit(ctx, t.site(), args)
}

// followBase gives BaseBranch its new name, if the user has renamed it.
func (t *Tree) followBase(ctx context.Context) error {
	if err := t.Check(); err != nil || t.InPlace {
		return err
	}
	marks, err := review.ReadMarks(ctx, t.site())
	if err == nil {
		t.BaseBranch = marks.Branch
	}
	return err
}

// Merge lands the session's commits in a branch. It sets BaseBranch if that was missing.
func (t *Tree) Merge(ctx context.Context, args protocol.MergeArgs) (protocol.Change, error) {
	return t.MergeIf(ctx, args, nil)
}

// MergeIf is Merge, which lands only what admit returns nil for. admit must not wait, since the repository is locked.
func (t *Tree) MergeIf(ctx context.Context, args protocol.MergeArgs, admit func(Trial) error) (protocol.Change, error) {
	if err := t.followBase(ctx); err != nil {
		return protocol.Change{}, err
	}
	if err := t.fetchForPush(ctx, args); err != nil {
		return protocol.Change{}, err
	}
	merged, err := landing.Merge(ctx, (*site.Site)(t), args, admit)
	return t.pushMerged(ctx, args, merged), err
}

// Settle finishes or takes back a merge or update that was cut short.
func (t Tree) Settle(ctx context.Context) error {
	_ = t.DropTrial() // the next trial, or the purge, deletes what stays
	return landing.Settle(ctx, t.site())
}
