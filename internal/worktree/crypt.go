package worktree

import (
	"os"
	"path/filepath"
)

// cryptKeys is where git-crypt keeps the keys of an unlocked checkout, in git's folder for that checkout.
const cryptKeys = "git-crypt/keys"

// workspaceKeys returns the paths of the workspace's git-crypt keys.
func workspaceKeys(t Tree) (keys []string) {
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
