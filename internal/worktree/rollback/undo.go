package rollback

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// run changes the files as planned, after a checkpoint from which exactly that can be undone.
func (r *rollback) run(ctx context.Context, confirm string) (result protocol.Change, _ error) {
	t := r.store.Site
	r.dropNeedless()
	if err := r.dropMissing(ctx); err != nil {
		return result, err
	}
	staged, err := r.stagedNow(ctx)
	if err != nil {
		return result, err
	}
	if len(r.want)+len(r.restage) == 0 {
		result.Warning = r.warning()
		result.Summary = "No file differs from " + r.to + "."
		if result.Warning != "" {
			result.Summary = "No file was returned to " + r.to + "."
		} else if r.undoes {
			result.Summary = "The revert or rewind after " + r.to + " is undone already. Other files were not compared."
		}
		return result, nil
	}
	paths := slices.Sorted(maps.Keys(r.want))
	entries := make([]git.Entry, len(paths))
	for i, path := range paths {
		entries[i] = r.want[path].Entry
	}
	// The snapshot lacks ignored, oversized and assumed-unchanged files, which may be in the way.
	endangered, err := endangered(t, entries)
	if err != nil {
		return result, err
	}
	saved, unsaved := r.fitToLimit(endangered)
	at := r.findRisks(endangered, unsaved)
	if ask := r.ask(entries, at, confirm); ask != nil {
		return protocol.Change{Ask: ask}, nil
	}
	named := tell.SomePaths(r.paths().Sorted())
	final := len(saved)+len(r.restage) == 0 && !r.createsFiles()
	result.Undo, err = r.keepUndo(ctx, saved, unsaved, staged, "return "+named+" to "+r.to)
	if err != nil {
		return result, err
	}
	if err := r.apply(context.WithoutCancel(ctx)); err != nil {
		return result, protocol.Errorf(protocol.CodeFailed, "only some files were returned to %s: %v", r.to, err).
			Fix("to get back what was there, run: rcd rewind %s %d", t.Slug, result.Undo).Offer(protocol.StepRewind)
	}
	r.warnOf(at)
	result.Summary, result.Warning = "Returned "+named+" to "+r.to+".", r.warning()
	if final {
		result.Undo, result.Final = 0, true
	}
	// Only now, since a trim could drop the checkpoint that the files come from.
	return result, r.store.Spend(ctx, r.now, r.savedBytes)
}

// fitToLimit divides files into those that the store has room for, the smallest first, and the rest.
func (r *rollback) fitToLimit(files []string) (saved, unsaved []string) {
	t := r.store.Site
	sizes := map[string]int64{}
	for _, path := range files {
		sizes[path] = store.Sight(t, path).Size
	}
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	room := t.StoreLimit
	for i, path := range files {
		room -= sizes[path]
		if room < 0 {
			return files[:i], files[i:]
		}
	}
	return files, nil
}

// keepUndo makes the checkpoint that holds the exact bytes, permissions and index entries of all that changes.
func (r *rollback) keepUndo(
	ctx context.Context, saved, unsaved []string, staged []git.IndexEntry, label string,
) (int, error) {
	s := r.store
	stored, err := store.AddFiles(ctx, s.Verbatim(), saved, nil)
	if err != nil {
		return 0, err
	}
	undo := r.now.Detail()
	undo.Exact = slices.DeleteFunc(undo.Exact, func(file store.ExactFile) bool {
		return stored[string(file.Path)].ID != ""
	})
	changed := git.PathSet{}
	for path := range r.want {
		changed[path] = true
	}
	for _, path := range saved {
		e, found := stored[path]
		if !found && disk.Exists(filepath.Join(s.Site.Path, path)) {
			const message = "git cannot keep a copy of %q, so this could not be undone"
			return 0, protocol.Errorf(protocol.CodeFailed, message, path).
				Fix("move or delete it, then try again; nothing was changed")
		}
		changed[path] = true
		if found {
			undo.Exact = append(undo.Exact, store.ExactFile{
				Path: store.Path(path), Mode: e.Mode, Blob: e.ID, Perm: store.Sight(s.Site, path).Perm,
			})
		}
	}
	for _, path := range unsaved {
		undo.Skipped = append(undo.Skipped, store.Skip{Path: store.Path(path), Why: store.SkipNoRoom})
	}
	for _, path := range changed.Sorted() {
		undo.Changed = append(undo.Changed, store.Path(path))
	}
	for _, path := range slices.Sorted(maps.Keys(r.restage)) {
		undo.Restaged = append(undo.Restaged, store.Path(path))
	}
	for _, e := range staged {
		file := store.StagedFile{Path: store.Path(e.Path), Mode: e.Mode, Blob: e.ID, Stage: e.Stage}
		undo.Staged = append(undo.Staged, file)
	}
	r.savedBytes, err = s.KeepCopies(ctx, undo.Blobs())
	if err != nil {
		return 0, err
	}
	number, err := s.Add(r.now, undo, r.kind, label)
	r.savedBytes += s.DetailSize(number)
	return number, err
}

func (r *rollback) apply(ctx context.Context) error {
	t := r.store.Site
	var converted, exact []git.Entry
	for _, w := range r.want {
		if w.exact {
			exact = append(exact, w.Entry)
		} else {
			converted = append(converted, w.Entry)
		}
	}
	if err := applyEntries(ctx, t, t.Stored(), converted); err != nil {
		return err
	}
	if err := applyEntries(ctx, t, r.store.Verbatim().With(t.Alternates()), exact); err != nil {
		return err
	}
	for path, w := range r.want {
		if w.perm != nil && store.Sight(t, path).Regular {
			if err := t.WithFiles(func(files *os.Root) error { return files.Chmod(path, w.perm.Perm()) }); err != nil {
				return err
			}
		}
	}
	return r.applyToIndex(ctx)
}
