package worktree

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/inventory"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// unnamedSubmoduleWork is the note by which earlier versions of rcd marked a submodule's commits at a removal.
const unnamedSubmoduleWork = "unpushed commits in a submodule"

// Holds names what purging a trashed session would destroy, as the files and the workspace are at this moment.
func (t Tree) Holds(ctx context.Context) []string {
	if t.InPlace {
		return []string{}
	}
	holds, err := t.holds(ctx)
	if err != nil {
		return []string{inventory.UnreadableWork}
	}
	return holds
}

func (t Tree) holds(ctx context.Context) ([]string, error) {
	g := t.repo()
	noted, err := store.ReadPins(ctx, t.site())
	if err != nil {
		return nil, err
	}
	_, noted, _ = strings.Cut(noted, pinSubject)
	holds := append([]string{}, strings.FieldsFunc(noted, func(r rune) bool { return r == '\n' })...)
	m, err := review.ReadMarks(ctx, t.site())
	if err != nil {
		return nil, err
	}
	tips, err := g.Refs(ctx, t.ref("trash/head"), t.ref("trash/branch"))
	if err != nil {
		return nil, err
	}
	// Inner repositories and stray commits are judged afresh below: they may have been pushed or put on a branch since.
	holds = slices.DeleteFunc(holds, func(note string) bool {
		return note == unnamedSubmoduleWork || inventory.FoundByTake(note)
	})
	if len(holds) == 0 && t.editedInTrash(ctx, tips[t.ref("trash/head")]) {
		holds = append(holds, "files changed since the removal")
	}
	most := 0
	for _, tip := range slices.Compact(slices.Sorted(maps.Values(tips))) {
		unmerged, err := review.UnmergedCommits(ctx, t.site(), g, m, tip)
		if err != nil {
			return nil, err
		}
		most = max(most, unmerged)
	}
	if most > 0 {
		holds = append(holds, tell.Count(most, "unmerged commit"))
	}
	found, err := inventory.Take(ctx, t.site(), t.trashPath(), inventory.WithIgnoredFiles)
	return append(holds, found...), err
}

// editedInTrash reports whether the files differ from head, the commit that they were
// removed at. A shell that was in the worktree follows it into the trash.
func (t Tree) editedInTrash(ctx context.Context, head string) bool {
	if !t.InTrash() {
		return disk.Exists(t.Path)
	}
	moved := Tree{ID: t.ID, Path: t.trashPath()}.work()
	// The move broke the submodules' relative links.
	edited, err := moved.Output(ctx, "-c", "diff.autoRefreshIndex=true", "diff", "--no-ext-diff", "--no-renames",
		"--name-only", "--ignore-submodules=all", "--diff-filter=d", head, "--")
	added, addedErr := moved.Records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	// A name that ends in a slash is a repository, which the inventory judges.
	added = slices.DeleteFunc(added, func(path string) bool { return strings.HasSuffix(path, "/") })
	hidden, hiddenErr := moved.HiddenEdits(ctx)
	return errors.Join(err, addedErr, hiddenErr) != nil || edited != "" || len(added)+len(hidden) > 0
}

// HasLooseWork reports whether the trash would count anything beside the session's commits, such as another branch
// in its sandbox.
func (t Tree) HasLooseWork(ctx context.Context) bool {
	return !t.InPlace && len(inventory.LooseWork(ctx, t.site())) > 0
}

// Merged reports whether the session made commits, all are merged, and nothing else would be lost with it.
// If unsure, it says no.
func (t Tree) Merged(ctx context.Context) bool {
	if t.InPlace || t.Check() != nil || private.Sync(ctx, t.site()) != nil {
		return false
	}
	m, err := review.ReadMarks(ctx, t.site())
	if err != nil {
		return false
	}
	branch, err := t.work().Branch(ctx)
	if err != nil || branch == "" {
		return false
	}
	head, err := t.work().Commit(ctx, "HEAD")
	if err != nil || head == "" || m.Merged == "" && head == m.Base {
		return false
	}
	unmerged, err := review.UnmergedCommits(ctx, t.site(), t.work(), m, head)
	if err != nil || unmerged > 0 {
		return false
	}
	left, err := review.LeftOnOwnBranch(ctx, t.site(), m, head)
	return err == nil && left == 0 && len(inventory.LooseWork(ctx, t.site())) == 0
}
