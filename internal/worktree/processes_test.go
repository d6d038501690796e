package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A process costs some milliseconds, and a person waits behind each of these steps.
func TestCommonStepsStartFewProcesses(t *testing.T) {
	repo, under := newRepo(t)
	realGit, err := exec.LookPath("git")
	must(t, err)
	bin, ctx := t.TempDir(), t.Context()
	log := filepath.Join(bin, "log")
	script := "#!/bin/sh\necho \"$*\" >>'" + log + "'\nexec '" + realGit + "' \"$@\"\n"
	must(t, os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o700))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	var tree Tree
	guard := func() error {
		_, err := tree.Guard(ctx, Layout{Instructions: []string{"AGENTS.md"}})
		return err
	}
	review := func() error {
		_, err := tree.Review(ctx, 0)
		return err
	}
	for _, step := range []struct {
		name, before string
		most         int
		do           func() error
	}{
		{"plan", "", 2, func() (err error) {
			tree, err = Plan(ctx, repo, Home{Under: under}, "work", "")
			tree.UseStore(storesBeside(under))
			return err
		}},
		{"create", "", 5, func() error { return Create(ctx, tree) }},
		{"first guard", "", 2, guard},
		{"next guard", "", 1, guard},
		{"first checkpoint", "", 1, func() error { return tree.Checkpoint(ctx, "first") }},
		{"review of nothing", "", 2, review},
		{"review of new edits", "echo edited >a; echo new >c", 7, review},
		{"removal", "", 19, func() error { return tree.Trash(ctx) }},
	} {
		if step.before != "" {
			sh(t, tree.Path, step.before)
		}
		must(t, os.WriteFile(log, nil, 0o600))
		must(t, step.do())
		started, err := os.ReadFile(log)
		must(t, err)
		if n := strings.Count(string(started), "\n"); n == 0 || n > step.most {
			t.Errorf("%s started git %d times, want 1 to %d:\n%s", step.name, n, step.most, started)
		}
	}
}
