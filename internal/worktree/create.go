package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/store"
)

// Create makes a planned branch and worktree. It leaves nothing on failure.
func Create(ctx context.Context, t Tree) error { return t.create(ctx, nil) }

func (t Tree) create(ctx context.Context, spare *Spare) error {
	defer Unplan(t)
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if disk.Exists(t.Path) {
		return &fs.PathError{Op: "create worktree", Path: t.Path, Err: fs.ErrExist}
	}
	err = t.createLocked(ctx, spare)
	if err != nil {
		return errors.Join(err, t.discardLocked(context.WithoutCancel(ctx)))
	}
	return nil
}

func (t Tree) createLocked(ctx context.Context, spare *Spare) error {
	// The base ref appears with the branch or not at all, so it proves whose they are.
	claim := []string{"create " + t.ref("base") + " " + t.Base}
	if !t.TakenOver {
		claim = append(claim, "create "+git.Heads+t.Branch+" "+cmp.Or(t.Start, t.Base))
	}
	if err := t.repo().UpdateRefs(ctx, claim...); err != nil {
		return err
	}
	if err := review.NoteTip(ctx, t.site()); err != nil {
		return err
	}
	return t.addWorktree(ctx, spare)
}

// checkoutWorkers is the setting that has files written on every core, unless the user has chosen, as for a spinning
// disk.
func (t Tree) checkoutWorkers(ctx context.Context) (string, error) {
	workers, err := git.In(t.Workspace).Lookup(ctx, "config", "--default=0", "--get", "checkout.workers")
	return "checkout.workers=" + workers, err
}

func (t Tree) addWorktree(ctx context.Context, spare *Spare) error {
	if err := os.MkdirAll(filepath.Dir(t.Path), 0o700); err != nil {
		return err
	}
	workers, err := t.checkoutWorkers(ctx)
	if err != nil {
		return err
	}
	add, keys := []string{"-c", workers, "worktree", "add", "--quiet"}, t.workspaceKeys()
	inSteps := len(keys) > 0 || t.Confined() || spare.fits(t)
	if inSteps {
		add = append(add, "--no-checkout")
	}
	// From the workspace, so that its sparse patterns carry over.
	err = git.In(t.Workspace).As(t.job()).Run(ctx, append(add, "--", t.Path, t.Branch)...)
	if err == nil && spare.fits(t) {
		spare.used = spare.moveInto(t) == nil // if not, the checkout writes the files
	}
	if err == nil && t.Confined() {
		err = t.checkOutConfined(ctx, keys, workers)
	} else if err == nil && inSteps {
		err = t.checkOut(ctx, keys, workers)
	}
	if err != nil {
		return err
	}
	return errors.Join(t.makeDir(), t.site().ReserveRefreshed(), t.copies().CopyHooks(ctx))
}

// makeDir is for a base that lacks the workspace's subfolder.
func (t Tree) makeDir() error {
	return t.site().WithFiles(func(files *os.Root) error { return files.MkdirAll(filepath.Clean(t.Folder()), 0o777) })
}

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
	storeErr := store.Remove(ctx, t.site()) // WarmUp may have made it
	return errors.Join(err, storeErr, Discard(ctx, t))
}

func (t Tree) discardLocked(ctx context.Context) error {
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
