package worktree

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/landing"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/review"
)

// This file has what a session does with the repository's remotes.

// Update fetches the base branch's upstream, and merges the two into the session's branch.
func (t *Tree) Update(ctx context.Context, confirm string) (none protocol.Change, _ error) {
	offline, err := t.FetchBase(ctx)
	if err != nil {
		return none, err
	}
	sources, err := landing.BaseSources(ctx, t.site())
	if err != nil {
		return none, err
	}
	result, err := t.takeIn(ctx, sources, confirm)
	result.Warning = strings.TrimSpace(offline + " " + result.Warning)
	return result, err
}

// FetchBase fetches the base branch's upstream, if it has one. It returns a warning if that fails.
func (t *Tree) FetchBase(ctx context.Context) (warning string, _ error) {
	if err := t.followBase(ctx); err != nil || t.InPlace {
		return "", err
	}
	return landing.FetchBase(ctx, t.site())
}

// Pull merges what others have pushed to the session's own branch.
func (t *Tree) Pull(ctx context.Context, confirm string) (none protocol.Change, _ error) {
	if err := t.followBase(ctx); err != nil {
		return none, err
	}
	source, err := landing.FetchOwn(ctx, t.site())
	if err != nil {
		return none, err
	}
	return t.takeIn(ctx, []landing.Source{source}, confirm)
}

func (t Tree) takeIn(ctx context.Context, sources []landing.Source, confirm string) (none protocol.Change, _ error) {
	if err := t.renewHooks(ctx); err != nil {
		return none, err
	}
	for _, source := range sources {
		if err := t.copies().YieldCopies(ctx, source.Commit); err != nil {
			return none, err
		}
	}
	return landing.Update(ctx, t.site(), sources, confirm)
}

// Push sends the worktree's branch to its remote.
func (t *Tree) Push(ctx context.Context, confirm string) (protocol.Change, error) {
	return t.PushAt(ctx, "", confirm)
}

// PushAt is Push, but refuses unless the branch is at commit, if that is given.
func (t *Tree) PushAt(ctx context.Context, commit, confirm string) (protocol.Change, error) {
	if err := cmp.Or(t.followBase(ctx), t.renewHooks(ctx)); err != nil {
		return protocol.Change{}, err
	}
	return landing.Push(ctx, t.site(), commit, confirm)
}

// PushBase sends the base branch to its remote.
func (t *Tree) PushBase(ctx context.Context) (none protocol.Change, _ error) {
	if err := t.followBase(ctx); err != nil {
		return none, err
	}
	marks, err := review.ReadMarks(ctx, t.site())
	if err != nil {
		return none, err
	}
	return landing.PushLanded(ctx, t.site(), t.BaseBranch, marks.BaseTip)
}

// fetchForPush fetches the upstream of the branch that a merge is about to land in and push. Offline, it refuses,
// so that nothing is merged which cannot be pushed.
func (t Tree) fetchForPush(ctx context.Context, args protocol.MergeArgs) error {
	if !args.Push {
		return nil
	}
	u, err := landing.PushTarget(ctx, t.site(), cmp.Or(args.Into, t.BaseBranch))
	if err != nil {
		return err
	}
	err = landing.Refresh(ctx, git.In(t.Workspace).With(t.site().Marker()).As(t.job()), u, landing.FetchLimit)
	if err != nil {
		const format = "nothing was merged, since %s cannot be fetched: %v"
		return protocol.Errorf(protocol.CodeFailed, format, u.Name(), err).
			Fix("try again, or merge without pushing")
	}
	return nil
}

// pushMerged follows a merge. A push that fails is no error, since the merge has happened.
func (t Tree) pushMerged(ctx context.Context, args protocol.MergeArgs, merged protocol.Change) protocol.Change {
	if !args.Push || merged.Commit == "" {
		return merged
	}
	branch := cmp.Or(args.Into, t.BaseBranch)
	pushed, err := landing.PushLanded(ctx, t.site(), branch, merged.Commit)
	if err != nil {
		merged.Unpushed = true
		failure := branch + " was not pushed: " + protocol.WithRemedy(err)
		merged.Warning = strings.TrimSpace(merged.Warning + " " + failure)
		return merged
	}
	merged.Summary += " " + pushed.Summary
	return merged
}

// Head returns the commit that the worktree is at, and its branch, which is empty on a detached HEAD.
func (t Tree) Head(ctx context.Context) (commit, branch string, err error) {
	if err := cmp.Or(t.Check(), private.Sync(ctx, t.site())); err != nil {
		return "", "", err
	}
	commit, err = t.work().Commit(ctx, "HEAD")
	if err == nil {
		branch, err = t.work().Branch(ctx)
	}
	return commit, branch, err
}

// Has reports whether the worktree's history includes a commit, which need not have been fetched.
func (t Tree) Has(ctx context.Context, commit string) bool {
	has, _ := t.work().Contains(ctx, "HEAD", commit) // git fails for a commit that it does not know
	return has
}

// CountBeyond counts the commits that lead to commit, and that a remote's branch such as origin/main lacks.
func (t Tree) CountBeyond(ctx context.Context, commit, upstream string) (int, error) {
	out, err := t.repo().Output(ctx, "rev-list", "--count", commit, "^refs/remotes/"+upstream, "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(out))
}

// ChangedBetween lists the paths that differ between two commits. A renamed file is there under both names.
func (t Tree) ChangedBetween(ctx context.Context, from, to string) ([]string, error) {
	changed, err := t.work().Changed(ctx, from, to, "")
	return changed.Sorted(), err
}
