// Package rollback returns files to an earlier state: it reverts, rewinds, and takes back a merge that was cut short.
// It also puts one session's files into the worktree of its fork.
package rollback

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// A rollback is a revert or rewind being planned. This file decides what it changes, and undo.go does that.
type rollback struct {
	store *store.Store
	now   *store.Snapshot
	kind  protocol.CheckpointKind
	// to names the state that the files return to.
	to string
	// want says how each path that changes is to be, and restage which entries the index is to have for a path.
	want    map[string]wanted
	restage map[string][]git.IndexEntry
	// spared lists the files that stay although the earlier state lacks them, and lost words what cannot come back.
	spared, lost []string
	warnings     []string
	// staying names the spared files for people: a folder may stand for those in it.
	staying git.PathSet
	// gained holds, for an undo, the paths that the base branch has changed since the checkpoint.
	gained git.PathSet
	// undoes is set if only the paths of an earlier revert or rewind are returned.
	undoes bool
	// savedBytes is what the undo has added to the store.
	savedBytes int64
}

// A wanted is a path's earlier version. With AbsentMode the file is to go.
type wanted struct {
	git.Entry
	// exact means that the blob is the file's own bytes, which no filter may touch.
	exact bool
	// perm is set unless git's are right.
	perm *fs.FileMode
}

func newRollback(s *store.Store, now *store.Snapshot, kind protocol.CheckpointKind, to string) *rollback {
	return &rollback{
		store: s, now: now, kind: kind, to: to, want: map[string]wanted{}, restage: map[string][]git.IndexEntry{},
	}
}

func (r *rollback) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

func (r *rollback) lose(path, why string) { r.lost = append(r.lost, path+" ("+why+")") }

// wantTree asks for each chosen path to be as it is in a tree and its detail.
func (r *rollback) wantTree(ctx context.Context, tree string, kept store.Detail, chosen func(path string) bool) error {
	t := r.store.Site
	// The snapshot does not know these files, so whatever the tree has in their place is a change.
	var unknown []git.Entry
	for _, d := range r.now.Unrecorded {
		gone := git.Entry{Mode: git.AbsentMode, Path: d.Path}
		r.want[d.Path] = wanted{Entry: gone}
		if d.InHead {
			unknown = append(unknown, gone)
		}
	}
	known, err := r.store.EditTree(ctx, r.now.Tree, unknown)
	if err != nil {
		return err
	}
	changes, err := t.Stored().Changes(ctx, known, tree, t.Scope())
	if err != nil {
		return err
	}
	var submodules []string
	for _, c := range changes {
		if c.From.Mode != git.SubmoduleMode && c.To.Mode != git.SubmoduleMode {
			r.want[c.To.Path] = wanted{Entry: c.To}
		} else if chosen(c.To.Path) {
			submodules = append(submodules, tell.Path(c.To.Path))
		}
	}
	if len(submodules) > 0 {
		r.warn("Submodules stay as they are: %s.", tell.SomeOf(submodules))
	}
	for _, file := range kept.Exact {
		r.wantExact(file)
	}
	maps.DeleteFunc(r.want, func(path string, _ wanted) bool { return !chosen(path) })
	return nil
}

func (r *rollback) wantExact(file store.ExactFile) {
	path := string(file.Path)
	w, changes := r.want[path]
	if file.Blob != "" {
		w = wanted{Entry: git.Entry{Mode: file.Mode, ID: file.Blob, Path: path}, exact: true}
	} else if !changes || w.Mode == git.AbsentMode {
		return
	}
	if w.Mode != git.SymlinkMode {
		w.perm = &file.Perm
	}
	r.want[path] = w
}

// spare keeps files from being deleted if the earlier state says nothing about them: those that it
// skipped, and those that git ignores under the .gitignore files in rules, which is the id of a tree.
func (r *rollback) spare(ctx context.Context, rules string, skipped []store.Skip) error {
	reasons := map[string]store.SkipReason{}
	for _, s := range skipped {
		reasons[path.Clean(string(s.Path))] = s.Why
	}
	var doomed []string
	r.staying = git.PathSet{}
	for name, w := range r.want {
		if why := reasons[name]; !w.exact && (why == store.SkipLarge || why == store.SkipUnreadable) {
			delete(r.want, name) // the tree has HEAD's version, which is not how the file was
			continue
		}
		if w.Mode != git.AbsentMode {
			continue
		}
		above := withFolders(name)
		if i := slices.IndexFunc(above, func(folder string) bool { return reasons[folder] != "" }); i >= 0 {
			r.spared = append(r.spared, name)
			r.staying[above[i]] = true
		} else {
			doomed = append(doomed, name)
		}
	}
	ignored, err := r.store.IgnoredUnder(ctx, rules, doomed)
	for _, name := range ignored {
		r.spared = append(r.spared, name)
		r.staying[name] = true
	}
	for _, name := range r.spared {
		delete(r.want, name)
	}
	return err
}

// dropNeedless takes out what is already as wanted.
func (r *rollback) dropNeedless() {
	t := r.store.Site
	maps.DeleteFunc(r.want, func(path string, w wanted) bool {
		if w.Mode == git.AbsentMode {
			return !t.HasFile(path)
		}
		now := store.Sight(t, path)
		if !w.exact || !now.Regular || w.perm == nil || now.Perm != *w.perm {
			return false
		}
		id, _ := r.store.BlobID(filepath.Join(t.Path, path)) // one that cannot be read differs
		return id == w.ID
	})
}

// dropMissing takes out the files whose content is gone: large committed ones, which only the repository held.
func (r *rollback) dropMissing(ctx context.Context) error {
	var ids strings.Builder
	for _, w := range r.want {
		if w.Mode != git.AbsentMode {
			ids.WriteString(w.ID + "\n")
		}
	}
	out, err := r.store.Site.Stored().Input(ids.String()).Output(ctx, "cat-file", "--batch-check=")
	missing := map[string]bool{}
	for line := range strings.Lines(out) {
		if id, found := strings.CutSuffix(line, " missing\n"); found {
			missing[id] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.want)) {
		if missing[r.want[path].ID] {
			delete(r.want, path)
			r.lose(tell.Path(path), "git gc has deleted it")
		}
	}
	return err
}

// warning comes after the files have changed, since one that was spared may have been in the way.
func (r *rollback) warning() string {
	warnings := r.warnings
	stayed := slices.DeleteFunc(r.staying.Sorted(), func(path string) bool {
		return !disk.Exists(filepath.Join(r.store.Site.Path, path))
	})
	if len(stayed) > 0 {
		warnings = append(warnings,
			"These are ignored or not recorded in "+r.to+", so they stay: "+tell.SomePaths(stayed)+".")
	}
	if len(r.lost) > 0 {
		warnings = append(warnings,
			"These cannot come back, since "+r.to+" does not hold them: "+tell.SomeOf(r.lost)+".")
	}
	return strings.Join(warnings, " ")
}
