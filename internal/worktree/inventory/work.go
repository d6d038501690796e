package inventory

import (
	"context"
	"slices"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// UnreadableWork stands for what could not be checked, which counts as work.
const UnreadableWork = "files that git cannot compare"

// LooseWork names what the worktree holds beside its commits. What cannot be checked counts as work.
// Ignored files are left to Holds: they are no part of the work that lands.
func LooseWork(ctx context.Context, t site.Site) []string {
	if !disk.Exists(t.Path) {
		return []string{"the checkpoints of a worktree that was deleted by hand"}
	}
	work, err := uncommittedWork(ctx, t)
	if err != nil {
		return []string{UnreadableWork}
	}
	if !t.Confined() {
		return work
	}
	work = append(work, private.OwnWork(ctx, t)...)
	stray, _ := strayIn(ctx, t.Inside(), "HEAD") // OwnWork has named a repository that git cannot read
	if len(stray) > 0 {
		work = append(work, tell.Count(len(stray), "commit")+" on no branch in the sandbox")
	}
	return work
}

// uncommittedWork names the worktree's uncommitted files, and the work in the repositories inside it.
func uncommittedWork(ctx context.Context, t site.Site) ([]string, error) {
	dirty, err := t.Work().Status(ctx, "")
	if err != nil {
		return nil, err
	}
	hidden, err := t.Work().HiddenEdits(ctx)
	if err != nil {
		return nil, err
	}
	// What is dirty only inside another repository is the inventory's to name.
	dirty = slices.DeleteFunc(dirty, func(d git.DirtyPath) bool {
		return d.Nested || !d.Staged && !d.Edited && !d.Missing
	})
	var work []string
	if names := nameUncommitted(dirty, hidden); len(names) > 0 {
		work = append(work, tell.Count(len(names), "uncommitted file")+" ("+tell.SomeOf(names)+")")
	}
	inner, err := Take(ctx, t, t.Path, RepositoriesOnly)
	return append(work, inner...), err
}

// nameUncommitted names each file once. Those whose change a review may not show come first, with the reason.
func nameUncommitted(dirty []git.DirtyPath, hidden []string) (names []string) {
	named := git.PathSet{}
	add := func(path, remark string) {
		if !named[path] {
			named[path] = true
			names = append(names, tell.Path(path)+remark)
		}
	}
	for _, path := range hidden {
		add(path, " with an edit hidden from git")
	}
	for _, d := range dirty {
		if d.Staged && (d.Edited || d.Missing) {
			add(d.Path, " with a staged version")
		}
	}
	for _, d := range dirty {
		add(d.Path, "")
	}
	return names
}

// LeftOut warns of the work that merges and pushes leave behind.
func LeftOut(ctx context.Context, t site.Site) (string, error) {
	work, err := uncommittedWork(ctx, t)
	if len(work) == 0 {
		return "", err
	}
	return "The worktree still has " + tell.SomeOf(work) + ", which this leaves out.", err
}
