package copies

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
)

// A mirroring is one pass that makes a kind of copy agree with the checkout.
type mirroring struct {
	Target
	kind   string
	wanted map[string]sourceFile
	notes  manifest
}

// mirror makes the worktree's copies of one kind those in wanted, but for what the session has changed.
// It returns the new copies that git status lists in spite of being hidden.
func (t Target) mirror(ctx context.Context, kind string, wanted map[string]sourceFile) (shown []string, err error) {
	if len(wanted) == 0 && !disk.Exists(t.CopiesPath(kind)) {
		return nil, nil
	}
	lock, err := t.lockCopies()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	m := mirroring{Target: t, kind: kind, wanted: wanted}
	m.notes, err = t.readManifest(kind)
	if err != nil {
		return nil, err
	}
	if err := m.removeUnwanted(ctx); err != nil {
		return nil, err
	}
	due, err := m.plan(ctx)
	if err != nil {
		return nil, err
	}
	// The notes come first, so that no crash leaves a copy which passes for the session's own file.
	if err := cmp.Or(t.writeManifest(kind, m.notes), t.writeExcludes(ctx)); err != nil {
		return nil, err
	}
	shown, err = m.copyAll(ctx, due)
	return shown, errors.Join(err, t.writeManifest(kind, m.notes))
}

// untouched reports whether the file at path is a copy, as rcd left it.
func (m mirroring) untouched(path string) bool {
	now := signatureOf(filepath.Join(m.Path, path))
	return now != "" && now == m.notes[path].copy
}

// removeUnwanted takes away the copies whose originals are gone, and puts back any tracked file below them.
func (m mirroring) removeUnwanted(ctx context.Context) error {
	var stale, covered []string
	for path := range m.notes {
		if _, wanted := m.wanted[path]; wanted {
			continue
		}
		if m.untouched(path) && m.takesCopy(path) {
			stale = append(stale, path)
		} else {
			delete(m.notes, path)
		}
	}
	tracked, err := m.Work().Among(ctx, stale, "ls-files", "-z")
	if err != nil {
		return err
	}
	for _, path := range stale {
		if tracked[path] {
			covered = append(covered, path)
		}
		if err := m.remove(path); err != nil {
			return err
		}
		delete(m.notes, path)
	}
	if len(covered) == 0 {
		return nil
	}
	g := m.Work()
	if m.Confined() {
		g = m.Inside()
	}
	return g.Input(git.JoinNUL(covered)).Run(ctx, "checkout-index", "--index", "-z", "--stdin")
}

// plan returns the paths to copy, and has a note for each of them.
func (m mirroring) plan(ctx context.Context) (due []string, err error) {
	var alike, doubtful []string
	for _, path := range slices.Sorted(maps.Keys(m.wanted)) {
		from := m.wanted[path]
		note, noted := m.notes[path]
		switch {
		case noted && !note.tracked && note.original == from.signature && m.untouched(path):
		case !m.takesCopy(path):
		case !noted && from.matches(filepath.Join(m.Path, path)):
			alike = append(alike, path)
		default:
			doubtful = append(doubtful, path)
		}
	}
	// An ignored file that equals its original came from .worktreeinclude or a setup. From now on it is kept fresh.
	adopted, err := m.Work().Ignored(ctx, alike)
	if err != nil {
		return nil, err
	}
	for _, path := range adopted {
		now := signatureOf(filepath.Join(m.Path, path))
		m.notes[path] = copied{original: m.wanted[path].signature, copy: now}
	}
	known, err := m.askGit(ctx, doubtful)
	if err != nil {
		return nil, err
	}
	for _, path := range doubtful {
		switch m.judge(path, known) {
		case copyIt:
			m.notes[path] = copied{copy: m.notes[path].copy, tracked: known.tracked[path]}
			due = append(due, path)
		case forgetIt:
			delete(m.notes, path)
		}
	}
	return due, nil
}

// A treatment is what becomes of one wanted path.
type treatment int

const (
	leaveIt treatment = iota
	copyIt
	forgetIt // the file stays, and counts as a copy no longer
)

func (m mirroring) judge(path string, known gitFacts) treatment {
	from, to := m.wanted[path], filepath.Join(m.Path, path)
	note, noted := m.notes[path]
	isCopy := noted && (m.untouched(path) || from.matches(to))
	info, err := os.Lstat(to)
	switch {
	case known.changed[path]:
		return forgetIt
	case !known.tracked[path] && (err != nil || isCopy):
		return copyIt
	case !known.tracked[path]:
		return leaveIt
	case !from.overrides || from.link != "" || err != nil || !info.Mode().IsRegular():
		return forgetIt
	case known.edited[path] && !isCopy:
		return forgetIt
	case !from.matches(to) || known.listed[path]: // a copy that git has reread must be hidden again
		return copyIt
	case note.tracked && m.untouched(path):
		return leaveIt
	}
	return forgetIt
}

// gitFacts is what git knows of some paths.
type gitFacts struct {
	tracked map[string]bool
	// changed holds what the session's branch or index has changed, and edited what differs from that index.
	changed, edited map[string]bool
	// listed is what git status calls modified. That includes a file which was put back to the index's
	// content, if the index still has the size of a copy that lay over it.
	listed map[string]bool
}

func (m mirroring) askGit(ctx context.Context, paths []string) (known gitFacts, err error) {
	if len(paths) == 0 {
		return known, nil
	}
	g := m.Work()
	known.tracked, err = g.Among(ctx, paths, "ls-files", "-z")
	if err != nil {
		return known, err
	}
	known.listed, err = g.Among(ctx, slices.Collect(maps.Keys(known.tracked)), "ls-files", "-z", "--modified")
	if err != nil {
		return known, err
	}
	known.edited, err = g.Set("diff.autoRefreshIndex=true").Among(ctx, slices.Collect(maps.Keys(known.listed)),
		"diff", "--no-ext-diff", "--no-renames", "--name-only", "--ignore-submodules=dirty", "-z")
	if err != nil {
		return known, err
	}
	fork, err := m.forkFromCheckout(ctx)
	if err != nil {
		return known, err
	}
	known.changed, err = g.Among(ctx, paths, "diff-index", "--cached", "--name-only", "--no-renames", "-z", fork)
	return known, err
}

// forkFromCheckout returns the last commit that the worktree shares with the user's checkout.
func (t Target) forkFromCheckout(ctx context.Context) (string, error) {
	theirs, err := git.In(t.Workspace).Commit(ctx, "HEAD")
	if err != nil || theirs == "" {
		return t.Base, err
	}
	fork, err := t.Work().Lookup(ctx, "merge-base", "HEAD", theirs)
	return cmp.Or(fork, t.Base), err
}

// copyAll makes the copies that plan has noted. It returns those that are new and that git status lists.
func (m mirroring) copyAll(ctx context.Context, due []string) (shown []string, err error) {
	var covering, fresh []string
	for _, path := range due {
		from, planned := m.wanted[path], m.notes[path]
		if !from.matches(filepath.Join(m.Path, path)) {
			fresh = append(fresh, path)
		}
		note, err := m.copyIn(from, path)
		if err != nil {
			return nil, err
		}
		if planned.tracked {
			covering = append(covering, path)
			note.tracked = true
			note.copy, err = m.backdate(path)
		}
		m.notes[path] = note
		if err != nil {
			return nil, err
		}
	}
	if err := m.passAsUnchanged(ctx, covering); err != nil {
		return nil, err
	}
	listed, err := m.Work().Among(ctx, fresh, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
	return slices.Sorted(maps.Keys(listed)), err
}

// YieldCopies removes the copies that stand where the commit tip has a file, since git would refuse
// to overwrite them. The next Guard makes again any that is still needed.
func (t Target) YieldCopies(ctx context.Context, tip string) error {
	if t.InPlace || tip == "" || !disk.Exists(t.CopiesPath("")) {
		return nil
	}
	lock, err := t.lockCopies()
	if err != nil {
		return err
	}
	defer lock.Close()
	hidden, err := t.hiddenCopies()
	if err != nil {
		return err
	}
	// Against the index, a file that only that commit has counts as deleted.
	coming, err := t.Work().Among(ctx, hidden,
		"diff-index", "--cached", "--name-only", "--no-renames", "--diff-filter=D", "-z", tip)
	for _, path := range hidden {
		if coming[path] && t.takesCopy(path) && disk.Exists(filepath.Join(t.Path, path)) {
			err = errors.Join(err, t.remove(path))
		}
	}
	return err
}
