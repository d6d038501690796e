package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"rcd/internal/base/disk"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.DevNull,
		"GIT_AUTHOR_NAME": "Test", "GIT_AUTHOR_EMAIL": "test@example.com",
		"GIT_COMMITTER_NAME": "Test", "GIT_COMMITTER_EMAIL": "test@example.com",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh runs commands in dir and returns what they print.
func sh(t testing.TB, dir, commands string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", commands, err, out)
	}
	return strings.TrimSpace(string(out))
}

func same(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

// newRepo returns a repository with one commit, and a folder for worktrees.
func newRepo(t testing.TB) (repo, under string) {
	t.Helper()
	dir := disk.RealPath(t.TempDir())
	sh(t, dir, "git init -q -b main repo; cd repo; echo base >a; echo base >b; git add .; git commit -qm Start")
	return filepath.Join(dir, "repo"), filepath.Join(dir, "worktrees")
}

func storesBeside(worktrees string) Stores {
	return Stores{filepath.Join(filepath.Dir(worktrees), "checkpoints"), 2 << 30}
}

func newTree(t testing.TB) Tree {
	t.Helper()
	repo, under := newRepo(t)
	tree, err := Plan(t.Context(), repo, Home{Under: under}, "work", "")
	must(t, err)
	tree.UseStore(storesBeside(under))
	must(t, Create(t.Context(), tree))
	return tree
}
