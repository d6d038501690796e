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
