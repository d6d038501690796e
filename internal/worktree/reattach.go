package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/state/statefile"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// reattach makes a new folder of git's for files whose own was pruned, with the index of the branch's last commit.
// The folder names the worktree only in the last step, so a crash leaves this to be done again. The caller relinks.
func (r *Restored) reattach(ctx context.Context, pins map[string]string) error {
	t := r.Tree
	tip, err := t.repo().EnsureBranch(ctx, t.Branch, cmp.Or(pins[t.ref("trash/branch")], t.Base))
	if err != nil {
		return err
	}
	head := cmp.Or(pins[t.ref("trash/head")], tip)
	// Git adds a worktree only in an empty folder, and names its own folder after that one.
	scratch := t.site().ScratchPath()
	standIn := Tree{GitDir: t.GitDir, Path: filepath.Join(scratch, filepath.Base(t.Path))}
	if err := disk.RemoveAll(scratch); err != nil {
		return err
	}
	// With --force it replaces what an earlier attempt left. From the workspace, its sparse patterns carry over.
	err = git.In(t.Workspace).As(t.job()).
		Run(ctx, "worktree", "add", "--quiet", "--force", "--no-checkout", "--detach", "--", standIn.Path, head)
	if err != nil {
		return err
	}
	admin := filepath.Dir(standIn.site().IndexPath())
	if err := cmp.Or(disk.RemoveAll(scratch), linkKeys(admin, workspaceKeys(t))); err != nil {
		return err
	}
	own := git.In(t.Path).With("GIT_DIR="+admin, "GIT_WORK_TREE="+t.Path, t.site().Marker())
	if t.Confined() { // none of the commands below needs the files
		own.Dir = admin
		own = own.With("GIT_WORK_TREE=" + admin)
	}
	branch, err := r.reclaim(ctx, own, t.Branch, head)
	if err != nil {
		return err
	}
	if err := own.Run(ctx, "symbolic-ref", "HEAD", git.Heads+branch); err != nil {
		return err
	}
	if err := own.As(t.job()).Run(ctx, "reset", "--quiet", "--no-refresh"); err != nil {
		return err
	}
	submodules, err := t.unlinkLostSubmodules(ctx, own)
	if err != nil {
		return err
	}
	r.Warning = strings.TrimSpace(r.Warning + " Git had forgotten the worktree, so it was attached to " + branch +
		" again. Its files are as they were, but nothing is staged, and no merge or rebase is under way.")
	if len(submodules) > 0 {
		r.Warning += " These submodules have their files, but git deleted their repositories: " +
			tell.SomePaths(submodules) + "."
	}
	return statefile.Write(filepath.Join(admin, site.ListedLink), []byte(filepath.Join(t.Path, ".git")+"\n"))
}

// unlinkLostSubmodules deletes the .git file of each submodule whose repository went with git's folder for the
// worktree, and returns their paths. With such a file in it, git fails on the whole worktree.
func (t Tree) unlinkLostSubmodules(ctx context.Context, own git.Command) (paths []string, _ error) {
	entries, err := own.Entries(ctx, "--stage")
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		link := filepath.Join(e.Path, ".git")
		if e.Mode != git.SubmoduleMode || !t.site().HasFile(link) {
			continue
		}
		module := site.Site{Path: filepath.Join(t.Path, e.Path)}
		if disk.Exists(filepath.Dir(module.IndexPath())) {
			continue
		}
		if err := os.Remove(filepath.Join(t.Path, link)); err != nil {
			return nil, err
		}
		paths = append(paths, e.Path)
	}
	return paths, nil
}
