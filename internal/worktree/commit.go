package worktree

import (
	"context"
	"errors"
	"fmt"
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
	g := t.work().as(job(t.ID))
	args := []string{"commit", "--quiet", "--cleanup=whitespace", "--message=" + message, "--all"}
	commit := g
	if t.InPlace {
		lines := make([]string, len(paths))
		for i, path := range paths {
			lines[i] = showPath(path)
		}
		if ask := Ask("These are your own files. Commit them whole, with any edits of yours?", lines, confirm); ask != nil {
			return protocol.Change{Ask: ask}, nil
		}
		commit, args = g.input(joinNUL(literal(paths...))), append(args[:len(args)-1], "--only", pathsFromStdin, nulSeparated)
	}
	var untracked []string
	for _, d := range dirty {
		if _, taken := slices.BinarySearch(paths, d.path); taken && d.untracked {
			untracked = append(untracked, d.path)
		}
	}
	if len(untracked) > 0 {
		if err := g.input(joinNUL(literal(untracked...))).run(ctx, "add", "--intent-to-add", "--sparse", pathsFromStdin, nulSeparated); err != nil {
			return protocol.Change{}, err
		}
	}
	if err := commit.run(ctx, args...); err != nil {
		if len(untracked) > 0 {
			err = errors.Join(err, g.input(joinNUL(untracked)).run(context.WithoutCancel(ctx), "update-index", "-z", "--force-remove", "--stdin"))
		}
		return protocol.Change{}, err
	}
	head, err := t.work().commit(ctx, "HEAD")
	if err != nil {
		return protocol.Change{}, err
	}
	result := protocol.Change{Summary: fmt.Sprintf("Committed %s as %.7s.", count(len(paths), "file"), head), Commit: head}
	if inner := innerRepositories(dirty); len(inner) > 0 {
		result.Warning = "Changes inside these repositories are not part of it: " + someOf(inner) + "."
	}
	return result, nil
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
