package worktree

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
)

func contains(t testing.TB, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%s:\n%s\nlacks %q", what, got, part)
		}
	}
}

// A step is an operation that may ask first.
type step func(confirm string) (protocol.Change, error)

func reverting(t *testing.T, tree Tree, paths ...string) step {
	return func(confirm string) (protocol.Change, error) { return tree.Revert(t.Context(), paths, confirm) }
}

func rewinding(t *testing.T, tree Tree, checkpoint int) step {
	return func(confirm string) (protocol.Change, error) {
		return tree.Rewind(t.Context(), protocol.RewindArgs{Checkpoint: checkpoint, Confirm: confirm})
	}
}

func committing(t *testing.T, tree Tree) step {
	return func(confirm string) (protocol.Change, error) {
		return tree.Commit(t.Context(), protocol.CommitArgs{Message: "Work", Confirm: confirm})
	}
}

// agreed says yes to the question, if there is one, and returns its lines with the result.
func (do step) agreed(t *testing.T) (result protocol.Change, asked string) {
	t.Helper()
	result, err := do("")
	must(t, err)
	if result.Ask != nil {
		asked = strings.Join(result.Ask.Lines, "\n")
		result, err = do(result.Ask.Token)
		must(t, err)
	}
	return result, asked
}

func (do step) unasked(t *testing.T) protocol.Change {
	t.Helper()
	result, asked := do.agreed(t)
	same(t, "the question", asked, "")
	return result
}

func inPlaceTree(t *testing.T, workspace string) Tree {
	t.Helper()
	under := disk.RealPath(t.TempDir()) + "/worktrees"
	tree := InPlace(t.Context(), workspace, under, "work")
	tree.UseStore(storesBeside(under))
	must(t, tree.RecordBase(t.Context()))
	return tree
}

func TestAnUndoAsksBeforeItTakesBackWhatTheBaseGained(t *testing.T) {
	const loses = "a loses what main has gained since, so a merge would take that from there"
	for onMain, want := range map[string]string{"echo new >a": loses, "rm a": loses, "echo new >b": ""} {
		t.Run(onMain, func(t *testing.T) {
			t.Parallel()
			tree := newTree(t)
			sh(t, tree.Path, "echo edit >>a")
			undo := reverting(t, tree, "a").unasked(t).Undo
			sh(t, tree.Workspace, onMain+"; git commit -qam Colleague")
			_, err := tree.Update(t.Context(), "")
			must(t, err)
			result, asked := rewinding(t, tree, undo).agreed(t)
			same(t, "the question", asked, want)
			if warned := strings.Contains(result.Warning, "takes back what main has gained"); warned != (want != "") {
				t.Errorf("warning = %q", result.Warning)
			}
			same(t, "the file", sh(t, tree.Path, "cat a"), "base\nedit")
		})
	}
}

func TestARepeatedUndoClaimsNothingOfOtherFiles(t *testing.T) {
	t.Parallel()
	tree := newTree(t)
	sh(t, tree.Path, "echo edit >>a")
	undo := reverting(t, tree, "a").unasked(t).Undo
	sh(t, tree.Path, "echo edit >>a; echo edit >>b")
	contains(t, "the summary", rewinding(t, tree, undo).unasked(t).Summary, "Other files were not compared")
}

func TestARewindDoesNotBringBackAFileThatTheBaseDeleted(t *testing.T) {
	t.Parallel()
	tree := newTree(t)
	sh(t, tree.Path, "echo edit >>a")
	must(t, tree.Checkpoint(t.Context(), "turn"))
	sh(t, tree.Workspace, "git rm -q a; git commit -qm Colleague")
	sh(t, tree.Path, "git checkout -q a; git merge -q main")
	contains(t, "the warning", rewinding(t, tree, 1).unasked(t).Warning, "That leaves these as they are: a.")
	same(t, "the files", sh(t, tree.Path, "ls"), "b")
}

func TestGoingBackAsksAboutIgnoredFilesInTheWay(t *testing.T) {
	for _, kind := range []string{"revert", "rewind"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			tree := newTree(t)
			sh(t, tree.Workspace, "echo '*.db' >.git/info/exclude")
			must(t, tree.Checkpoint(t.Context(), "turn"))
			sh(t, tree.Path, "rm a; mkdir a; echo rows >a/x.db; echo rows >a/forced.db; echo t >a/t; git add -f a/f*")
			goBack := map[string]step{"revert": reverting(t, tree, "a"), "rewind": rewinding(t, tree, 1)}[kind]
			result, asked := goBack.agreed(t)
			contains(t, "the question", asked, "a/forced.db is in the way", "a/x.db is in the way")
			same(t, "the warning", result.Warning, "These were in the way, and are deleted: a/forced.db, a/x.db.")
			rewinding(t, tree, result.Undo).unasked(t)
			same(t, "the files after the undo", sh(t, tree.Path, "cat a/*"), "rows\nt\nrows")
		})
	}
}

func TestRevertTakesBackWhatOnlyTheIndexHas(t *testing.T) {
	const state = "git status --porcelain=v2; git ls-files --stage"
	for _, script := range []string{
		"echo new >c; git add -N c",
		": >c; git add c",
		"echo new >c; git add c; rm c",
		"echo staged >a; git add a; echo base >a",
		"git rm -q --cached a",
		"git mv a c; mv c a",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			tree := newTree(t)
			before := sh(t, tree.Path, script+"; "+state)
			undo := reverting(t, tree, ".").unasked(t).Undo
			same(t, "after the revert", sh(t, tree.Path, "git status --porcelain; git gc -q --prune=now"), "")
			redo := rewinding(t, tree, undo).unasked(t).Undo
			same(t, "after the undo", sh(t, tree.Path, "git fsck --no-dangling; "+state), before)
			rewinding(t, tree, redo).unasked(t)
			same(t, "after the undo's undo", sh(t, tree.Path, "git status --porcelain"), "")
		})
	}
}

func TestRevertLeavesTheIndexOfOtherFiles(t *testing.T) {
	t.Parallel()
	tree := newTree(t)
	sh(t, tree.Path, "echo staged | tee a >b; git add a b; echo base | tee a >b")
	reverting(t, tree, "a").unasked(t)
	same(t, "the status", sh(t, tree.Path, "git status --porcelain"), "MM b")
}

func TestPastTheLimitNoUndoIsOfferedAndADroppedCheckpointSaysWhy(t *testing.T) {
	t.Parallel()
	tree := newTree(t)
	tree.StoreLimit = 100_000
	must(t, tree.Checkpoint(t.Context(), "turn"))
	sh(t, tree.Path, "head -c 200000 /dev/urandom >huge")
	result, asked := reverting(t, tree, "huge").agreed(t)
	contains(t, "the question", asked, "huge goes for good")
	contains(t, "the warning", result.Warning, "No undo brings these back", "huge")
	if result.Undo != 0 || !result.Final {
		t.Errorf("result = %+v, want a final one", result)
	}
	sh(t, tree.Path, "head -c 200000 /dev/urandom >another")
	must(t, tree.Checkpoint(t.Context(), "turn"))
	_, err := rewinding(t, tree, 1)("")
	contains(t, "the error", protocol.WithRemedy(err), "1 was dropped", "oldest left is 2", "raise checkpoint_limit")
	_, err = rewinding(t, tree, 4)("")
	contains(t, "the error", protocol.WithRemedy(err), "has no checkpoint 4")
}

func TestWorkThatWasCommittedInPlaceCanBeTakenBack(t *testing.T) {
	t.Parallel()
	repo, _ := newRepo(t)
	sh(t, repo, "echo mine >b")
	tree := inPlaceTree(t, repo)
	must(t, tree.Checkpoint(t.Context(), "turn"))
	sh(t, repo, "echo bad >a; echo bad >c")
	committing(t, tree).agreed(t)
	review, err := tree.Review(t.Context(), 0)
	must(t, err)
	if !review.Files[0].Committed {
		t.Errorf("files = %+v, want them committed", review.Files)
	}
	rewinding(t, tree, 1).agreed(t)
	review, err = tree.Review(t.Context(), 0)
	must(t, err)
	same(t, "the files and the withdrawn ones", fmt.Sprint(review.Files, review.Withdrawn), "[] [a c]")
	committing(t, tree).agreed(t)
	same(t, "what is left", sh(t, repo, "git diff --name-only HEAD~2 HEAD; git status --porcelain"), "M b")
}

func TestASnapshotThatATurnMayHaveDisturbedIsNotKept(t *testing.T) {
	t.Parallel()
	tree := newTree(t)
	sh(t, tree.Path, "echo before >a")
	if err := tree.CheckpointIf(t.Context(), "late", func() error { return os.ErrDeadlineExceeded }); err == nil {
		t.Error("a disturbed snapshot gives no error")
	}
	must(t, tree.CheckpointIf(t.Context(), "held", func() error {
		sh(t, tree.Path, "echo after >a") // the turn begins as soon as it has been confirmed not to have
		return nil
	}))
	rewinding(t, tree, 1).unasked(t)
	same(t, "the file", sh(t, tree.Path, "cat a"), "before")
	list, err := tree.Checkpoints(t.Context())
	must(t, err)
	same(t, "the first checkpoint", list[0].Label, "held")
}
