package worktree

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func sparseFile(t *testing.T, path string, size int64) {
	t.Helper()
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Truncate(path, size))
}

func TestOversizedFileIsNamedAndSurvivesARewind(t *testing.T) {
	tree := newTree(t)
	must(t, tree.Checkpoint(t.Context(), "start"))
	sparseFile(t, tree.Path+"/huge", maxRecordedFile+1)
	sh(t, tree.Path, "echo edited >a")
	review, err := tree.Review(t.Context(), 0)
	must(t, err)
	same(t, "omitted", fmt.Sprint(review.Omitted), "[{huge larger than 64 MiB}]")
	_, err = tree.Rewind(t.Context(), 1, "")
	must(t, err)
	same(t, "changes", sh(t, tree.Path, "git status --porcelain"), "?? huge")
}

func TestTooMuchToRecordIsRefusedBeforeAnythingIsStored(t *testing.T) {
	tree := newTree(t)
	for i := range maxRecordedBytes/maxRecordedFile + 1 {
		sparseFile(t, fmt.Sprint(tree.Path, "/big", i), maxRecordedFile)
	}
	before := sh(t, tree.Path, "git count-objects")
	if err := tree.Checkpoint(t.Context(), "start"); err == nil || !strings.Contains(err.Error(), "too much to record") {
		t.Fatalf("Checkpoint returned %v", err)
	}
	same(t, "objects", sh(t, tree.Path, "git count-objects"), before)
}

func TestOldestCheckpointsGoPastTheLimit(t *testing.T) {
	tree := newTree(t)
	var updates []string
	for n := 1; n <= maxCheckpoints; n++ {
		updates = append(updates, "create "+tree.checkpointRef(n)+" "+tree.Base)
	}
	must(t, tree.repo().updateRefs(t.Context(), updates...))
	must(t, tree.Checkpoint(t.Context(), "one\nmore"))
	list, err := tree.Checkpoints(t.Context())
	must(t, err)
	if last := list[len(list)-1]; len(list) != maxCheckpoints || list[0].Number != 2 || last.Number != maxCheckpoints+1 || last.Label != "one more" {
		t.Errorf("%d checkpoints, from %+v to %+v", len(list), list[0], last)
	}
}

func TestPrivateRecordsLeaveOutRcdsOwnState(t *testing.T) {
	home := realPath(t.TempDir())
	sh(t, home, "mkdir -p '.state/[rcd]'; echo key >'.state/[rcd]/machine.key'; echo mine >notes")
	tree := InPlace(t.Context(), home, home+"/.state/[rcd]/worktrees", "work")
	must(t, tree.RecordBase(t.Context()))
	same(t, "recorded", sh(t, tree.GitDir, "git ls-tree -r --name-only "+tree.ref("base")), "notes")
}
