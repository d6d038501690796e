package copies

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/worktree/git"
)

// foldersFile lies in git's folder for the worktree. It lists the folders of the session's base, which every turn needs
// and which never change. It is not synced to disk, so it begins with a checksum of the base and the list.
const foldersFile = "rcd-base-folders"

// baseFolders lists the folders of the commit that the session started from.
func (t Target) baseFolders(ctx context.Context) ([]string, error) {
	checksum := func(list string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(t.Base+list))) }
	path := filepath.Join(filepath.Dir(t.IndexPath()), foldersFile)
	kept, _ := os.ReadFile(path)
	if sum, list, _ := strings.Cut(string(kept), "\n"); sum == checksum(list) {
		return git.SplitNUL(list), nil
	}
	list, err := t.Repo().Output(ctx, "ls-tree", "-r", "-d", "-z", "--name-only", t.Base)
	if err != nil {
		return nil, err
	}
	// Without the file, as on a full disk, the next turn asks git again.
	_ = os.WriteFile(path, []byte(checksum(list)+"\n"+list), 0o600)
	return git.SplitNUL(list), nil
}
