package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/store"
)

// Create makes a planned branch, worktree and store. It leaves nothing on failure.
func Create(ctx context.Context, t Tree) error { return creation{tree: t}.run(ctx) }

// A creation is the making of one worktree.
type creation struct {
	tree Tree
	// spare may have the files already. It is nil as a rule.
	spare *Spare
}

func (c creation) run(ctx context.Context) error {
	t := c.tree
	defer Unplan(t)
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if disk.Exists(t.Path) {
		return &fs.PathError{Op: "create worktree", Path: t.Path, Err: fs.ErrExist}
	}
	err = c.runLocked(ctx)
	if err != nil {
		return errors.Join(err, t.discardLocked(context.WithoutCancel(ctx)))
	}
	return nil
}

func (c creation) runLocked(ctx context.Context) error {
	if err := c.claim(ctx); err != nil {
		return err
	}
	// The store needs none of the files. If it cannot be made now, the first checkpoint tries again and says why not.
	var storing sync.WaitGroup
	defer storing.Wait()
	storing.Go(func() { _ = store.Make(ctx, c.tree.site()) })
	return c.addWorktree(ctx)
}

// claim makes all of the session's refs. The base ref appears with the branch or not at all, so it proves whose they
// are.
func (c creation) claim(ctx context.Context) error {
	t := c.tree
	refs, err := review.FirstNote(ctx, t.site())
	if err != nil {
		return err
	}
	refs = append(refs, "create "+t.ref("base")+" "+t.Base, store.Anchoring(t.site()))
	if !t.TakenOver {
		refs = append(refs, "create "+git.Heads+t.Branch+" "+cmp.Or(t.Start, t.Base))
	}
	return t.repo().UpdateRefs(ctx, refs...)
}

// checkoutSettings are those of the user's settings that a new worktree depends on.
type checkoutSettings struct {
	// workers is the setting that has files written on every core, unless the user has chosen, as for a spinning disk.
	workers string
	// hooksPath is set if core.hooksPath is.
	hooksPath bool
}

func readCheckoutSettings(ctx context.Context, workspace string) (checkoutSettings, error) {
	s := checkoutSettings{workers: "checkout.workers=0"}
	found, err := git.In(workspace).Lookup(ctx, "config", "-z", "--get-regexp", `^(checkout\.workers|core\.hookspath)$`)
	for _, record := range git.SplitNUL(found) { // the strongest comes last
		if key, value, _ := strings.Cut(record, "\n"); key == "checkout.workers" {
			s.workers = key + "=" + value
		} else {
			s.hooksPath = true
		}
	}
	return s, err
}

func (c creation) addWorktree(ctx context.Context) error {
	t, spare := c.tree, c.spare
	if err := os.MkdirAll(filepath.Dir(t.Path), 0o700); err != nil {
		return err
	}
	settings, err := readCheckoutSettings(ctx, t.Workspace)
	if err != nil {
		return err
	}
	add, keys := []string{"-c", settings.workers, "worktree", "add", "--quiet"}, workspaceKeys(t)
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
		err = c.checkOutConfined(ctx, keys, settings)
	} else if err == nil && inSteps {
		err = c.checkOut(ctx, keys, settings)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(makeDir(t), t.site().ReserveRefreshed()); err != nil || !settings.hooksPath {
		return err
	}
	return t.copies().CopyHooks(ctx)
}

// makeDir is for a base that lacks the workspace's subfolder.
func makeDir(t Tree) error {
	return t.site().WithFiles(func(files *os.Root) error { return files.MkdirAll(filepath.Clean(t.Folder()), 0o777) })
}

// checkOutConfined fills a worktree that was added with --no-checkout. The files may be a stranger's, so their
// attributes choose no filter, and the hook runs in the sandbox.
func (c creation) checkOutConfined(ctx context.Context, keys []string, settings checkoutSettings) error {
	t := c.tree
	if err := linkKeys(t.adminDir(), keys); err != nil {
		return err
	}
	if err := t.work().CheckingOut().Run(ctx, "-c", settings.workers, "reset", "--quiet", "--hard"); err != nil {
		return err
	}
	if err := private.Sync(ctx, t.site()); err != nil {
		return err
	}
	hooks, err := c.hooksFolder(ctx, settings)
	if err != nil || !disk.Exists(filepath.Join(hooks, "post-checkout")) {
		return err
	}
	return runPostCheckout(ctx, t.site().Inside().As(t.job()))
}

// checkOut completes a worktree that was added with --no-checkout, once git-crypt can find the keys from there.
func (c creation) checkOut(ctx context.Context, keys []string, settings checkoutSettings) error {
	t := c.tree
	if err := linkKeys(t.adminDir(), keys); err != nil {
		return err
	}
	g := t.work().As(t.job())
	if err := g.Run(ctx, "-c", settings.workers, "reset", "--quiet", "--hard"); err != nil {
		return err
	}
	// As for git worktree add, the hook is the workspace's. A relative core.hooksPath would find the base's here.
	hooks, err := c.hooksFolder(ctx, settings)
	if err != nil || !disk.Exists(filepath.Join(hooks, "post-checkout")) {
		return err
	}
	return runPostCheckout(ctx, g.Set("core.hooksPath="+hooks))
}

// hooksFolder returns where git finds the workspace's hooks.
func (c creation) hooksFolder(ctx context.Context, settings checkoutSettings) (string, error) {
	if !settings.hooksPath {
		return filepath.Join(c.tree.GitDir, "hooks"), nil
	}
	return git.In(c.tree.Workspace).Line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
}

func runPostCheckout(ctx context.Context, g git.Command) error {
	head, err := g.Commit(ctx, "HEAD")
	if err != nil {
		return err
	}
	// The hook gets the arguments that git worktree add would give it.
	noCommit := strings.Repeat("0", len(head))
	return g.Run(ctx, "hook", "run", "--ignore-missing", "post-checkout", "--", noCommit, head, "1")
}
