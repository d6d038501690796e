package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
)

// Restored says how a worktree came back.
type Restored struct {
	// Tree has another Branch if the old one had moved on or was in use.
	Tree    Tree
	Warning string
	// Fresh means that the files were checked out anew, so the setup is due.
	Fresh bool
}

// Restore brings a worktree back from the trash, or checks out again one that
// was deleted by hand, or attaches one that git has forgotten. It is safe to repeat.
func (t Tree) Restore(ctx context.Context) (Restored, error) {
	r := Restored{Tree: t}
	if t.InPlace {
		return r, nil
	}
	t.closeSandbox()
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return r, err
	}
	defer unlock()
	if t.InTrash() {
		_ = syscall.Rmdir(t.Path)
		if disk.Exists(t.Path) {
			return r, t.occupied()
		}
		if err := os.Rename(t.trashPath(), t.Path); err != nil {
			return r, err
		}
	}
	if t.lostRepository(ctx) {
		r.Warning = fmt.Sprintf("The files are back, but their repository is gone from %s. "+
			"If it was moved or renamed, run rcd in its new place on the machine.", t.repositoryPath())
		return r, t.site().CheckFiles()
	}
	pins, err := t.repo().Refs(ctx, t.ref("trash/"))
	if err != nil {
		return r, err
	}
	if err := store.UnstowPins(ctx, t.site()); err != nil {
		return r, err
	}
	if t.adminDir() == "" && t.site().Forgotten() {
		if err := r.reattach(ctx, pins); err != nil {
			return r, err
		}
	}
	admin := t.adminDir()
	if admin != "" {
		if err := r.relist(ctx, admin, pins); err != nil {
			return r, err
		}
	}
	if err := t.relink(admin); err != nil {
		return r, err
	}
	r.Fresh = !disk.Exists(t.Path)
	if r.Fresh {
		if err := r.Tree.checkOutAgain(ctx, admin, pins); err != nil {
			return r, err
		}
		r.Warning = strings.TrimSpace(r.Warning + " The worktree had been deleted, so it was checked out again; " +
			"uncommitted files are in its checkpoints as far as those go.")
	}
	if err := store.ForgetStowedPins(ctx, t.site()); err != nil {
		return r, err
	}
	return r, t.repo().UpdateRefs(ctx, git.Deletions(pins)...)
}

func (t Tree) occupied() error {
	return protocol.Errorf(protocol.CodeConflict, "something else is now at %s", t.Path).
		Fix("move it away, then try again")
}

// relink repairs a worktree whose .git file is lost or leads astray.
// An empty folder is deleted; any other gets the file back.
func (t Tree) relink(admin string) error {
	_ = syscall.Rmdir(t.Path)
	switch {
	case !disk.Exists(t.Path) || t.Check() == nil:
		return nil
	case admin == "":
		return t.occupied()
	}
	return writeLink(t.Path, admin)
}

func writeLink(worktree, admin string) error {
	return os.WriteFile(filepath.Join(worktree, ".git"), []byte("gitdir: "+admin+"\n"), 0o666)
}

// relist gives the worktree its branch back and shows it to git again.
func (r *Restored) relist(ctx context.Context, admin string, pins map[string]string) error {
	t, own := r.Tree, git.In(admin).With("GIT_DIR="+admin)
	branch, err := own.Branch(ctx)
	if err != nil {
		return err
	}
	if disk.Exists(filepath.Join(admin, site.UnlistedLink)) {
		if head := pins[t.ref("trash/head")]; branch != "" && head != "" {
			branch, err = r.reclaim(ctx, own, branch, head)
			if err != nil {
				return err
			}
		}
		if _, err := t.repo().EnsureBranch(ctx, t.Branch, pins[t.ref("trash/branch")]); err != nil {
			return err
		}
		err := os.Rename(filepath.Join(admin, site.UnlistedLink), filepath.Join(admin, site.ListedLink))
		if err != nil {
			return err
		}
	}
	if strings.HasPrefix(branch, t.Branch+restoredSuffix) {
		// The agent may have switched to a branch of the user's that has such a name.
		made, err := t.repo().Commit(ctx, t.madeRef(branch))
		if err != nil {
			return err
		}
		if made != "" {
			r.Tree.Branch, r.Tree.TakenOver = branch, false
		}
	}
	if reason, _ := os.ReadFile(filepath.Join(admin, lockFile)); string(reason) == lockReason {
		return os.Remove(filepath.Join(admin, lockFile))
	}
	return nil
}

const restoredSuffix = "-restored"

// madeRef appears together with a branch that a restore makes, and so proves that the branch is rcd's.
func (t Tree) madeRef(branch string) string { return t.ref("made/" + branch) }

// reclaim puts the worktree on a branch at head. That is a new branch if its own has moved or is in use elsewhere.
func (r *Restored) reclaim(ctx context.Context, own git.Command, branch, head string) (string, error) {
	tip, err := r.Tree.repo().EnsureBranch(ctx, branch, head)
	if err != nil {
		return "", err
	}
	elsewhere, err := r.Tree.repo().CheckoutOf(ctx, branch)
	if err != nil || tip == head && elsewhere == "" {
		return branch, err
	}
	branches, err := own.Refs(ctx, git.Heads)
	if err != nil {
		return "", err
	}
	fresh := branch + restoredSuffix
	for n := 2; branchTaken(branches, fresh); n++ {
		fresh = fmt.Sprintf("%s%s-%d", branch, restoredSuffix, n)
	}
	why := "has moved since the removal"
	if elsewhere != "" {
		why = "is checked out in " + elsewhere
	}
	r.Warning = fmt.Sprintf("Branch %s %s, so the worktree is on the new branch %s.", branch, why, fresh)
	err = own.UpdateRefs(ctx, "create "+git.Heads+fresh+" "+head, "update "+r.Tree.madeRef(fresh)+" "+head)
	if err != nil {
		return "", err
	}
	return fresh, own.Run(ctx, "symbolic-ref", "HEAD", git.Heads+fresh)
}

// checkOutAgain rebuilds a deleted worktree: from its index if git still has that, else from its branch.
func (t Tree) checkOutAgain(ctx context.Context, admin string, pins map[string]string) error {
	if admin == "" {
		tip := cmp.Or(pins[t.ref("trash/branch")], t.Start, t.Base)
		if _, err := t.repo().EnsureBranch(ctx, t.Branch, tip); err != nil {
			return err
		}
		return creation{tree: t}.addWorktree(ctx)
	}
	scratch := t.site().ScratchPath()
	if err := cmp.Or(disk.RemoveAll(scratch), os.MkdirAll(scratch, 0o777)); err != nil {
		return err
	}
	if err := writeLink(scratch, admin); err != nil {
		return err
	}
	draft := site.Site{Path: scratch}.Fence(git.In(scratch).As(t.job())).CheckingOut()
	if err := draft.Run(ctx, "checkout-index", "--all", "--index"); err != nil {
		return err
	}
	if err := cmp.Or(os.Rename(scratch, t.Path), makeDir(t)); err != nil {
		return err
	}
	return t.copies().CopyHooks(ctx)
}
