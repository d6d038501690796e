package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/store"
)

// Discard undoes a Create whose session never started, even one that a crash
// cut short. It is safe to repeat.
func Discard(ctx context.Context, t Tree) error {
	if t.InPlace || !disk.Exists(t.GitDir) {
		return t.Purge(ctx)
	}
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return t.discardLocked(ctx)
}

// DiscardWithCommits is Discard for a tree in which only a setup or a hook has run, so that no commit there is work.
func DiscardWithCommits(ctx context.Context, t Tree) (err error) {
	t.closeSandbox()
	if disk.Exists(t.GitDir) {
		t.Start, err = t.repo().Commit(ctx, git.Heads+t.Branch)
	}
	return errors.Join(err, Discard(ctx, t))
}

func (t Tree) discardLocked(ctx context.Context) error {
	if err := store.Remove(ctx, t.site()); err != nil {
		return err
	}
	if claim, err := t.repo().Commit(ctx, t.ref("base")); claim == "" {
		return err
	}
	if err := errors.Join(t.removeLayer(), disk.RemoveAll(t.Path)); err != nil {
		return err
	}
	return t.forgetLocked(ctx, cmp.Or(t.Start, t.Base))
}

// forgetLocked deletes what rcd put into the repository for t. The branch goes
// only if rcd made it, it is still at tip, and nobody has it checked out.
func (t Tree) forgetLocked(ctx context.Context, tip string) error {
	g := t.repo()
	refs, err := g.Refs(ctx, t.ref(""))
	if err != nil || len(refs) == 0 {
		return err
	}
	if !t.InPlace {
		if err := errors.Join(disk.RemoveAll(t.adminDir()), t.deleteBranch(ctx, tip)); err != nil {
			return err
		}
		_ = os.Remove(filepath.Dir(t.trashPath())) // these go only once empty
		if t.Confined() {
			_ = os.Remove(filepath.Dir(t.layerDir()))
		}
		_ = os.Remove(filepath.Dir(t.Path))
	}
	return g.UpdateRefs(ctx, git.Deletions(refs)...)
}

func (t Tree) deleteBranch(ctx context.Context, tip string) error {
	g := t.repo()
	now, err := g.Commit(ctx, git.Heads+t.Branch)
	if t.TakenOver || now == "" || now != tip {
		return err
	}
	if elsewhere, err := g.CheckoutOf(ctx, t.Branch); err != nil || elsewhere != "" {
		return err
	}
	return g.Run(ctx, "branch", "--quiet", "-D", "--", t.Branch)
}
