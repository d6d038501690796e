package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/site"
)

// Rejoin connects a session's files to their moved repository, and returns the tree that describes them now.
// removed says whether the session is in the trash. It is safe to repeat.
func (m Move) Rejoin(ctx context.Context, old Tree, removed bool) (Restored, error) {
	t := m.Apply(old)
	if t.InPlace {
		return Restored{Tree: t}, nil
	}
	t.closeSandbox()
	admin := t.adminDir()
	if admin == "" {
		return t.rejoinPruned(ctx, removed)
	}
	// A removal or restore while the repository was missing moved the files, but could not tell git.
	listed := disk.Exists(filepath.Join(admin, site.ListedLink))
	if removed && listed {
		if err := renameIfThere(t.trashPath(), t.Path); err != nil {
			return Restored{}, err
		}
	}
	if err := t.repairLinks(ctx, admin, old.GitDir); err != nil {
		return Restored{}, err
	}
	switch {
	case removed:
		return Restored{Tree: t}, t.Trash(ctx)
	case disk.Exists(t.Path) && t.pinned(ctx):
		return t.Restore(ctx)
	}
	return Restored{Tree: t}, nil
}

// rejoinPruned is Rejoin for a worktree that git has forgotten. Git prunes one that was deleted
// by hand, and one that went to the trash while the repository was missing.
func (t Tree) rejoinPruned(ctx context.Context, removed bool) (Restored, error) {
	if !t.InTrash() && !t.site().Forgotten() {
		return Restored{Tree: t}, nil
	}
	back, err := t.Restore(ctx)
	if removed {
		err = errors.Join(err, back.Tree.Trash(ctx))
	}
	return back, err
}

// pinned reports whether git's side of a removal is still in force.
func (t Tree) pinned(ctx context.Context) bool {
	pins, _ := t.repo().Refs(ctx, t.ref("trash/"))
	return len(pins) > 0
}

// repairLinks rewrites the paths that lead from the worktree and its submodules into the repository, and back.
// git worktree repair knows neither the trash nor submodules.
func (t Tree) repairLinks(ctx context.Context, admin, oldGitDir string) error {
	top := t.Path
	if t.InTrash() {
		top = t.trashPath()
	}
	files, err := os.OpenRoot(top) // so that no symlink of the agent's leads a write elsewhere
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer files.Close()
	if err := replaceLink(files, ".", admin); err != nil {
		return err
	}
	for _, module := range site.SubmoduleGitDirs(admin) {
		config := filepath.Join(module, "config")
		setting, err := t.repo().Lookup(ctx, "config", "--file", config, "core.worktree")
		if err != nil {
			return err
		}
		// Git writes this path relative to the module's folder, which has moved since.
		checkout := setting
		if !filepath.IsAbs(setting) {
			checkout = filepath.Join(oldGitDir, strings.TrimPrefix(module, t.GitDir), setting)
		}
		folder, inside := strings.CutPrefix(checkout, t.Path+"/")
		if !inside {
			continue
		}
		if err := replaceLink(files, folder, module); err != nil {
			return err
		}
		if err := t.repo().Run(ctx, "config", "--file", config, "core.worktree", checkout); err != nil {
			return err
		}
	}
	return nil
}

// replaceLink points a folder's .git file at gitDir. A folder that has no such file stays as it is.
func replaceLink(files *os.Root, folder, gitDir string) error {
	link := filepath.Join(folder, ".git")
	info, _ := files.Lstat(link)
	if info == nil || !info.Mode().IsRegular() {
		return nil
	}
	return files.WriteFile(link, []byte("gitdir: "+gitDir+"\n"), 0o666)
}
