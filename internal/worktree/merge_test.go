package worktree

import (
	"io"
	"strings"
	"testing"

	"rcd/internal/protocol"
	"rcd/internal/worktree/review"
)

func TestAConflictThatNamesNoFileIsStillAConflict(t *testing.T) {
	tree := newTree(t)
	sh(t, tree.Workspace, "mkdir old; echo 1 >old/a; echo 2 >old/b; git add .; git commit -qm Folder")
	sh(t, tree.Path, "git merge -q main; echo new >old/c; git add .; git commit -qm Work")
	tip := sh(t, tree.Workspace, "mkdir x y; git mv old/a x; git mv old/b y; git commit -qm Split; git rev-parse main")
	merged, err := tree.Merge(t.Context(), protocol.MergeArgs{Message: "Merge"})
	must(t, err)
	updated, err := tree.Update(t.Context(), "")
	must(t, err)
	if merged.Conflict == nil || updated.Conflict == nil ||
		!strings.Contains(merged.Conflict.Prompt, "Merge main into this branch") {
		t.Fatalf("merge = %+v, update = %+v", merged, updated)
	}
	same(t, "main", sh(t, tree.Workspace, "git rev-parse main"), tip)
}

// Under git merge --ff-only, these strategies make a commit that has none of the session's work.
func TestAConfiguredStrategyNeverDropsTheWork(t *testing.T) {
	tree := newTree(t)
	sh(t, tree.Path, "echo agent >c; git add .; git commit -qm Work")
	tip := sh(t, tree.Workspace, "git config pull.twohead ours; "+
		"git config branch.main.mergeOptions '-s ours'; git rev-parse main")
	_, refusal := tree.Merge(t.Context(), protocol.MergeArgs{Message: "Merge"})
	if refusal == nil || !strings.Contains(refusal.Error(), "branch.main.mergeOptions") {
		t.Errorf("Merge gave %v, want a refusal that names the setting", refusal)
	}
	same(t, "main", sh(t, tree.Workspace, "git rev-parse main"), tip)

	sh(t, tree.Workspace, "git config --unset branch.main.mergeOptions")
	_, err := tree.Merge(t.Context(), protocol.MergeArgs{Message: "Merge"})
	must(t, err)
	same(t, "the file on main", sh(t, tree.Workspace, "git show main:c"), "agent")
}

func TestAnIgnoredSubmodulesMoveIsUnmergedWork(t *testing.T) {
	tree := newTree(t)
	const point = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm Lib"
	sh(t, tree.Workspace, `mkdir lib; git config submodule.lib.ignore all
		git config -f .gitmodules submodule.lib.path lib
		git add .gitmodules; `+point)
	sh(t, tree.Path, "git merge -q main; echo agent >c; git add c; "+point)
	sh(t, tree.Workspace, "echo agent >c; git add c; git commit -qm 'The file alone'")
	m, err := review.ReadMarks(t.Context(), tree.site())
	must(t, err)
	if n, err := review.UnmergedCommits(t.Context(), tree.site(), tree.work(), m, "HEAD"); err != nil || n != 1 {
		t.Errorf("%d unmerged commits (%v), want 1", n, err)
	}
}

func TestASubmoduleThatOptsOutStaysEmpty(t *testing.T) {
	tree := newTree(t)
	sh(t, tree.Path, `mkdir private; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),private
		for setting in "path private" "url /nonexistent" "update none"; do
			git config -f .gitmodules submodule.private.$setting
		done`)
	must(t, tree.Fill(t.Context(), io.Discard))
	same(t, "its files", sh(t, tree.Path, "ls -A private"), "")
}

func TestGitConfigVariableHidesNoSetting(t *testing.T) {
	tree := newTree(t)
	sh(t, tree.Path, "echo agent >c; git add .; git commit -qm Work; git config merge.ff false")
	t.Setenv("GIT_CONFIG", "/nonexistent")
	_, err := tree.Merge(t.Context(), protocol.MergeArgs{Message: "A merge commit"})
	must(t, err)
	same(t, "main's last commit", sh(t, tree.Workspace, "git log -1 --format=%s"), "A merge commit")
}

func TestASecretThatOnlyTheHistoryHasIsAskedAbout(t *testing.T) {
	tree := newTree(t)
	hub := t.TempDir()
	sh(t, tree.Workspace, "git clone -q --bare . "+hub+"; git remote add origin "+hub)
	sh(t, tree.Path, `echo key >private.env; echo x >scratch; echo work >c; git add .; git commit -qm Work
		git rm -q --cached private.env; git rm -q scratch; echo private.env >>.gitignore
		git add .; git commit -qm Oops`)
	expectQuestion := func(result protocol.Change, err error) {
		t.Helper()
		must(t, err)
		if result.Ask == nil || !strings.Contains(result.Ask.Lines[0], "would keep private.env, which git ignores") {
			t.Fatalf("it gave %+v", result)
		}
	}
	expectQuestion(tree.Merge(t.Context(), protocol.MergeArgs{Message: "Merge"}))
	expectQuestion(tree.Push(t.Context(), ""))

	sh(t, tree.Path, "git push -q origin HEAD; git commit -qm More --allow-empty")
	pushed, err := tree.Push(t.Context(), "")
	must(t, err)
	squashed, err := tree.Merge(t.Context(), protocol.MergeArgs{Message: "Squash", Squash: true})
	must(t, err)
	if pushed.Ask != nil || squashed.Commit == "" {
		t.Errorf("a push with nothing new to hide gave %+v, and a squash %+v", pushed, squashed)
	}
}
