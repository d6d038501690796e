package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
)

// cryptKeys is where git-crypt keeps the keys of an unlocked checkout, in git's folder for that checkout.
const cryptKeys = "git-crypt/keys"

// workspaceKeys returns the paths of the workspace's git-crypt keys.
func (t Tree) workspaceKeys() (keys []string) {
	gitDir := filepath.Dir(Tree{Path: t.site().SourceRoot()}.site().IndexPath())
	folder := filepath.Join(gitDir, cryptKeys)
	entries, _ := os.ReadDir(folder) // most repositories have none
	for _, entry := range entries {
		keys = append(keys, filepath.Join(folder, entry.Name()))
	}
	return keys
}

// linkKeys lets git-crypt find the keys from admin, git's folder for a worktree. Each is a symlink,
// so that no copy of a key outlives the session or a git-crypt lock.
func linkKeys(admin string, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	folder := filepath.Join(admin, cryptKeys)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	for _, key := range keys {
		target, err := filepath.Rel(folder, key) // a relative link survives a move of the repository
		if err == nil {
			err = os.Symlink(target, filepath.Join(folder, filepath.Base(key)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkOut completes a worktree that was added with --no-checkout, once git-crypt can find the keys from there.
func (t Tree) checkOut(ctx context.Context, keys []string, workers string) error {
	if err := linkKeys(t.adminDir(), keys); err != nil {
		return err
	}
	g := t.work().As(t.job())
	if err := g.Run(ctx, "-c", workers, "reset", "--quiet", "--hard"); err != nil {
		return err
	}
	// As for git worktree add, the hook is the workspace's. A relative core.hooksPath would find the base's here.
	hooks, err := git.In(t.Workspace).Line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	if err != nil || !disk.Exists(filepath.Join(hooks, "post-checkout")) {
		return err
	}
	return runPostCheckout(ctx, g.Set("core.hooksPath="+hooks))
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
