package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"rcd/internal/protocol"
)

// toCommit lists the paths that Commit takes. Among the user's own files, those
// are only the ones that changed during the session.
func (t Tree) toCommit(dirty []dirtyPath, changes []change) []string {
	if t.Private {
		return nil
	}
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.from.path], changed[c.to.path] = true, true
	}
	var paths []string
	for _, d := range dirty {
		if d.committable() && (!t.InPlace || changed[d.path]) {
			paths = append(paths, d.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Commit runs git commit, with the user's hooks and signing. If that fails, the index is as it was.
func (t Tree) Commit(ctx context.Context, message, confirm string) (protocol.Change, error) {
	dirty, paths, err := t.planCommit(ctx)
	if err != nil {
		return protocol.Change{}, err
	}
	g, args := t.work().as(job(t.ID)), []string{"commit", "--quiet", "--cleanup=whitespace", "--message=" + message}
	if t.InPlace {
		lines := make([]string, len(paths))
		for i, path := range paths {
			lines[i] = showPath(path)
		}
		if ask := Ask("These are your own files. Commit them whole, with any edits of yours?", lines, confirm); ask != nil {
			return protocol.Change{Ask: ask}, nil
		}
		g, args = g.input(joinNUL(literal(paths...))), append(args, "--only", pathsFromStdin, nulSeparated)
	}
	head, err := t.stageAndCommit(ctx, dirty, paths, func() error { return g.run(ctx, args...) })
	if err != nil {
		return protocol.Change{}, err
	}
	result := protocol.Change{Summary: fmt.Sprintf("Committed %s as %.7s.", count(len(paths), "file"), head), Commit: head}
	if inner := innerRepositories(dirty); len(inner) > 0 {
		result.Warning = "Changes inside these repositories are not part of it: " + someOf(inner) + "."
	}
	return result, nil
}

// stageAndCommit returns the new commit, or puts the index back. It stages through
// plumbing, since git commit --all silently skips paths outside a sparse checkout.
func (t Tree) stageAndCommit(ctx context.Context, dirty []dirtyPath, paths []string, commit func() error) (string, error) {
	g := t.work()
	if lock := t.indexPath() + ".lock"; exists(lock) {
		return "", lockHeld(lock)
	}
	before, err := g.commit(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	saved, err := g.scratch(t.indexPath())
	if err != nil {
		return "", err
	}
	defer saved.close()
	var gone, edited []string
	for _, d := range dirty {
		if _, taken := slices.BinarySearch(paths, d.path); taken && d.missing {
			gone = append(gone, d.path)
		} else if taken && d.edited {
			edited = append(edited, d.path)
		}
	}
	err = g.input(joinNUL(gone)).run(ctx, "update-index", "-z", "--force-remove", "--stdin")
	if err == nil {
		err = g.input(joinNUL(edited)).run(ctx, "update-index", "-z", "--add", "--remove", "--replace", "--stdin")
	}
	if err == nil {
		err = commit()
	}
	head, headErr := g.commit(context.WithoutCancel(ctx), "HEAD")
	if err == nil || headErr == nil && head != before { // only a hook that runs afterwards was cut short
		return head, headErr
	}
	return "", errors.Join(err, saved.putBack(t.indexPath()))
}

// putBack makes the copy the index again, under git's own lock.
func (x scratchIndex) putBack(index string) error {
	lock := index + ".lock"
	file, err := os.OpenFile(lock, os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("the files stay staged: %w", err)
	}
	if err = file.Close(); exists(x.path) {
		err = cmp.Or(err, copyIndex(x.path, lock))
		if err == nil {
			return os.Rename(lock, index)
		}
	} else if exists(index) { // there was none before
		err = os.Remove(index)
	}
	return errors.Join(err, os.Remove(lock))
}

const (
	pathsFromStdin = "--pathspec-from-file=-"
	nulSeparated   = "--pathspec-file-nul"
)

func (t Tree) planCommit(ctx context.Context) (dirty []dirtyPath, paths []string, err error) {
	if t.Private {
		return nil, nil, protocol.Errorf(protocol.CodeInvalid, "%s is not in a git repository", t.Dir).Fix("run git init there and start a new session")
	}
	now, err := t.snapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer now.close()
	var changes []change
	if t.InPlace {
		stand, err := t.standing(ctx)
		if err == nil {
			changes, err = t.work().changes(ctx, stand.base, now.tree, t.scope())
		}
		if err != nil {
			return nil, nil, err
		}
	}
	for _, d := range now.dirty {
		if !d.unmerged {
			continue
		}
		if file, _ := t.Read(showPath(d.path)); file.TooLarge || strings.Contains("\n"+file.Text, "\n<<<<<<< ") {
			return nil, nil, protocol.Errorf(protocol.CodeConflict, "%q is still in conflict", d.path).Fix("ask the agent to resolve it, then commit again")
		}
	}
	if paths = t.toCommit(now.dirty, changes); len(paths) == 0 {
		refusal := protocol.Errorf(protocol.CodeConflict, "there is nothing to commit")
		if inner := innerRepositories(now.dirty); len(inner) > 0 {
			refusal.Remedy = "changes inside " + someOf(inner) + " need a commit there first"
		}
		return nil, nil, refusal
	}
	return now.dirty, paths, nil
}

func innerRepositories(dirty []dirtyPath) []string {
	var paths []string
	for _, d := range dirty {
		if d.nested || d.dirtyInside {
			paths = append(paths, showPath(d.path))
		}
	}
	return paths
}
