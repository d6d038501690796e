package site

import (
	"io/fs"
	"path/filepath"
	"slices"

	"rcd/internal/base/disk"
)

// SubmoduleGitDirs lists the repositories of the submodules that git keeps below gitDir, and theirs in turn.
func SubmoduleGitDirs(gitDir string) (found []string) {
	// The folder is absent where there is no submodule. A name such as vendor/lib makes several levels.
	_ = filepath.WalkDir(filepath.Join(gitDir, "modules"), func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !disk.Exists(filepath.Join(dir, "HEAD")) {
			return err
		}
		found = slices.Concat(found, []string{dir}, SubmoduleGitDirs(dir))
		return fs.SkipDir
	})
	return found
}
