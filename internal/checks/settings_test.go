package checks

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rcd/internal/session"
	"rcd/internal/worktree"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "EMAIL=a@example.com",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestASessionsCheckDoesNotDependOnWhatTheWorkspaceHasCheckedOut(t *testing.T) {
	const prelude = `put() { echo "check = '$1'" >.rcd.toml; }; save() { git add -A; git commit -qm x --allow-empty; }
		leave() { git checkout -qb other; }; drop() { rm .rcd.toml; save; }; `
	for _, test := range []struct{ base, later, want string }{
		{"put main", "put edited", "edited"},
		{"put main", "leave; drop", "main"},
		{"put main", "leave; put other; save", "main"},
		{"put main", "git checkout -q --detach; drop", "main"},
		{"put main", "put newer; save; leave; drop", "newer"},
		{"put main", "leave; drop; git branch -qD main", "main"},
		{"put linked; mv .rcd.toml real; ln -s real .rcd.toml", "leave; drop", "linked"},
		{`printf '\357\273\277check = "typed"\r\n' >.rcd.toml`, "leave; drop", "typed"},
		{"echo 'check = make' >.rcd.toml", "leave; drop", "main:app/.rcd.toml, line 1"},
		{"true", "leave; put untracked", "untracked"},
		{"true", "leave; put other; save", ""},
		{"true", "leave", ""},
	} {
		root := t.TempDir()
		workspace := filepath.Join(root, "app")
		sh(t, root, "git init -qb main; mkdir app; touch app/file")
		base := sh(t, workspace, prelude+test.base+"; save; git rev-parse HEAD")
		sh(t, workspace, prelude+test.later)
		r := &session.Record{Workspace: workspace, Tree: &worktree.Tree{
			Workspace: workspace, GitDir: filepath.Join(root, ".git"), Path: "/tree", Dir: "/tree/app",
			Base: base, BaseBranch: "main",
		}}
		settings, err := settingsOf(t.Context(), r)
		got := settings.Check
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ": ")
		}
		if got != test.want || Configured(r) != (test.want != "") {
			t.Errorf("after %q and %q the check is %q (%v), want %q", test.base, test.later, got, err, test.want)
		}
	}
}

func TestACheckWrittenAsASectionIsExplained(t *testing.T) {
	for _, text := range []string{"[check]\ncommand = 'make'\n", "[[check]]\ncommand = 'make'\n"} {
		const want = "file, line 1: check is a setting, not a [section]; write it as check = …"
		if _, err := parse(text, "file"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
