package git

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file reads refs without a process, where one small file is all that git itself would read.

// LooseRef returns the object that a ref's own file names. It returns "" if only git can tell, as for a ref that is
// absent, packed, symbolic or in a reftable. gitDir is the folder that the repository's worktrees share.
func LooseRef(gitDir, name string) string {
	if id := readLine(filepath.Join(gitDir, name)); IsObjectID(id) {
		return id
	}
	return ""
}

// plainBranch returns the branch that is checked out, or "" if only git can tell. It answers at the top of a main
// checkout, for a branch that has a file of its own, since any other name may stand for a further one.
func (g Command) plainBranch() string {
	elsewhere := slices.ContainsFunc(g.env, func(entry string) bool { return strings.HasPrefix(entry, "GIT_DIR=") })
	if elsewhere || g.IsFenced() {
		return ""
	}
	gitDir := filepath.Join(g.Dir, ".git")
	branch, named := strings.CutPrefix(readLine(filepath.Join(gitDir, "HEAD")), "ref: "+Heads)
	if !named || !filepath.IsLocal(branch) || LooseRef(gitDir, Heads+branch) == "" {
		return ""
	}
	return branch
}

// readLine returns "" for all but a small regular file. To git, a symlink is an old form of symbolic ref.
func readLine(path string) string {
	const maxLine = 4096
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxLine {
		return ""
	}
	text, _ := os.ReadFile(path)
	return strings.TrimSuffix(string(text), "\n")
}
