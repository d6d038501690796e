package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// A Tree is the files of one session. It is stored in the journal, so its JSON
// names never change.
type Tree struct {
	// ID names the session's refs.
	ID        string `json:"id"`
	Workspace string `json:"workspace"`
	// GitDir is the folder that all of the repository's worktrees share.
	GitDir string `json:"git_dir"`
	// Path is the top of the worktree, and Dir is Path plus the workspace's subfolder.
	Path   string `json:"path"`
	Dir    string `json:"dir"`
	Branch string `json:"branch"`
	Slug   string `json:"slug"`
	// Base is the commit that the session started from.
	Base string `json:"base"`
	// BaseBranch is where the work lands. It is empty when no branch was in sight.
	BaseBranch string `json:"base_branch"`
	// TakenOver means that Branch is the user's, so rcd never deletes it.
	TakenOver bool `json:"taken_over,omitempty"`
}

// ref names one of the session's own refs.
func (t Tree) ref(name string) string { return "refs/rcd/" + t.ID + "/" + name }

// repo runs git on what the worktrees share, so it works when this one is gone.
func (t Tree) repo() git { return in(t.GitDir).with("GIT_DIR=" + t.GitDir) }

// trashPath is where the files wait while the session is in the trash.
func (t Tree) trashPath() string {
	return filepath.Join(filepath.Dir(t.Path), ".trash", filepath.Base(t.Path))
}

// adminDir finds git's folder for this worktree: its HEAD, index and submodules.
// It returns "" when git has forgotten the worktree.
func (t Tree) adminDir() string {
	parent := filepath.Join(t.GitDir, "worktrees")
	entries, _ := os.ReadDir(parent) // git removes the folder with the last worktree
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		link, err := os.ReadFile(filepath.Join(dir, "gitdir"))
		if err == nil && strings.TrimSuffix(string(link), "\n") == filepath.Join(t.Path, ".git") {
			return dir
		}
	}
	return ""
}

// repoLocks holds a channel of capacity one for each repository in use. Git's
// worktree commands read each other's half-made folders when they overlap.
var repoLocks sync.Map

func (t Tree) lockRepo(ctx context.Context) (unlock func(), err error) {
	entry, _ := repoLocks.LoadOrStore(t.GitDir, make(chan struct{}, 1))
	lock, _ := entry.(chan struct{})
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
