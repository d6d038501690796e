package worktree

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"rcd/internal/protocol"
)

// newProject returns a session whose repository has a file of 20 lines, a folder and an ignore rule, and
// then whatever the commands do. In the commands of these tests, "save NAME" commits all that has changed.
func newProject(t *testing.T, commands string) Tree {
	t.Helper()
	t.Parallel()
	repo, under := newRepo(t)
	inRepo(t, repo, `seq 20 >n; mkdir docs; echo x >docs/x; printf '*.db\n.hooks\n' >.gitignore; save Project`)
	inRepo(t, repo, commands)
	tree, err := Plan(t.Context(), repo, Home{Under: under}, "work", "")
	must(t, err)
	tree.UseStore(storesBeside(under))
	must(t, Create(t.Context(), tree))
	return tree
}

func inRepo(t *testing.T, dir, commands string) string {
	t.Helper()
	const helpers = `save() { git add -A; git commit -qm "$1"; }
		line() { sed "$1s/.*/$2/" n >n.new; mv n.new n; save "$2"; }
		squash() { git merge -q --squash rcd/work; save Squashed; }
	`
	return sh(t, dir, helpers+commands)
}

// outcome words the result of a commit, merge, update or push.
func outcome(result protocol.Change, err error) string {
	switch {
	case err != nil:
		return "refused: " + protocol.WithRemedy(err)
	case result.Ask != nil:
		return "asked: " + strings.Join(result.Ask.Lines, "\n")
	case result.Conflict != nil:
		return "conflict: " + result.Summary
	}
	return "done: " + result.Summary + " " + result.Warning
}

func mergeOf(t *testing.T, tree *Tree, squash bool) string {
	return outcome(tree.Merge(t.Context(), protocol.MergeArgs{Message: "Land", Squash: squash}))
}

func updateOf(t *testing.T, tree *Tree) string { return outcome(tree.Update(t.Context(), "")) }

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("got %q, want %q in it", got, part)
		}
	}
}

func reviewedPaths(t *testing.T, tree Tree) string {
	t.Helper()
	review, err := tree.Review(t.Context(), 0)
	must(t, err)
	var paths []string
	for _, file := range review.Files {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " ")
}

func TestADroppedCommitIsAskedAboutAfterAnUpdate(t *testing.T) {
	for name, drop := range map[string]string{
		"amend":          "git rm -q secret; git commit -q --amend -m Clean",
		"reset":          "git reset -q --hard HEAD~; line 1 later",
		"expired reflog": "git reset -q --hard HEAD~; line 1 later; git reflog expire --expire=all --all",
	} {
		t.Run(name, func(t *testing.T) {
			tree := newProject(t, "echo key >secret; echo f >f; save Leak")
			inRepo(t, tree.Workspace, drop)
			inRepo(t, tree.Path, "echo w >w; save Work")
			wantAll(t, updateOf(t, &tree), "done")
			wantAll(t, mergeOf(t, &tree, false), "taken off main would return", "Leak")
			wantAll(t, mergeOf(t, &tree, true), "taken off main would return", "Leak")
			inRepo(t, tree.Path, "git rm -q secret f; git checkout -q main -- .; save Tidy")
			wantAll(t, mergeOf(t, &tree, true), "done")
		})
	}
}

func TestACommitThatAnUpdateBroughtIsAskedAboutWithNoReflog(t *testing.T) {
	tree := newProject(t, "")
	inRepo(t, tree.Workspace, "line 1 Leak")
	wantAll(t, updateOf(t, &tree), "done")
	inRepo(t, tree.Workspace, "git reset -q --hard HEAD~; line 9 later; git reflog expire --expire=all --all")
	wantAll(t, updateOf(t, &tree), "done")
	wantAll(t, mergeOf(t, &tree, false), "taken off main would return", "Leak")
}

func TestAMergeThatWasResetLandsAgainAndOneThatWasRewrittenAsks(t *testing.T) {
	tree := newProject(t, "")
	inRepo(t, tree.Path, "echo key >secret; echo w >w; save Leak")
	wantAll(t, mergeOf(t, &tree, false), "done")
	inRepo(t, tree.Workspace, "git reset -q --hard HEAD~")
	wantAll(t, mergeOf(t, &tree, false), "done")
	inRepo(t, tree.Workspace, "git rm -q secret; git commit -q --amend -m Clean")
	wantAll(t, mergeOf(t, &tree, false), "taken off main would return", "Leak")
}

func TestHistoryThatASquashLeftOutIsAskedAbout(t *testing.T) {
	for _, c := range []struct{ byRcd, update bool }{{true, false}, {true, true}, {false, false}, {false, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			tree := newProject(t, "")
			inRepo(t, tree.Path, "echo k >key.pem; line 5 AddKey; rm key.pem; save DropKey")
			if c.byRcd {
				wantAll(t, mergeOf(t, &tree, true), "done")
			} else {
				inRepo(t, tree.Workspace, "squash")
			}
			inRepo(t, tree.Workspace, "line 6 adjacent")
			if c.update {
				wantAll(t, updateOf(t, &tree), "done")
			}
			if !tree.Merged(t.Context()) {
				t.Error("the session does not count as merged")
			}
			inRepo(t, tree.Path, "echo more >more; save More")
			wantAll(t, mergeOf(t, &tree, false), "a squash kept out of main", "AddKey", "squash this merge too")
			wantAll(t, mergeOf(t, &tree, true), "done")
			same(t, "the key in main's history", inRepo(t, tree.Workspace, "git log --oneline -- key.pem"), "")
		})
	}
}

func TestWorkThatLandedOutsideRcdStaysLanded(t *testing.T) {
	for name, land := range map[string]string{
		"an adjacent line":       "squash; line 6 later",
		"the same line":          "line 1 earlier; squash; line 5 later; git rm -q new; save Gone",
		"a squash with an edit":  "git merge -q --squash rcd/work; line 12 reviewer; line 6 later",
		"commit by commit":       "line 1 earlier; git cherry-pick rcd/work~ rcd/work; line 6 later",
		"an edit in between":     "git cherry-pick -x rcd/work~; line 4 a; git cherry-pick rcd/work; line 18 b",
		"pulled in with a merge": "git switch -qc up; squash; git switch -q -; line 1 own; git merge -q up; line 6 x",
	} {
		t.Run(name, func(t *testing.T) {
			tree := newProject(t, "")
			inRepo(t, tree.Path, "echo new >new; line 5 first; line 17 second")
			inRepo(t, tree.Workspace, land)
			same(t, "the review", reviewedPaths(t, tree), "")
			if !tree.Merged(t.Context()) {
				t.Error("the session does not count as merged")
			}
			before := inRepo(t, tree.Workspace, "git rev-parse main")
			inRepo(t, tree.Path, "echo more >more; save More")
			if tree.Merged(t.Context()) {
				t.Error("the session counts as merged, with a new commit")
			}
			wantAll(t, mergeOf(t, &tree, true), "done")
			same(t, "what landed", inRepo(t, tree.Workspace, "git diff --name-only "+before), "more")
		})
	}
}

func TestWorkThatOnlyResemblesTheBasesHistoryHasNotLanded(t *testing.T) {
	tree := newProject(t, "")
	inRepo(t, tree.Path, "line 5 fix")
	inRepo(t, tree.Workspace, "line 5 other; line 15 fix") // the same lines go and come, but not in one place
	same(t, "the review", reviewedPaths(t, tree), "n")
	inRepo(t, tree.Workspace, "git reset -q --hard HEAD~2; squash; line 1 later")
	inRepo(t, tree.Path, "line 5 5")
	same(t, "the review once the session takes its landed work back", reviewedPaths(t, tree), "n")
	if tree.Merged(t.Context()) {
		t.Error("the session counts as merged")
	}
}

func TestAConflictWithoutMarkersIsNamedAndAskedAbout(t *testing.T) {
	tree := newProject(t, `printf '\0a' | tee bin staged >/dev/null; echo c >c; save Binary`)
	inRepo(t, tree.Path, `printf '\0ours' | tee bin staged; echo ours | tee a c; rm b; line 5 ours`)
	inRepo(t, tree.Workspace, `printf '\0theirs' | tee bin staged; rm a c; echo theirs >b; line 5 theirs`)
	inRepo(t, tree.Path, "! git merge -q main; seq 21 >n; rm c; git add staged")
	review, err := tree.Review(t.Context(), 0)
	must(t, err)
	same(t, "unresolved", fmt.Sprint(review.Unresolved), "[a b bin]")
	args := protocol.CommitArgs{Message: "Conclude"}
	result, err := tree.Commit(t.Context(), args)
	wantAll(t, outcome(result, err), "asked: a is still in conflict", "\nb is still", "\nbin is still")
	args.Confirm = result.Ask.Token
	wantAll(t, outcome(tree.Commit(t.Context(), args)), "Concluded the merge")
}

func TestTheCheckoutsCurrentHookRunsUnasked(t *testing.T) {
	tree := newProject(t, `mkdir .hooks; git config core.hooksPath .hooks
		git init -q --bare ../remote; git remote add origin $PWD/../remote
		for name in pre-commit pre-merge-commit pre-push; do echo '#!/bin/sh' >.hooks/$name; done; chmod +x .hooks/*`)
	inRepo(t, tree.Workspace, "line 1 later")
	inRepo(t, tree.Path, "line 9 work; echo w >w")
	tighten := func(hook string) { inRepo(t, tree.Workspace, "echo 'echo stricter; exit 1' >>.hooks/"+hook) }
	tighten("pre-commit")
	wantAll(t, outcome(tree.Commit(t.Context(), protocol.CommitArgs{Message: "Work"})), "refused", "stricter")
	tighten("pre-merge-commit")
	wantAll(t, updateOf(t, &tree), "refused", "stricter")
	tighten("pre-push")
	wantAll(t, outcome(tree.Push(t.Context(), "")), "refused", "stricter")
	inRepo(t, tree.Path, "echo '#!/bin/sh' >.hooks/pre-push")
	wantAll(t, outcome(tree.Push(t.Context(), "")), "asked", "the session's version of .hooks/pre-push")
}

func TestAPointerAtACommitThatOnlyTheWorktreeHasIsAskedAbout(t *testing.T) {
	tree := newProject(t, `git clone -q --bare . ../lib; git remote add origin $PWD/../lib
		git -c protocol.file.allow=always submodule -q add $PWD/../lib lib; save Lib`)
	must(t, tree.Fill(t.Context(), io.Discard))
	inRepo(t, tree.Path, "(cd lib; line 1 inner); save Bump")
	wantAll(t, mergeOf(t, &tree, false), "asked: lib would point at", "only this worktree has")
	wantAll(t, outcome(tree.Push(t.Context(), "")), "asked: lib would point at")
	inRepo(t, tree.Path, "git -C lib push -q origin HEAD:refs/heads/bump")
	wantAll(t, mergeOf(t, &tree, false), "done")
}

func TestACheckoutThatCannotMoveSaysWhy(t *testing.T) {
	for name, c := range map[string]struct{ checkout, session, want string }{
		"rebase": {
			"GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~", "line 1 w", "being rebased or bisected in /",
		},
		"merge": {
			"git switch -qc o; line 9 o; git switch -q -; git merge --no-ff --no-commit o", "line 1 w", "merge --abort",
		},
		"stash":  {"echo s >a; git stash -q; echo c >a; save C; ! git stash pop", "echo w >w", `"a" is in conflict`},
		"folder": {"echo mine >docs/mine.db", "rm -r docs; echo file >docs", ": docs/mine.db"},
		"file":   {"echo mine >x.db", "mkdir x.db; echo w >x.db/w; git add -f x.db", ": x.db"},
		"hidden": {"git update-index --skip-worktree a; echo mine >a", "echo w >a", "skip-worktree hides in"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := newProject(t, "")
			inRepo(t, tree.Path, c.session+"; echo also >also; save Work")
			inRepo(t, tree.Workspace, c.checkout)
			wantAll(t, mergeOf(t, &tree, false), "refused", c.want, "nothing was changed")
		})
	}
}

func TestAnUpdateNamesAHiddenEdit(t *testing.T) {
	tree := newProject(t, "")
	inRepo(t, tree.Path, "git update-index --assume-unchanged n; echo mine >>n")
	inRepo(t, tree.Workspace, "line 1 later")
	wantAll(t, updateOf(t, &tree), tree.Path+": n", "--no-assume-unchanged")
}

func TestCommitsLeftOnTheSessionsBranchKeepItUnmerged(t *testing.T) {
	tree := newProject(t, "")
	inRepo(t, tree.Path, "line 1 own; git switch -qc side main; line 9 side")
	wantAll(t, mergeOf(t, &tree, false), "done", "has left rcd/work, and this leaves out 1 unmerged commit")
	if tree.Merged(t.Context()) {
		t.Error("the session counts as merged")
	}
	inRepo(t, tree.Workspace, "git merge -q rcd/work")
	if !tree.Merged(t.Context()) {
		t.Error("the session does not count as merged once both branches are")
	}
}

func TestWorkWhoseBaseBranchIsDeletedIsStillToLand(t *testing.T) {
	tree := newTree(t)
	sh(t, tree.Path, "echo agent >c; git add .; git commit -qm Work")
	sh(t, tree.Workspace, "git switch -qc other; git branch -qD main")
	review, err := tree.Review(t.Context(), 0)
	must(t, err)
	same(t, "the review's base", review.BaseBranch, "")
	unlanded, err := tree.Unlanded(t.Context())
	must(t, err)
	if unlanded == nil || unlanded.Files != 1 {
		t.Errorf("unlanded work: %+v", unlanded)
	}
	_, err = tree.Merge(t.Context(), protocol.MergeArgs{Into: "other", Message: "Merge"})
	must(t, err)
	unlanded, err = tree.Unlanded(t.Context())
	must(t, err)
	if unlanded != nil {
		t.Errorf("after a merge into another branch, %+v is unlanded", unlanded)
	}
}

func TestARenamedBaseBranchIsFollowed(t *testing.T) {
	tree := newProject(t, "git branch -m main retired; git switch -qc main; line 20 fresh")
	inRepo(t, tree.Workspace, "git branch -m main interim; git branch -m interim trunk; line 1 later")
	review, err := tree.Review(t.Context(), 0)
	must(t, err)
	same(t, "the review's base", fmt.Sprint(review.BaseBranch, " ", review.Behind), "trunk 1")
	wantAll(t, updateOf(t, &tree), "Updated from trunk")
	same(t, "the base branch", tree.BaseBranch, "trunk")

	inRepo(t, tree.Workspace, "git switch -qc other; git branch -qD trunk; line 2 other")
	wantAll(t, updateOf(t, &tree), `no local branch "trunk"`, "git branch trunk COMMIT")
	inRepo(t, tree.Workspace, "git branch trunk other")
	wantAll(t, updateOf(t, &tree), "Updated from trunk")
}
