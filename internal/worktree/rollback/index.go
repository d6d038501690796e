package rollback

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/review"
)

// intentStage takes the place of the stage in an entry that git add --intent-to-add made.
// Git lists such an entry as an empty file. It is stored, so it never changes.
const intentStage = "intent"

// stagedChanges lists the paths for which the index has neither HEAD's version nor the base's.
// Each change's From is the base's. The review shows only the disk, so it may list none of them.
func stagedChanges(ctx context.Context, v *review.Survey) ([]git.Change, error) {
	t := v.Store.Site
	if t.InPlace { // the index is the user's, and the base does not record it
		return nil, nil
	}
	indexAgainst := func(tree string) ([]git.Change, error) {
		out, err := t.Stored().Output(ctx,
			"diff-index", "--cached", "--raw", "-z", "--no-renames", "--ita-visible-in-index", tree, "--")
		if err != nil {
			return nil, err
		}
		return git.ParseChanges(out)
	}
	uncommitted, err := indexAgainst(cmp.Or(v.Now.Head, v.Store.EmptyTree))
	if err != nil || len(uncommitted) == 0 {
		return nil, err
	}
	staged := git.PathsOf(uncommitted)
	changes, err := indexAgainst(v.From)
	return slices.DeleteFunc(changes, func(c git.Change) bool {
		return !staged[c.To.Path] || c.From.Mode == git.SubmoduleMode || c.To.Mode == git.SubmoduleMode
	}), err
}

// planUnstaging gives the index the base's version of each chosen path that is staged or in
// conflict. Otherwise the agent's next commit would bring back what was reverted.
func (r *rollback) planUnstaging(staged []git.Change, chosen git.PathSet) {
	for _, c := range staged {
		path := c.From.Path
		if !chosen[path] {
			continue
		}
		r.restage[path] = nil
		if c.From.Mode != git.AbsentMode {
			r.restage[path] = []git.IndexEntry{{Entry: c.From, Stage: "0"}}
		}
	}
}

// stagedNow returns the index's entries for the paths to restage, and drops the paths that need nothing.
func (r *rollback) stagedNow(ctx context.Context) ([]git.IndexEntry, error) {
	t := r.store.Site
	if len(r.restage) == 0 {
		return nil, nil
	}
	byPath, err := r.readIndex(ctx)
	if err != nil {
		return nil, err
	}
	var staged []git.IndexEntry
	for path, wanted := range r.restage {
		if slices.Equal(byPath[path], wanted) {
			delete(r.restage, path)
		} else {
			staged = append(staged, byPath[path]...)
		}
	}
	if lock := t.IndexPath() + ".lock"; len(r.restage) > 0 && disk.Exists(lock) {
		return nil, git.LockHeld(lock)
	}
	return staged, nil
}

// readIndex returns the index's entries for each path to restage.
func (r *rollback) readIndex(ctx context.Context) (map[string][]git.IndexEntry, error) {
	g := r.store.Site.Work()
	all, err := g.Entries(ctx, "--stage")
	if err != nil {
		return nil, err
	}
	listed, err := g.Records(ctx, "diff-index", "--cached", "--name-only", "-z", "--ignore-submodules=none",
		"--ita-invisible-in-index", r.store.EmptyTree, "--")
	hasContent := git.PathSet{}
	for _, path := range listed {
		hasContent[path] = true
	}
	byPath := map[string][]git.IndexEntry{}
	for _, e := range all {
		if _, restaged := r.restage[e.Path]; !restaged {
			continue
		}
		if !hasContent[e.Path] {
			e.Stage = intentStage
		}
		byPath[e.Path] = append(byPath[e.Path], e)
	}
	return byPath, err
}

// applyToIndex comes after the files are written, since git notes the intent to add only a file that is there.
func (r *rollback) applyToIndex(ctx context.Context) error {
	if len(r.restage) == 0 {
		return nil
	}
	t := r.store.Site
	var removals, additions, blobs, intended []string
	noObject := strings.Repeat("0", len(r.store.EmptyTree))
	for path, entries := range r.restage {
		removals = append(removals, "0 "+noObject+"\t"+path)
		for _, e := range entries {
			if e.Stage == intentStage {
				intended = append(intended, path)
				continue
			}
			additions = append(additions, e.Mode+" "+e.ID+" "+e.Stage+"\t"+path)
			if e.Mode != git.SubmoduleMode {
				blobs = append(blobs, e.ID)
			}
		}
	}
	if err := r.store.HandOver(ctx, blobs...); err != nil {
		return err
	}
	g := t.Work().Set("core.hooksPath=" + os.DevNull)
	records := slices.Concat(removals, additions)
	err := g.Input(git.JoinNUL(records)).Run(ctx, "update-index", "-z", "--index-info")
	if err == nil {
		err = private.Restage(ctx, t, records, blobs)
	}
	intended = slices.DeleteFunc(intended, func(path string) bool { return !t.HasFile(path) })
	if err != nil || len(intended) == 0 {
		return err
	}
	return g.Input(git.JoinNUL(git.Literal(intended...))).
		Run(ctx, "add", "--intent-to-add", "--force", "--sparse", git.PathsFromStdin, git.NULSeparated)
}
