package worktree

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/internal/protocol"
)

// withRemote returns a tree whose base branch follows origin/main, and a colleague's clone of that remote.
func withRemote(t *testing.T) (tree Tree, colleague string) {
	t.Helper()
	tree = newTree(t)
	sh(t, tree.Workspace, `git clone -q --bare --single-branch . ../origin; git remote add origin "$PWD/../origin"
		git fetch -q; git branch -qu origin/main; git clone -q ../origin ../colleague`)
	return tree, filepath.Join(tree.Workspace, "../colleague")
}

func commitFile(t *testing.T, dir, name string) {
	t.Helper()
	sh(t, dir, fmt.Sprintf("echo $PWD >%s; git add .; git commit -qm %[1]s", name))
}

func publish(t *testing.T, colleague, name string) {
	t.Helper()
	sh(t, colleague, "git pull -q --no-rebase")
	commitFile(t, colleague, name)
	sh(t, colleague, "git push -q")
}

func reviewed(t *testing.T, tree Tree) (files string, behind int) {
	t.Helper()
	review, err := tree.Review(t.Context(), 0)
	must(t, err)
	var paths []string
	for _, file := range review.Files {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " "), review.Behind
}

func TestAnUpdateBringsTheUpstreamWhichTheReviewAndASquashLeaveOut(t *testing.T) {
	tree, colleague := withRemote(t)
	commitFile(t, tree.Path, "mine")
	publish(t, colleague, "theirs")
	updated, err := tree.Update(t.Context(), "")
	must(t, err)
	same(t, "the summary", updated.Summary+updated.Warning, "Updated from origin/main.")
	same(t, "the user's main", sh(t, tree.Workspace, "git log --format=%s"), "Start")
	same(t, "the review", fmt.Sprint(reviewed(t, tree)), "mine0")

	publish(t, colleague, "later")
	sh(t, tree.Workspace, "git fetch -q")
	merged, err := tree.Merge(t.Context(), protocol.MergeArgs{Squash: true, Message: "Squash"})
	must(t, err)
	if merged.Ask != nil || !strings.Contains(merged.Summary, "first took in commits from origin/main") {
		t.Fatalf("merge = %+v", merged)
	}
	same(t, "main", sh(t, tree.Workspace, "git log --format=%s"), "Squash\ntheirs\nStart")
	same(t, "the squash", sh(t, tree.Workspace, "git show --format= --name-only"), "mine")
}

func TestAnUpdateTakesBothSidesOfADivergedBaseOrNeither(t *testing.T) {
	tree, colleague := withRemote(t)
	commitFile(t, tree.Path, "mine")
	commitFile(t, tree.Workspace, "local")
	publish(t, colleague, "theirs")
	updated, err := tree.Update(t.Context(), "")
	must(t, err)
	same(t, "the summary", updated.Summary, "Updated from main and origin/main.")
	same(t, "the review", fmt.Sprint(reviewed(t, tree)), "mine0")
	merged, err := tree.Merge(t.Context(), protocol.MergeArgs{Message: "Merge"})
	must(t, err)
	if merged.Ask == nil || !strings.Contains(merged.Ask.Lines[0], "theirs would be added") {
		t.Fatalf("a merge that lands more than was shown gave %+v", merged)
	}

	commitFile(t, tree.Workspace, "more")
	publish(t, colleague, "mine")
	before := sh(t, tree.Path, "git rev-parse HEAD")
	updated, err = tree.Update(t.Context(), "")
	must(t, err)
	if updated.Conflict == nil || !strings.Contains(updated.Conflict.Prompt, "Merge origin/main into") {
		t.Fatalf("update = %+v", updated)
	}
	same(t, "the branch after a conflict", sh(t, tree.Path, "git rev-parse HEAD"), before)
	same(t, "the review", fmt.Sprint(reviewed(t, tree)), "mine2")
}

func TestOfflineWorkGoesOnAndSaysSo(t *testing.T) {
	tree, _ := withRemote(t)
	commitFile(t, tree.Workspace, "local")
	commitFile(t, tree.Path, "mine")
	must(t, os.Rename(tree.Workspace+"/../origin", tree.Workspace+"/../gone"))
	updated, err := tree.Update(t.Context(), "")
	must(t, err)
	same(t, "the summary", updated.Summary, "Updated from main.")
	warnings := []string{updated.Warning}
	for _, base := range []string{"", "origin/main"} {
		warning, err := Origin(tree.Workspace).Freshen(t.Context(), base)
		must(t, err)
		warnings = append(warnings, warning)
	}
	for _, warning := range warnings {
		if !strings.HasPrefix(warning, "origin/main could not be fetched") {
			t.Errorf("the warning is %q", warning)
		}
	}
	if _, err := tree.Merge(t.Context(), protocol.MergeArgs{Push: true}); err == nil {
		t.Error("a merge that cannot be pushed went ahead")
	}
	same(t, "main", sh(t, tree.Workspace, "git log -1 --format=%s"), "local")
}

func TestAStartFetchesItsBase(t *testing.T) {
	tree, colleague := withRemote(t)
	publish(t, colleague, "theirs")
	sh(t, colleague, "git push -q origin HEAD:team/new")
	origin := Origin(tree.Workspace)
	for base, want := range map[string]string{
		"": "main is 1 commit behind origin/main.", "main": "main is 1 commit", "origin/team/new": "", "main~0": "",
		"origin/main~1": "", "origin/a:refs/heads/b": "",
	} {
		warning, err := origin.Freshen(t.Context(), base)
		if err != nil || !strings.HasPrefix(warning, want) || want == "" && warning != "" {
			t.Errorf("a start from %q gave %q, %v", base, warning, err)
		}
	}
	same(t, "the new branch", sh(t, tree.Workspace, "git log -1 --format=%s origin/team/new"), "theirs")
	_, err := origin.Freshen(t.Context(), "origin/nope")
	if err == nil || !strings.Contains(err.Error(), `no branch "nope"`) {
		t.Errorf("a misspelt branch gave %v", err)
	}
}

func TestAPullBringsWorkThatTheReviewShows(t *testing.T) {
	tree, colleague := withRemote(t)
	if _, err := tree.Pull(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "nothing to pull") {
		t.Errorf("a pull before any push gave %v", err)
	}
	commitFile(t, tree.Path, "mine")
	_, err := tree.Push(t.Context(), "")
	must(t, err)
	sh(t, colleague, "git fetch -q; git switch -q rcd/work")
	publish(t, colleague, "theirs")
	commitFile(t, tree.Path, "more")
	for _, want := range []string{"Updated from origin/rcd/work.", "Already up to date with origin/rcd/work."} {
		pulled, err := tree.Pull(t.Context(), "")
		must(t, err)
		same(t, "the summary", pulled.Summary, want)
	}
	same(t, "the review", fmt.Sprint(reviewed(t, tree)), "mine more theirs0")
	_, err = tree.Push(t.Context(), "")
	must(t, err)
}

func TestMergeAndPushPublishesOnlyWhatWasAgreed(t *testing.T) {
	tree, colleague := withRemote(t)
	remote := func() string { return sh(t, tree.Workspace, "git -C ../origin log --first-parent --format=%s main") }
	commitFile(t, tree.Path, "mine")
	publish(t, colleague, "theirs")
	args := protocol.MergeArgs{Push: true, Squash: true, Message: "One"}
	_, err := tree.Merge(t.Context(), args)
	must(t, err)
	same(t, "the remote", remote(), "One\ntheirs\nStart")

	commitFile(t, tree.Path, "second")
	commitFile(t, tree.Workspace, "private")
	args.Message = "Two"
	merged, err := tree.Merge(t.Context(), args)
	must(t, err)
	if merged.Ask == nil || !strings.HasSuffix(merged.Ask.Lines[0], " private") {
		t.Fatalf("a push of the user's own commit gave %+v", merged)
	}
	sh(t, tree.Workspace, `printf '#!/bin/sh\nexit 1' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
	args.Confirm = merged.Ask.Token
	merged, err = tree.Merge(t.Context(), args)
	if err != nil || !merged.Unpushed || merged.Commit == "" {
		t.Fatalf("a refused push gave %+v, %v", merged, err)
	}
	sh(t, tree.Workspace, "rm .git/hooks/pre-push")
	_, err = tree.PushBase(t.Context())
	must(t, err)
	same(t, "the remote", remote(), "Two\nprivate\nOne\ntheirs\nStart")
}

func TestASquashOnTheForgeCountsOnceItIsFetched(t *testing.T) {
	tree, colleague := withRemote(t)
	commitFile(t, tree.Path, "mine")
	_, err := tree.Push(t.Context(), "")
	must(t, err)
	sh(t, colleague, "git fetch -q; git merge -q --squash origin/rcd/work; git commit -qm Squash; git push -q")
	Origin(tree.Workspace).FetchUpstream(t.Context(), "main")
	if files, _ := reviewed(t, tree); files != "" || !tree.Merged(t.Context()) {
		t.Errorf("the review lists %q, and Merged is %v", files, tree.Merged(t.Context()))
	}
}

// Whatever the three sides do, the review lists the session's unlanded files and no others. A merge that asks nothing
// brings main those, and otherwise only what the remote has.
func TestSoakRandomRemotesLandWhatWasReviewed(t *testing.T) {
	seeds := uint64(1)
	if os.Getenv("RCD_SOAK") == "1" {
		seeds = 25
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		tree, colleague := withRemote(t)
		var unlanded []string
		for step := range 14 {
			name := fmt.Sprintf("f%02d", step)
			switch random.IntN(7) {
			case 0, 1:
				commitFile(t, tree.Path, name)
				unlanded = append(unlanded, name)
			case 2:
				publish(t, colleague, name)
			case 3:
				commitFile(t, tree.Workspace, name)
			case 4:
				_, err := tree.Update(t.Context(), "")
				must(t, err)
				same(t, "what is behind", sh(t, tree.Path, "git rev-list main origin/main ^HEAD"), "")
			default:
				before := strings.Fields(sh(t, tree.Workspace, "ls; git -C ../origin ls-tree --name-only main"))
				args := protocol.MergeArgs{Message: name, Squash: random.IntN(2) == 0, Push: random.IntN(2) == 0}
				if merged, err := tree.Merge(t.Context(), args); err != nil || merged.Commit == "" {
					break
				}
				isOld := func(file string) bool { return slices.Contains(before, file) }
				landed := slices.DeleteFunc(strings.Fields(sh(t, tree.Workspace, "ls")), isOld)
				same(t, fmt.Sprint("what landed with seed ", seed), fmt.Sprint(landed), fmt.Sprint(unlanded))
				unlanded = nil
			}
			files, _ := reviewed(t, tree)
			same(t, fmt.Sprintf("the review at step %d of seed %d", step, seed), files, strings.Join(unlanded, " "))
		}
	}
}
