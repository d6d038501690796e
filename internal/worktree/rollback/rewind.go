package rollback

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// Rewind returns the files to a checkpoint. The branch and the index stay as they are. Unless args.All is
// set, it keeps what the base branch has gained since, and only undoes a revert or rewind that followed.
func Rewind(ctx context.Context, t site.Site, args protocol.RewindArgs) (none protocol.Change, _ error) {
	s, now, err := store.OpenSnapshot(ctx, t)
	if err != nil {
		return none, err
	}
	defer s.Close()
	target, _, err := s.Find(args.Checkpoint)
	if err != nil {
		return none, err
	}
	kept, err := s.Detail(target.Number)
	if err != nil {
		return none, err
	}
	r := newRollback(s, now, protocol.BeforeRewind, fmt.Sprint("checkpoint ", target.Number))
	gained, err := r.gainedSince(ctx, target)
	if err != nil {
		return none, err
	}
	if len(kept.Changed)+len(kept.Restaged) > 0 && !args.All {
		r.gained, r.undoes = gained.paths, true
		r.planUndo(kept)
	} else if err := r.planRewind(ctx, target.Tree, kept, gained, args.All); err != nil {
		return none, err
	}
	return r.run(ctx, args.Confirm)
}

// planUndo returns just the paths that a revert or rewind changed.
func (r *rollback) planUndo(kept store.Detail) {
	for _, path := range kept.Changed {
		r.want[string(path)] = wanted{Entry: git.Entry{Mode: git.AbsentMode, Path: string(path)}}
	}
	for _, file := range kept.Exact {
		if _, changed := r.want[string(file.Path)]; changed {
			r.wantExact(file)
		}
	}
	for _, skipped := range kept.Skipped {
		if skipped.Why == store.SkipNoRoom {
			delete(r.want, string(skipped.Path))
			r.lose(skipped.Shown(), store.SkipWords[skipped.Why])
		}
	}
	for _, path := range kept.Restaged {
		r.restage[string(path)] = nil
	}
	for _, file := range kept.Staged {
		path := string(file.Path)
		entry := git.Entry{Mode: file.Mode, ID: file.Blob, Path: path}
		r.restage[path] = append(r.restage[path], git.IndexEntry{Entry: entry, Stage: file.Stage})
	}
}

func (r *rollback) planRewind(ctx context.Context, tree string, kept store.Detail, gained gain, all bool) error {
	branch := r.store.Site.BaseBranch
	if !all {
		tree = gained.Tree
		kept.Exact = slices.DeleteFunc(kept.Exact, func(file store.ExactFile) bool {
			return gained.paths[string(file.Path)]
		})
	}
	if err := r.wantTree(ctx, tree, kept, func(string) bool { return true }); err != nil {
		return err
	}
	paths := tell.SomePaths(gained.paths.Sorted())
	switch {
	case len(gained.paths) == 0:
	case all:
		r.warn(takesBackGains, branch, paths)
	default:
		r.warn("What %s has gained since stays: %s.", branch, paths)
		for _, path := range gained.Conflicts {
			delete(r.want, path)
		}
		if len(gained.Conflicts) > 0 {
			r.warn("That leaves these as they are: %s.", tell.SomePaths(gained.Conflicts))
		}
	}
	r.noteLosses(kept.Skipped)
	// No checkpoint could hold these, so like ignored files they are outside what a rewind is about.
	for _, skipped := range r.now.Skipped {
		if w := r.want[string(skipped.Path)]; skipped.Why == store.SkipLarge && w.Mode == git.AbsentMode {
			kept.Skipped = append(kept.Skipped, skipped)
		}
	}
	return r.spare(ctx, tree, kept.Skipped)
}

// A gain is a checkpoint's tree, plus what the session has since merged into its base branch or taken from it.
type gain struct {
	git.MergeResult
	// paths holds those that differ from the checkpoint's, or are in conflict.
	paths git.PathSet
}

// gainedSince works out what updates and merges have made part of the base branch since a checkpoint.
// Without that in its files, the session's next merge would delete it there.
func (r *rollback) gainedSince(ctx context.Context, target store.Checkpoint) (gain, error) {
	t, g := r.store.Site, r.store.Site.Stored()
	unchanged := gain{MergeResult: git.MergeResult{Tree: target.Tree}}
	if t.InPlace || r.now.Head == "" {
		return unchanged, nil
	}
	m, err := review.ReadMarks(ctx, t)
	if err != nil || m.BaseTip == "" {
		return unchanged, err
	}
	head, err := g.Commit(ctx, cmp.Or(target.Head, t.Base)) // git gc may have taken one that was rebased away
	head = cmp.Or(head, r.store.Anchor)
	if err != nil || head == "" {
		return unchanged, err
	}
	then, err := review.ForkOf(ctx, r.store, m, head)
	if err != nil {
		return unchanged, err
	}
	now, err := review.ForkWith(ctx, r.store, m, r.now, review.Incoming(t))
	if err != nil || then.Tree == "" || now.Tree == "" || then.Tree == now.Tree {
		return unchanged, err
	}
	var result gain
	result.MergeResult, err = g.As(t.Job()).MergeFrom(ctx, then.Tree, target.Tree, now.Tree)
	if err != nil {
		return unchanged, err
	}
	result.paths, err = g.Changed(ctx, target.Tree, result.Tree, "")
	for _, path := range result.Conflicts { // a file that the base branch deleted keeps the checkpoint's text
		result.paths[path] = true
	}
	return result, err
}

// noteLosses names the files that a checkpoint skipped and that are no longer as they were.
func (r *rollback) noteLosses(skipped []store.Skip) {
	for _, s := range skipped {
		now := store.Sight(r.store.Site, string(s.Path))
		if now.Stamp == 0 || s.Why == store.SkipLarge && now.Stamp != s.Stamp {
			r.lose(s.Shown(), store.SkipWords[s.Why])
		}
	}
}
