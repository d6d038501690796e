package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// A Trial is a merge that has been worked out, and has not landed. Its objects are in the user's repository.
type Trial struct {
	// Tree holds the files that Branch would have.
	Tree, Branch string
	// Tip is the branch's commit, and Head the session's.
	Tip, Head string
}

// offer asks admit, if there is one, whether a merged tree may land.
func (l landing) offer(ctx context.Context, tree string, admit func(Trial) error) error {
	if admit == nil {
		return nil
	}
	if err := l.Store.HandOver(ctx, tree, "^"+l.with.Tip+"^{tree}", "^"+l.with.Head+"^{tree}"); err != nil {
		return err
	}
	return admit(Trial{Tree: tree, Branch: l.branch, Tip: l.with.Tip, Head: l.with.Head})
}

// CheckOutTrial writes a trial's files to the session's TrialPath, with copies of what a build needs and git does not
// hold: the worktree's ignored files and its submodules. The folder is a repository of its own, which borrows the
// user's objects. So a command can ask git about it, and changes no ref or index of the user's.
func CheckOutTrial(ctx context.Context, t site.Site, trial Trial) (made site.Site, _ error) {
	made = t
	made.Path = t.TrialPath()
	made.Dir, made.GitDir = filepath.Join(made.Path, t.Folder()), filepath.Join(made.Path, ".git")
	if err := DropTrial(t); err != nil {
		return made, err
	}
	if err := initTrial(ctx, t, made, trial); err != nil {
		return made, err
	}
	// The session's own git writes the files, since it has the user's filters and sparse patterns.
	writer := t.Work().As(t.Job()).AlsoWriting(made.Path).
		Set("core.splitIndex=false", "index.sparse=false", "core.hooksPath="+os.DevNull).
		With("GIT_DIR="+filepath.Dir(t.IndexPath()), "GIT_WORK_TREE="+made.Path, "GIT_INDEX_FILE="+made.IndexPath())
	writer.Dir = made.Path
	if err := writer.Run(ctx, "read-tree", "--reset", "-u", trial.Tree); err != nil {
		return made, err
	}
	submodules, err := sharedSubmodules(ctx, t.Work(), writer)
	if err != nil {
		return made, err
	}
	status, err := t.ReadingIndex(ctx).FullStatus(ctx, "")
	if err != nil {
		return made, err
	}
	if err := copies.Carry(ctx, t, made, slices.Concat(status.Ignored, submodules)); err != nil {
		return made, err
	}
	// Only now may a confined session's processes reach it. They find it at the same path, through a symlink.
	if l, confined := t.Layer(); confined {
		return made, cmp.Or(os.MkdirAll(l.Trials(), 0o700), os.Rename(made.Path, l.Trial()))
	}
	return made, nil
}

// DropTrial is safe to call when there is none.
func DropTrial(t site.Site) error {
	if l, confined := t.Layer(); confined {
		if err := disk.RemoveAll(l.Trial()); err != nil {
			return err
		}
	}
	return disk.RemoveAll(t.TrialPath())
}

// initTrial makes the trial's repository, with the user's branches and tags, and the merge as its HEAD.
func initTrial(ctx context.Context, t, made site.Site, trial Trial) error {
	format, err := t.Repo().Line(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(made.GitDir, "info"), 0o700); err != nil {
		return err
	}
	g := git.In(filepath.Dir(made.Path)).With("GIT_DIR="+made.GitDir, t.Marker()).Set("core.hooksPath=" + os.DevNull)
	if err := g.Run(ctx, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	borrowed := git.Quote(filepath.Join(t.GitDir, "objects")) + "\n"
	err = os.WriteFile(filepath.Join(made.GitDir, "objects", "info", "alternates"), []byte(borrowed), 0o600)
	for _, name := range []string{"shallow", "info/exclude"} {
		copyErr := git.CopyIndex(filepath.Join(t.GitDir, name), filepath.Join(made.GitDir, name))
		if !errors.Is(copyErr, fs.ErrNotExist) {
			err = cmp.Or(err, copyErr)
		}
	}
	if err != nil {
		return err
	}
	refs, err := t.Repo().Refs(ctx, git.Heads, "refs/tags/", "refs/remotes/")
	if err != nil {
		return err
	}
	merge, err := g.Record(ctx, trial.Tree, "Merge into "+trial.Branch, trial.Tip, trial.Head)
	if err != nil {
		return err
	}
	if err := g.Run(ctx, "update-ref", "--no-deref", "HEAD", merge); err != nil {
		return err
	}
	var instructions []string
	for name, object := range refs {
		instructions = append(instructions, "update "+name+" "+object)
	}
	return g.UpdateRefs(ctx, instructions...)
}

// sharedSubmodules lists the trial's submodules. It fails unless the worktree has each at the same commit.
func sharedSubmodules(ctx context.Context, worktree, trial git.Command) (paths []string, _ error) {
	wanted, err := trial.Entries(ctx, "--stage")
	wanted = slices.DeleteFunc(wanted, func(e git.IndexEntry) bool { return e.Mode != git.SubmoduleMode })
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	held, err := worktree.Entries(ctx, "--stage")
	if err != nil {
		return nil, err
	}
	for _, submodule := range wanted {
		if !slices.Contains(held, submodule) {
			return nil, fmt.Errorf("the merge has the submodule %s at another commit than the session",
				tell.Path(submodule.Path))
		}
		paths = append(paths, submodule.Path)
	}
	return paths, nil
}
