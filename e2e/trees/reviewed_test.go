package trees

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

// These tests hold the promise that what lands is what the review showed.

func wantOnMain(w workbench.Bench, files string) {
	w.T.Helper()
	wantSame(w.T, "main's files",
		strings.Join(strings.Fields(w.Git(w.Repo, "ls-tree", "-r", "--name-only", "main")), " "), files)
}

func TestACommitDroppedFromMainDoesNotReturnUnseen(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, "secret.env", "key\n")
	w.CommitFiles(w.WorkDir, "work", "w\n")
	w.Git(w.Repo, "reset", "-q", "--hard", "HEAD~")
	w.WantChanged("added secret.env", "added work")
	harness.Contains(t, w.Refused("merge", w.ID), "taken off main would return", "Change secret.env", "--yes")
	harness.Contains(t, w.Refused("merge", "--squash", w.ID), "Change secret.env")

	w.Run("revert", w.ID, "secret.env")
	w.Run("commit", w.ID)
	harness.Contains(t, w.Refused("merge", w.ID), "Change secret.env") // it would be in the history
	w.Run("merge", "--squash", w.ID)
	wantOnMain(w, "README.md work")
}

func TestACommittedChangeThatWasRevertedDoesNotLand(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.CommitFiles(w.WorkDir, "good", "g\n", "bad", "b\n", "mixed", "password\nfine\n")
	w.Run("revert", w.ID, "bad")
	w.PutFiles(w.WorkDir, "mixed", "fine\n")
	w.WantChanged("added good", "added mixed")
	harness.Contains(t, w.Try("diff", w.ID).Stderr, "still in a commit until the next: bad")
	harness.Contains(t, w.Refused("merge", w.ID), "bad would be added by a commit",
		"mixed would be added as it was committed")
	wantOnMain(w, "README.md")
	w.Run("commit", w.ID)
	w.Run("merge", w.ID)
	wantOnMain(w, "README.md good mixed")
	wantSame(t, "the edited file", w.ReadFile(w.Repo, "mixed"), "fine\n")
}

func TestAfterAMergeTheReviewStartsFromWhatLanded(t *testing.T) {
	t.Parallel()
	for name, land := range map[string]string{
		"fast-forward":       "rcd merge work",
		"merge commit":       "git commit -q --allow-empty -m Other; rcd merge work",
		"squash":             "rcd merge --squash work",
		"squash, update":     "git commit -q --allow-empty -m Other; rcd merge --squash work; rcd update work",
		"squash by somebody": "git merge -q --squash rcd/work; git commit -qm Squashed",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := workbench.Start(t, "code", "bug\n")
			w.CommitFiles(w.WorkDir, "code", "fix\n", "new", "one\n")
			w.Shell(w.Repo, land)
			w.WantChanged()

			w.PutFiles(w.WorkDir, "new", "one\ntwo\n")
			w.WantChanged("modified new")
			w.Run("revert", w.ID, "new")
			wantSame(t, "the reverted file", w.ReadFile(w.WorkDir, "new"), "one\n")

			w.CommitFiles(w.WorkDir, "code", "bug\n", "more", "m\n")
			w.WantChanged("modified code", "added more")
			if strings.Contains(land, "--squash") {
				harness.Contains(t, w.Refused("merge", w.ID), "a squash kept out of main", "squash this merge too")
			}
			w.Run("merge", fmt.Sprint("--yes=", strings.Contains(land, "--squash")), w.ID)
			wantSame(t, "the line that was put back", w.ReadFile(w.Repo, "code"), "bug\n")
			wantOnMain(w, "README.md code more new")
		})
	}
}

func TestRewindPastAnUpdateKeepsWhatCameFromMain(t *testing.T) {
	t.Parallel()
	const text = "1\n2\n3\n4\n5\n6\n7\n8\n"
	w := workbench.Start(t, "shared", text)
	w.Turn("echo m >mine; git add -A; git commit -qm Mine")
	w.Turn("echo end >>shared; git commit -qam End")
	w.CommitFiles(w.Repo, "theirs", "t\n", "shared", "start\n"+text)
	w.Run("update", w.ID)

	harness.Contains(t, w.Try("rewind", w.ID, "2").Stderr, "What main has gained since stays: shared, theirs")
	wantSame(t, "the file that both changed", w.ReadFile(w.WorkDir, "shared"), "start\n"+text)
	w.WantChanged("added mine")
	w.Run("commit", w.ID)
	w.Run("merge", w.ID)
	wantOnMain(w, "README.md mine shared theirs")

	harness.Contains(t, w.Try("rewind", "--all", w.ID, "2").Stderr, "a merge would take it from main: shared, theirs")
	w.WantChanged("modified shared", "deleted theirs")
}

func TestCommitAndMergeAreRefusedOnceTheReviewedStateHasChanged(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.PutFiles(w.WorkDir, "seen", "s\n")
	state := w.Review().State
	harness.Contains(t, w.Try("diff", w.ID).Stderr, "state: "+state)
	w.PutFiles(w.WorkDir, "unseen", "u\n")
	harness.Contains(t, w.Refused("commit", "--state", state, w.ID), "changed since it was reviewed")
	harness.Contains(t, w.Run("commit", "--state", w.Review().State, w.ID), "2 files")

	state = w.Review().State
	w.CommitFiles(w.WorkDir, "seen", "other\n")
	harness.Contains(t, w.Refused("merge", "--state", state, w.ID), "changed since it was reviewed")
	state = w.Review().State
	w.CommitFiles(w.Repo, "elsewhere", "main moves on\n")
	w.Run("merge", "--state", state, w.ID)
	wantOnMain(w, "README.md elsewhere seen unseen")

	// A file that is too large for the review counts too, by its size and time.
	w.PutFiles(w.WorkDir, "large", "")
	harness.Check(t, os.Truncate(w.WorkDir+"/large", 65<<20))
	state = w.Review().State
	harness.Check(t, os.Truncate(w.WorkDir+"/large", 66<<20))
	harness.Contains(t, w.Refused("commit", "--state", state, w.ID), "changed since it was reviewed")
}

func TestAFileWrittenWhileItIsStagedIsNotCommitted(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, ".gitattributes", "a filter=writer\n")
	w.PutFiles(w.WorkDir, "a", "a\n", "b", "reviewed\n")
	// Git runs this as it stages a in the real index, just before it reads b.
	w.Git(w.Repo, "config", "filter.writer.clean", `test -n "$GIT_INDEX_FILE" || echo unreviewed >b; cat`)
	harness.Contains(t, w.Refused("commit", w.ID), "changed since it was reviewed")
	wantSame(t, "the worktree", w.Git(w.WorkDir, "status", "--porcelain"), "?? a\n?? b")
}

func TestAnAnswerHoldsOnlyForTheStateThatWasAskedAbout(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.CommitFiles(w.WorkDir, "a", "first\n")
	w.PutFiles(w.WorkDir, "a", "edited\n")
	args := protocol.MergeArgs{Session: w.ID}
	args.Confirm = harness.Call(w.Machine, protocol.Merge, args).Ask.Token
	w.CommitFiles(w.WorkDir, "a", "second\n")
	w.PutFiles(w.WorkDir, "a", "edited\n")
	if harness.Call(w.Machine, protocol.Merge, args).Ask == nil {
		t.Fatal("the merge went ahead on the earlier answer")
	}
	w.Run("merge", "--yes", w.ID)
	wantSame(t, "what landed", w.ReadFile(w.Repo, "a"), "second\n")
}

func TestAMergeIntoAnotherBranchLeavesTheBaseAsItIs(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Git(m.Repo, "branch", "behind")
	m.CommitFiles(m.Repo, "README.md", "newer\n", "unreleased", "u\n")
	m.Git(m.Repo, "branch", "staging")
	m.Start()
	w := workbench.Open(m)
	m.CommitFiles(w.WorkDir, "work", "w\n", "README.md", "newer\nmine\n")
	m.Run("merge", "--squash", "--into", "staging", w.ID)
	harness.Contains(t, m.Refused("merge", "--into", "staging", w.ID), "staging already has")
	if review := w.Review(); review.BaseBranch != "main" || review.Ahead != 1 {
		t.Errorf("review = %+v, want one commit ahead of main", review)
	}
	harness.Contains(t, m.Run("clean"), "No resting session")
	harness.Contains(t, m.Refused("merge", "--into", "behind", w.ID),
		"unreleased would be added, which the review does not list", "README.md would be modified in other ways")
	m.Run("merge", w.ID)
	harness.Contains(t, m.Run("clean"), "Moved to the trash")
}

func TestRevertTakesBackWhatIsStagedAndItsUndoStagesItAgain(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, "old", strings.Repeat("a line\n", 20))
	w.CommitFiles(w.WorkDir, "kept", "k\n")
	w.Shell(w.WorkDir, "git mv old new; echo staged only >added; git add added; echo on disk >added")
	before := wholeState(w.Machine, w.WorkDir)
	w.Run("revert", w.ID, "new", "added")
	wantSame(t, "git's status", w.Git(w.WorkDir, "status", "--porcelain"), "")
	collectGarbage(w.Machine)
	w.Run("rewind", w.ID, "1")
	wantSame(t, "the worktree after the undo", wholeState(w.Machine, w.WorkDir), before)

	w.Shell(w.WorkDir, "mv new old; rm added") // as a rewind leaves it: only the index differs
	if review := w.Review(); review.Uncommitted != 0 {
		t.Errorf("%d files are uncommitted, want none", review.Uncommitted)
	}
	w.Run("merge", w.ID)
	wantOnMain(w, "README.md kept old")
}

func TestReviewAndCommitDuringAMergeInTheWorktree(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.CommitFiles(w.WorkDir, "README.md", "agent\n", "mine", "m\n")
	w.CommitFiles(w.Repo, "README.md", "user\n", "theirs", "t\n")
	w.Shell(w.WorkDir, "! git merge main")
	harness.Contains(t, w.Try("diff", w.ID).Stderr, "still in conflict: README.md")
	w.Git(w.WorkDir, "add", "-A")
	w.WantChanged("modified README.md", "added mine")
	harness.Contains(t, w.Refused("commit", "--yes", w.ID), `"README.md" is still in conflict`)
	harness.Contains(t, w.Refused("merge", w.ID), "in the middle of a merge", "rcd commit")

	w.Shell(w.WorkDir, "git checkout -q HEAD README.md; git rm -qf theirs")
	w.WantChanged("modified README.md", "added mine", "deleted theirs")
	if review := w.Review(); !review.Merging || review.Uncommitted != 2 {
		t.Errorf("review = %+v, want a commit on offer for the two files that main changed", review)
	}
	w.Shell(w.WorkDir, "git checkout -q main theirs")
	harness.Contains(t, w.Run("commit", w.ID), "Concluded the merge")
	w.Run("merge", w.ID)
	wantSame(t, "the resolved file", w.ReadFile(w.Repo, "README.md"), "agent\n")
	wantOnMain(w, "README.md mine theirs")

	w.PutFiles(w.WorkDir, "sample", "<<<<<<< ours\n=======\n>>>>>>> theirs\n")
	harness.Contains(t, w.Refused("commit", w.ID), "sample has new conflict markers")
	w.Run("commit", "--yes", w.ID)
}

func TestMergingUncommittedWorkSaysToCommit(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.PutFiles(w.WorkDir, "a", "a\n")
	harness.Contains(t, w.Refused("merge", w.ID), "not committed yet", "rcd commit work")
}

func TestACheckpointShowsAFileAsItsTurnLeftIt(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.Turn("echo first >a")
	w.Turn("echo second >a")
	wantSame(t, "after the first turn", w.Run("show", w.ID, "a", "--checkpoint", "1"), "first")
	wantSame(t, "after the last turn", w.Run("show", w.ID, "a", "--checkpoint", "2"), "second")
	harness.Contains(t, w.Refused("show", w.ID, "b", "--checkpoint", "1"), "no file")
}
