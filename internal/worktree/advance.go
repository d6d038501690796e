package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/protocol"
)

// advance moves a branch forward from one commit to another, with its checkout
// if it has one, and then sets the session's refs in then. It first records all
// that under pending/, so that Settle can finish or undo it.
func (t Tree) advance(ctx context.Context, branch, from, to string, then map[string]string) error {
	g := t.repo()
	checkout, err := g.checkoutOf(ctx, branch)
	if err != nil {
		return err
	}
	if checkout != "" {
		if err := checkClear(ctx, checkout, from, to); err != nil {
			return err
		}
	}
	goal := t.ref("pending/to/" + branch)
	intent := []string{"update " + goal + " " + to, "update " + t.ref("pending/from") + " " + from}
	for name, commit := range then {
		intent = append(intent, "update "+t.ref("pending/then/"+name)+" "+commit)
	}
	if err := g.updateRefs(ctx, intent...); err != nil {
		return err
	}
	if checkout != "" {
		err = in(checkout).as(job(t.ID)).run(ctx, "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", to)
	} else {
		// Unlike update-ref, fetch refuses a branch that is being rebased or bisected.
		err = g.run(ctx, "-c", "protocol.file.allow=always", "fetch", "--no-tags", "--no-prune", "--no-write-fetch-head",
			"--no-recurse-submodules", ".", goal+":"+heads+branch)
	}
	ctx = context.WithoutCancel(ctx)
	if tip, _ := g.commit(ctx, heads+branch); tip == to {
		err = nil // only a hook that runs afterwards was cut short
	}
	return errors.Join(err, t.Settle(ctx))
}

// checkClear fails if moving a checkout between two commits would touch anything uncommitted.
func checkClear(ctx context.Context, checkout, from, to string) error {
	if !exists(checkout) {
		return protocol.Errorf(protocol.CodeConflict, "the branch is checked out in %s, which is gone", checkout).Fix("put it back, or run: git worktree prune")
	}
	if lock := (Tree{Path: checkout}).indexPath() + ".lock"; exists(lock) {
		return lockHeld(lock)
	}
	g := in(checkout)
	dirty, err := g.status(ctx, "")
	if err != nil {
		return err
	}
	changes, err := g.changes(ctx, from, to, "")
	if err != nil {
		return err
	}
	isDirty := map[string]bool{}
	for _, d := range dirty {
		isDirty[d.path] = true
	}
	var blocked []string
	for _, c := range changes {
		info, err := os.Lstat(filepath.Join(checkout, c.to.path))
		ignored := c.from.mode == absentMode && err == nil && !info.IsDir()
		if ignored || isDirty[c.to.path] && c.from.mode != submoduleMode {
			blocked = append(blocked, showPath(c.to.path))
		}
	}
	if len(blocked) > 0 {
		return protocol.Errorf(protocol.CodeConflict, "this would overwrite uncommitted changes in %s: %s", checkout, someOf(blocked)).
			Fix("commit, stash or move them, then try again; nothing was changed")
	}
	return nil
}

// Settle completes the record of a merge that got through, or takes back the
// files of one that was cut short. It does nothing when none is pending.
func (t Tree) Settle(ctx context.Context) error {
	g := t.repo()
	pending, err := g.refs(ctx, t.ref("pending/"))
	if err != nil || len(pending) == 0 {
		return err
	}
	var branch, to string
	var then []string
	for name, commit := range pending {
		if rest, ok := strings.CutPrefix(name, t.ref("pending/to/")); ok {
			branch, to = rest, commit
		} else if rest, ok := strings.CutPrefix(name, t.ref("pending/then/")); ok {
			then = append(then, "update "+t.ref(rest)+" "+commit)
		}
	}
	tip, err := g.commit(ctx, heads+branch)
	if err != nil {
		return err
	}
	landed := false
	if tip == pending[t.ref("pending/from")] {
		err = t.takeBack(ctx, branch, tip, to)
	} else if tip != "" {
		landed, err = g.contains(ctx, tip, to)
	}
	if err != nil {
		return err
	}
	if !landed {
		then = nil
	}
	return g.updateRefs(ctx, append(then, deletions(pending)...)...)
}

// takeBack undoes the part of a checkout that git got through. It touches only
// paths that are missing or hold exactly the merge's content, so an edit made since survives.
func (t Tree) takeBack(ctx context.Context, branch, from, to string) error {
	path, err := t.repo().checkoutOf(ctx, branch)
	if err != nil || path == "" {
		return err
	}
	checkout := Tree{Path: path, Dir: path, InPlace: true}
	now, err := checkout.snapshot(ctx)
	if err != nil {
		return err
	}
	defer now.close()
	merging, err := checkout.work().changes(ctx, from, to, "")
	if err != nil {
		return err
	}
	wanted := map[string]entry{}
	for _, c := range merging {
		wanted[c.to.path] = c.to
	}
	undo, err := checkout.work().changes(ctx, now.tree, from, "")
	if err != nil {
		return err
	}
	undo = slices.DeleteFunc(undo, func(c change) bool {
		merged, touched := wanted[c.to.path]
		return !touched || merged.mode == submoduleMode || c.from.mode != absentMode && c.from != merged
	})
	if len(undo) == 0 {
		return nil
	}
	Counters.Inc("merges_taken_back")
	if err := checkout.applyWhereClear(ctx, undo); err != nil {
		return err
	}
	var staged []string // git writes the index after the last file and before the branch
	for _, d := range now.dirty {
		if _, touched := wanted[d.path]; touched && d.staged && slices.ContainsFunc(undo, func(c change) bool { return c.to.path == d.path }) {
			staged = append(staged, d.path)
		}
	}
	if len(staged) == 0 {
		return nil
	}
	return checkout.work().input(joinNUL(literal(staged...))).run(ctx, "reset", "--quiet", pathsFromStdin, nulSeparated, from)
}

// applyWhereClear is apply, less the changes that would replace a file which is not itself among them.
func (t Tree) applyWhereClear(ctx context.Context, changes []change) error {
	known := map[string]bool{}
	for _, c := range changes {
		known[c.to.path] = c.from.mode != absentMode
	}
	return t.apply(ctx, slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		files, err := t.endangered([]change{c})
		return err != nil || slices.ContainsFunc(files, func(path string) bool { return !known[path] })
	}))
}
