package rollback

import (
	"context"

	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// Copy gives to, a new checkout of the commit head, the uncommitted and staged changes of from. It goes by a snapshot,
// so it copies what a review would show. The warning names what a snapshot cannot hold.
func Copy(ctx context.Context, from, to site.Site, head string) (warning string, _ error) {
	s, now, err := store.OpenSnapshot(ctx, from)
	if err != nil {
		return "", err
	}
	defer s.Close()
	// This reads the objects of the original's store, and writes to the files and the index of the copy.
	into := *s
	into.Site = to
	into.Site.Store = from.Store
	r := &rollback{store: &into, want: map[string]wanted{}, restage: map[string][]git.IndexEntry{}}

	left, err := unrecorded(ctx, from, now)
	if err != nil {
		return "", err
	}
	changes, err := from.Stored().Changes(ctx, head, now.Tree, from.Scope())
	if err != nil {
		return "", err
	}
	for _, c := range changes {
		if c.From.Mode == git.SubmoduleMode || c.To.Mode == git.SubmoduleMode {
			left = append(left, tell.Path(c.To.Path)+" (a submodule at another commit)")
		} else {
			r.want[c.To.Path] = wanted{Entry: c.To}
		}
	}
	for _, file := range now.Detail().Exact {
		r.wantExact(file)
	}
	for _, dirty := range now.Dirty {
		r.stageLike(dirty)
	}
	if len(left) > 0 {
		warning = "The fork lacks the uncommitted changes to " + tell.SomeOf(left) + "."
	}
	return warning, r.apply(ctx)
}

// unrecorded words the changes that a snapshot lacks.
func unrecorded(ctx context.Context, t site.Site, now *store.Snapshot) (left []string, _ error) {
	for _, omission := range now.Omissions() {
		left = append(left, omission.Path+" ("+omission.Reason+")")
	}
	hidden, err := t.Work().HiddenEdits(ctx)
	guards := copies.Target{Site: t}.UntouchedGuards() // the fork gets its own copies of these
	for _, path := range hidden {
		if !guards[path] {
			left = append(left, tell.Path(path)+" (which git was told to take as unchanged)")
		}
	}
	return left, err
}

// stageLike asks for a path to be staged as it is in another checkout.
func (r *rollback) stageLike(dirty git.DirtyPath) {
	entry := dirty.IndexEntry()
	if !dirty.Staged || dirty.Unmerged || entry.Mode == git.SubmoduleMode {
		return
	}
	r.restage[dirty.Path] = nil
	if dirty.InIndex() {
		r.restage[dirty.Path] = []git.IndexEntry{{Entry: entry, Stage: "0"}}
	}
}
