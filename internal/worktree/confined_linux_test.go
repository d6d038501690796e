package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"rcd/internal/cell/fence"
)

// Git looks for symlinks before it opens a path, and an agent can make one in between. These commands skip that look,
// and so behave as git does when it loses the race.
func TestALateSymlinkLeadsGitNowhere(t *testing.T) {
	if err := fence.Check(); err != nil {
		t.Skip(err)
	}
	for _, confined := range []bool{false, true} {
		repo, under := newRepo(t)
		tree, err := Plan(t.Context(), repo, Home{Under: under, Confined: confined}, "work", "")
		if err == nil {
			tree.UseStore(storesBeside(under))
			err = Create(t.Context(), tree)
		}
		if err != nil {
			t.Fatal(err)
		}
		outside := t.TempDir()
		_ = os.WriteFile(filepath.Join(outside, "secret"), []byte("secret"), 0o600)
		_ = os.Symlink(outside, filepath.Join(tree.Path, "out"))
		_ = os.Symlink(tree.GitDir, filepath.Join(tree.Path, "repository"))
		g := tree.work()
		write := func(path string) error {
			return g.WritingFiles().Run(t.Context(), "log", "-1", "--output="+path)
		}
		for what, err := range map[string]error{
			"a read outside":              g.Run(t.Context(), "hash-object", "out/secret"),
			"a write outside":             write("out/planted"),
			"a write into the repository": write("repository/planted"),
			"a program":                   g.Run(t.Context(), "-c", "alias.run=!true", "run"),
		} {
			if (err != nil) != confined {
				t.Errorf("confined: %t, and %s gave: %v", confined, what, err)
			}
		}
		if err := write("inside"); err != nil {
			t.Error(err)
		}
	}
}
