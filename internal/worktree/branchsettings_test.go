package worktree

import (
	"path/filepath"
	"strings"
	"testing"
)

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
		tree := Tree{
			Workspace: workspace, GitDir: filepath.Join(root, ".git"), Path: "/tree", Dir: "/tree/app",
			Base: base, BaseBranch: "main",
		}
		settings, err := tree.CheckSettingsOn(t.Context(), "main")
		got := settings.Check
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ": ")
		}
		if got != test.want {
			t.Errorf("after %q and %q the check is %q (%v), want %q", test.base, test.later, got, err, test.want)
		}
	}
}

func TestACheckWrittenAsASectionIsExplained(t *testing.T) {
	for _, text := range []string{"[check]\ncommand = 'make'\n", "[[check]]\ncommand = 'make'\n"} {
		const want = "file, line 1: check is a setting, not a [section]; write it as check = …"
		if _, err := parseForCheck("file", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestASessionsSetupIsThatOfItsBaseBranch(t *testing.T) {
	const prelude = `put() { echo "setup = '$1'" >.rcd.toml; git add -A; git commit -qm x; }
		leave() { git checkout -qb other; }; `
	for _, test := range []struct{ branch, later, want string }{
		{"main", "echo \"setup = 'edited'\" >.rcd.toml", "edited"},
		{"main", "leave; put other", "main"},
		{"main", "leave; git rm -q .rcd.toml; git commit -qm x", "main"},
		{"other", "leave; git rm -q .rcd.toml; git commit -qm x; git checkout -q main", ""},
		// What an agent or a stranger may have written never counts.
		{"rcd/work", "git checkout -qb rcd/work; put agents; git checkout -q main", "main"},
		{"", "git checkout -q --detach; put desks", "desks"},
		{"main", "leave; put desks; git branch -qD main", "desks"},
	} {
		root := t.TempDir()
		base := sh(t, root, prelude+"git init -qb main; put main; git rev-parse HEAD")
		sh(t, root, prelude+test.later)
		tree := Tree{
			Workspace: root, GitDir: filepath.Join(root, ".git"), Path: "/tree", Dir: "/tree",
			Base: base, BaseBranch: test.branch,
		}
		settings, err := tree.Settings()
		if err != nil || settings.Setup != test.want || settings.DecideSetup() != (test.want != "") {
			t.Errorf("after %q the settings of %q are %+v (%v)", test.later, test.branch, settings, err)
		}
	}
}
