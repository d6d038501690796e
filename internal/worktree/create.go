package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Create makes a planned branch and worktree. It leaves nothing on failure.
func Create(ctx context.Context, t Tree) error {
	defer planned.CompareAndDelete(t.Path, t.ID)
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if exists(t.Path) {
		return &fs.PathError{Op: "create worktree", Path: t.Path, Err: fs.ErrExist}
	}
	if err = t.createLocked(ctx); err != nil {
		return errors.Join(err, t.eraseLocked(context.WithoutCancel(ctx), t.Base))
	}
	return nil
}

func (t Tree) createLocked(ctx context.Context) error {
	// The base ref appears with the branch or not at all, so it proves whose they are.
	claim := []string{"create " + t.ref("base") + " " + t.Base}
	if !t.TakenOver {
		claim = append(claim, "create "+heads+t.Branch+" "+t.Base)
	}
	if err := t.repo().updateRefs(ctx, claim...); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(t.Path), 0o700); err != nil {
		return err
	}
	// From the workspace, so that its sparse patterns carry over.
	err := in(t.Workspace).as(job(t.ID)).run(ctx, "worktree", "add", "--quiet", "--", t.Path, t.Branch)
	if err != nil {
		return err
	}
	return os.MkdirAll(t.Dir, 0o777) // the base may lack the workspace's subfolder
}

// Discard undoes a Create whose session never started, even one that a crash
// cut short. It is safe to repeat.
func Discard(ctx context.Context, t Tree) error {
	defer planned.CompareAndDelete(t.Path, t.ID)
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return t.eraseLocked(ctx, t.Base)
}

// eraseLocked deletes what rcd made for t. The branch goes only while it is at
// tip and checked out nowhere else. The refs that prove ownership go last.
func (t Tree) eraseLocked(ctx context.Context, tip string) error {
	g := t.repo()
	refs, err := g.refs(ctx, t.ref(""), heads+t.Branch)
	if err != nil || refs[t.ref("base")] == "" {
		return err
	}
	if err := errors.Join(removeAll(t.Path), removeAll(t.adminDir())); err != nil {
		return err
	}
	_ = os.Remove(filepath.Dir(t.Path)) // only if this was the repository's last worktree
	if !t.TakenOver && refs[heads+t.Branch] == tip {
		elsewhere, err := g.checkoutOf(ctx, t.Branch)
		if err == nil && elsewhere == "" {
			err = g.run(ctx, "branch", "--quiet", "-D", "--", t.Branch)
		}
		if err != nil {
			return err
		}
	}
	var deletions []string
	for name := range refs {
		if strings.HasPrefix(name, t.ref("")) {
			deletions = append(deletions, "delete "+name)
		}
	}
	return g.updateRefs(ctx, deletions...)
}

// removeAll is os.RemoveAll that also gets through read-only folders, such as a Go module cache.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
