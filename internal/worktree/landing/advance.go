package landing

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/rollback"
	"rcd/internal/worktree/site"
)

// A move takes a branch forward from one commit to another.
type move struct {
	branch, from, to string
	hooks            hookSet
	// then holds the session's refs to set once the branch has moved.
	then map[string]string
}

// advance moves a branch, with its checkout if it has one. It first records the move in
// the session's refs under pending/, so that Settle can finish or undo it after a crash.
func advance(ctx context.Context, t site.Site, m move) error {
	g, branch, from, to := t.Repo(), m.branch, m.from, m.to
	checkout, err := g.CheckoutOf(ctx, branch)
	if err != nil {
		return err
	}
	if checkout != "" {
		if err := cmp.Or(checkClear(ctx, checkout, from, to), checkStrategy(ctx, checkout, branch)); err != nil {
			return err
		}
	}
	goal := t.Ref("pending/to/" + branch)
	intent := []string{"update " + goal + " " + to, "update " + t.Ref("pending/from") + " " + from}
	for name, commit := range m.then {
		intent = append(intent, "update "+t.Ref("pending/then/"+name)+" "+commit)
	}
	if err := g.UpdateRefs(ctx, intent...); err != nil {
		return err
	}
	if checkout != "" {
		err = m.hooks.in(git.In(checkout).As(t.Job())).Run(ctx, "merge", "--quiet", "--ff-only",
			"--strategy=ort", "--no-squash", "--no-autostash", "--no-overwrite-ignore", to)
	} else {
		// Unlike update-ref, fetch refuses a branch that is being rebased or bisected.
		err = g.Run(ctx, "-c", "protocol.file.allow=always",
			"fetch", "--no-tags", "--no-prune", "--no-write-fetch-head",
			"--no-recurse-submodules", ".", goal+":"+git.Heads+branch)
		err = explainBusy(err, branch)
	}
	ctx = context.WithoutCancel(ctx)
	err = cmp.Or(err, private.Sync(ctx, site.Site{ID: t.ID, Path: checkout})) // a confined checkout has moved inside
	if tip, _ := g.Commit(ctx, git.Heads+branch); tip == to {
		err = nil // only a hook that runs afterwards was cut short
	}
	return errors.Join(err, Settle(ctx, t))
}

// checkStrategy refuses the two strategies that override --ff-only, and would
// commit something other than the result. No option on the command line cancels them.
func checkStrategy(ctx context.Context, checkout, branch string) error {
	key := "branch." + branch + ".mergeOptions"
	options, err := git.In(checkout).Lookup(ctx, "config", "--get", key)
	if forcesMerge().MatchString(options) {
		return protocol.Errorf(protocol.CodeConflict, "%s names a strategy that cannot fast-forward", key).
			Fix("unset it, or merge with git itself; nothing was changed")
	}
	return err
}

var forcesMerge = pattern.Lazy(`(^|\s)(-\w*s|--strategy)[\s='"]*(ours|subtree)`)

// Settle completes the record of a merge that got through, or takes back the
// files of one that was cut short. It does nothing when none is pending.
func Settle(ctx context.Context, t site.Site) error {
	g := t.Repo()
	pending, err := g.Refs(ctx, t.Ref("pending/"))
	if err != nil || len(pending) == 0 {
		return err
	}
	_ = private.Sync(ctx, t) // if it fails, the merge counts as one that did not get through
	var branch, to string
	var then []string
	for name, commit := range pending {
		if rest, ok := strings.CutPrefix(name, t.Ref("pending/to/")); ok {
			branch, to = rest, commit
		} else if rest, ok := strings.CutPrefix(name, t.Ref("pending/then/")); ok {
			then = append(then, "update "+t.Ref(rest)+" "+commit)
		}
	}
	tip, err := g.Commit(ctx, git.Heads+branch)
	if err != nil {
		return err
	}
	landed := false
	if tip == pending[t.Ref("pending/from")] {
		if err := rollback.TakeBack(ctx, t, branch, tip, to); err != nil {
			const message = "the checkout of %s may hold part of a merge, which could not be taken back: %v"
			return protocol.Errorf(protocol.CodeFailed, message, branch, err).
				Fix("put that right and try again, which first takes it back")
		}
	} else if tip != "" {
		landed, err = g.Contains(ctx, tip, to)
	}
	if err != nil {
		return err
	}
	if !landed {
		then = nil
	}
	return g.UpdateRefs(ctx, append(then, git.Deletions(pending)...)...)
}
