package worktree

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/rollback"
	"rcd/internal/worktree/store"
)

// unfinished names what git is in the middle of, by the file that it keeps meanwhile.
var unfinished = map[string]string{
	"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert",
	"rebase-merge": "rebase", "rebase-apply": "rebase",
}

// A Fork makes a worktree with the commits and files of a session.
type Fork struct {
	from Tree
	head string
	// Warning names what Create has left out.
	Warning string
}

// Fork prepares to copy the session's work. Nothing may change that until Create has returned.
func (t Tree) Fork(ctx context.Context) (*Fork, error) {
	if err := cmp.Or(t.Check(), private.Sync(ctx, t.site())); err != nil {
		return nil, err
	}
	gitDir := filepath.Dir(t.site().IndexPath())
	if l, confined := t.Layer(); confined {
		gitDir = l.Git()
	}
	head, err := t.work().Commit(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if head == "" || t.Private {
		return nil, protocol.Errorf(protocol.CodeInvalid, "the files in %s belong to no commit", t.Dir).
			Fix("commit them once, then fork again")
	}
	for file, work := range unfinished {
		if disk.Exists(filepath.Join(gitDir, file)) {
			return nil, protocol.Errorf(protocol.CodeConflict, "the session's files are in the middle of a %s", work).
				Fix("finish or abort that, then fork again")
		}
	}
	return &Fork{from: t, head: head}, nil
}

// Place has a planned tree begin at the session's commit, and count the same commits as its own work. The commits
// under a session in the user's own files are the user's. A nil Fork changes nothing.
func (f *Fork) Place(t *Tree) {
	switch {
	case f == nil:
	case f.from.InPlace:
		t.Base = f.head
	default:
		t.Base, t.BaseBranch, t.Start = f.from.Base, f.from.BaseBranch, f.head
	}
}

// Create is the function Create for a tree that Place has had. After a failure the caller discards the tree.
// A nil Fork adds nothing to it.
func (f *Fork) Create(ctx context.Context, t Tree) (err error) {
	if err := Create(ctx, t); err != nil || f == nil {
		return err
	}
	if err := f.copyMarks(ctx, t); err != nil {
		return err
	}
	f.Warning, err = rollback.Copy(ctx, f.from.site(), t.site(), f.head)
	return err
}

// copyMarks gives the fork the refs that say what has been merged and updated, so that both have the same review.
func (f *Fork) copyMarks(ctx context.Context, t Tree) error {
	if f.from.InPlace {
		return nil
	}
	own := f.from.ref("")
	refs, err := t.repo().Refs(ctx, own+"base", own+"merged*", own+"landed*", own+"tips/")
	if err != nil || len(refs) == 0 {
		return err
	}
	var updates []string
	for name, commit := range refs {
		updates = append(updates, "update "+t.ref(strings.TrimPrefix(name, own))+" "+commit)
	}
	return t.repo().UpdateRefs(ctx, updates...)
}

// Unchanged reports whether the files and the commit are as they were before the session's first turn.
// If unsure, it says no.
func (t Tree) Unchanged(ctx context.Context) bool {
	s, now, err := store.OpenSnapshot(ctx, t.site())
	if err != nil {
		return false
	}
	defer s.Close()
	first, _, err := s.Find(1)
	return err == nil && first.Tree == now.Tree && first.Head == now.Head && len(now.Omissions()) == 0
}
