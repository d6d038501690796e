package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/protocol"
)

// Rewind returns the files to a checkpoint. The branch and the index stay as they are.
func (t Tree) Rewind(ctx context.Context, number int, confirm string) (protocol.Change, error) {
	target, _, err := t.findCheckpoint(ctx, number)
	if err != nil {
		return protocol.Change{}, err
	}
	now, err := t.snapshot(ctx)
	if err != nil {
		return protocol.Change{}, err
	}
	defer now.close()
	changes, err := t.work().changes(ctx, now.tree, target.tree, t.scope())
	if err != nil {
		return protocol.Change{}, err
	}
	originals, err := t.loadOriginals(ctx, number)
	if err != nil {
		return protocol.Change{}, err
	}
	result, err := t.turnBack(ctx, now, changes, protocol.BeforeRewind, fmt.Sprintf("checkpoint %d", number), confirm)
	if err != nil || result.Undo == 0 {
		return result, err
	}
	return result, t.putOriginals(originals, changes)
}

// Revert returns files, or whole folders, to the review's base.
func (t Tree) Revert(ctx context.Context, names []string, confirm string) (protocol.Change, error) {
	if len(names) == 0 || len(names) > maxListed {
		return protocol.Change{}, protocol.Errorf(protocol.CodeInvalid, "name between 1 and %d files to revert", maxListed)
	}
	now, err := t.snapshot(ctx)
	if err != nil {
		return protocol.Change{}, err
	}
	defer now.close()
	stand, err := t.standing(ctx)
	if err != nil {
		return protocol.Change{}, err
	}
	reviewed, err := t.work().changes(ctx, stand.base, now.tree, t.scope(), "-M")
	if err != nil {
		return protocol.Change{}, err
	}
	chosen, err := t.choose(reviewed, names)
	if err != nil {
		return protocol.Change{}, err
	}
	changes, err := t.work().changes(ctx, now.tree, stand.base, t.scope())
	if err != nil {
		return protocol.Change{}, err
	}
	changes = slices.DeleteFunc(changes, func(c change) bool { return !chosen[c.to.path] })
	return t.turnBack(ctx, now, changes, protocol.BeforeRevert, "the base", confirm)
}

// choose returns the changed paths that the names stand for, with both names of a rename.
func (t Tree) choose(reviewed []change, names []string) (map[string]bool, error) {
	chosen := map[string]bool{}
	for _, name := range names {
		path, err := t.ownPath(name)
		if err != nil {
			return nil, err
		}
		found := false
		for _, c := range reviewed {
			if within(c.from.path, path) || within(c.to.path, path) {
				chosen[c.from.path], chosen[c.to.path], found = true, true, true
			}
		}
		if !found {
			return nil, protocol.Errorf(protocol.CodeNotFound, "the session has not changed %q", path).
				Fix("list its changes with: rcd diff --stat %s", t.Slug)
		}
	}
	return chosen, nil
}

func within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return folder == "." || ok && (rest == "" || rest[0] == '/')
}

// turnBack applies changes to the disk, after a checkpoint of all that they overwrite.
func (t Tree) turnBack(ctx context.Context, now snapshot, changes []change, kind protocol.CheckpointKind, to, confirm string) (protocol.Change, error) {
	var result protocol.Change
	var lines, paths, submodules []string
	changes = slices.DeleteFunc(changes, func(c change) bool {
		if c.from.mode == submoduleMode || c.to.mode == submoduleMode {
			submodules = append(submodules, showPath(c.to.path))
			return true
		}
		verb := "overwrite "
		if c.to.mode == absentMode {
			verb = "delete "
		} else if !exists(filepath.Join(t.Path, c.to.path)) {
			verb = "create "
		}
		lines, paths = append(lines, verb+showPath(c.to.path)), append(paths, showPath(c.to.path))
		return false
	})
	if len(submodules) > 0 {
		result.Warning = "Submodules stay as they are: " + someOf(submodules) + "."
	}
	if len(changes) == 0 {
		result.Summary = "No file differs from " + to + "."
		return result, nil
	}
	if t.InPlace {
		if result.Ask = Ask("These are your own files. Return them to "+to+"?", lines, confirm); result.Ask != nil {
			return result, nil
		}
	}
	// The snapshot lacks ignored, oversized and assumed-unchanged files, which may be in the way.
	endangered, err := t.endangered(changes)
	if err != nil {
		return result, err
	}
	before, err := now.index.reread(ctx, endangered, endangered)
	if err != nil {
		return result, err
	}
	originals, err := t.storeOriginals(ctx, now.index, endangered)
	if err != nil {
		return result, err
	}
	if result.Undo, err = t.keep(ctx, before, originals, kind, "return "+someOf(paths)+" to "+to); err != nil {
		return result, err
	}
	if err := t.apply(context.WithoutCancel(ctx), changes); err != nil {
		return result, protocol.Errorf(protocol.CodeFailed, "only some files were returned to %s: %v", to, err).
			Fix("to get back what was there, run: rcd rewind %s %d", t.Slug, result.Undo)
	}
	result.Summary = "Returned " + someOf(paths) + " to " + to + "."
	return result, nil
}

// endangered lists every file on disk that applying the changes would replace.
func (t Tree) endangered(changes []change) ([]string, error) {
	var files []string
	for _, c := range changes {
		path := t.firstNonFolder(c.to.path)
		err := filepath.WalkDir(filepath.Join(t.Path, path), func(found string, entry fs.DirEntry, err error) error {
			switch {
			case os.IsNotExist(err):
				return nil
			case err != nil:
				return err
			case entry.Name() == ".git":
				return protocol.Errorf(protocol.CodeConflict, "the repository %s is in the way of %q", filepath.Dir(found), c.to.path).Fix("move it first")
			case !entry.IsDir():
				files = append(files, strings.TrimPrefix(found, t.Path+"/"))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// firstNonFolder returns path, or the file or symlink that stands where one of its folders should.
func (t Tree) firstNonFolder(path string) string {
	for i, b := range []byte(path) {
		if b == '/' {
			if info, err := os.Lstat(filepath.Join(t.Path, path[:i])); err == nil && !info.IsDir() {
				return path[:i]
			}
		}
	}
	return path
}

// apply makes the disk match the "to" side of each change.
func (t Tree) apply(ctx context.Context, changes []change) error {
	var entries []string
	for _, c := range changes {
		if c.to.mode != absentMode {
			entries = append(entries, c.to.mode+" "+c.to.id+"\t"+c.to.path)
			continue
		}
		if t.firstNonFolder(c.to.path) != c.to.path {
			continue
		}
		path := filepath.Join(t.Path, c.to.path)
		if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
			return err
		}
		for dir := filepath.Dir(path); dir != t.Path && dir != t.Dir && os.Remove(dir) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	if len(entries) == 0 {
		return nil
	}
	index, err := t.work().scratch("")
	if err != nil {
		return err
	}
	defer index.close()
	if err := index.update(ctx, entries, "--index-info"); err != nil {
		return err
	}
	return index.run(ctx, "checkout-index", "--all", "--force")
}
