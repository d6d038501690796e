package landing

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

const (
	// FetchLimit ends a fetch that a person has asked for, so that a network which swallows packets counts as offline.
	FetchLimit = 2 * time.Minute
	// CountFetchesFailed counts the fetches without which the work went on.
	CountFetchesFailed = "fetches_failed"
	// maxReason is how much of git's complaint a warning repeats.
	maxReason = 200
)

// Refresh fetches a remote's branch, for no longer than limit.
func Refresh(ctx context.Context, g git.Command, u git.Upstream, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("there was no answer in %s", plain.Duration(limit)))
	defer cancel()
	return g.Refresh(ctx, u)
}

// Offline counts a fetch that failed, and words the warning with which the work goes on.
func Offline(u git.Upstream, cause error) string {
	tell.Counters.Inc(CountFetchesFailed)
	const format = "%s could not be fetched, so it is taken as it was last seen (%s)."
	return fmt.Sprintf(format, u.Name(), plain.Short(protocol.Reason(cause), maxReason))
}

// FetchBase fetches the base branch's upstream, if it has one. It returns a warning if that fails.
func FetchBase(ctx context.Context, t site.Site) (warning string, _ error) {
	u, err := t.Repo().UpstreamOf(ctx, t.BaseBranch)
	if err != nil || u.Remote == "" {
		return "", err
	}
	// From the user's checkout, where a remote that is a relative path can be found.
	err = Refresh(ctx, git.In(t.Workspace).With(t.Marker()).As(t.Job()), u, FetchLimit)
	if err != nil && ctx.Err() == nil {
		return Offline(u, err), nil
	}
	return "", err
}

// FetchOwn fetches the remote's copy of the branch that the worktree is on.
func FetchOwn(ctx context.Context, t site.Site) (none Source, _ error) {
	if err := cmp.Or(needBranch(t), t.Check()); err != nil {
		return none, err
	}
	g := t.Outside()
	branch, err := g.Branch(ctx)
	if err != nil || branch == "" {
		return none, cmp.Or(err, errDetached(t))
	}
	remote, err := pickRemote(ctx, t, branch)
	if err != nil {
		return none, err
	}
	u := git.OnRemote(remote, branch)
	err = Refresh(ctx, g.As(t.Job()), u, FetchLimit)
	if git.IsMissingOnRemote(err) {
		const format = "%s has no branch %s, so there is nothing to pull"
		return none, protocol.Errorf(protocol.CodeNotFound, format, remote, branch)
	}
	if err != nil {
		return none, err
	}
	commit, err := g.Commit(ctx, u.Ref)
	return Source{Name: u.Name(), Commit: commit, own: true}, err
}

// aimMerge chooses the commit that a merge lands on. The review has left out what the session took from the branch's
// upstream, so the branch first catches up with that, and a squash holds the session's work alone. A merge that is
// to be pushed catches up with all of the upstream. If the branch has commits of its own too, it cannot catch up:
// the upstream's changes then land with the session's, and so are asked about.
func (l *landing) aimMerge(ctx context.Context, args protocol.MergeArgs) (err error) {
	m, g, head := l.withMarks, l.Store.Site.Stored(), l.with.Head
	if m.UpstreamTip == "" {
		return nil
	}
	taken, err := m.TakenFromUpstream(ctx, g, head)
	if err != nil {
		return err
	}
	tip := m.BaseTip
	switch {
	case args.Push && !m.Upstream.Ahead:
		tip = m.UpstreamTip
	case args.Push && (taken != m.UpstreamTip || args.Squash):
		const format = "%s and %s have both moved on, so the push would be refused; nothing was merged"
		return protocol.Errorf(protocol.CodeConflict, format, l.branch, m.Upstream.Name()).
			Fix("update the session, and then merge without squashing")
	case taken != "" && taken != head:
		catchesUp, err := g.Contains(ctx, taken, m.BaseTip)
		if err != nil {
			return err
		}
		if catchesUp {
			tip = taken
		}
	}
	l.with, err = review.ForkOf(ctx, l.Store, m.At(tip), head)
	return err
}

// caughtUp says, after a merge's summary, what came from the upstream.
func (l landing) caughtUp() string {
	if l.with.Tip == l.withMarks.BaseTip {
		return ""
	}
	return " It first took in commits from " + l.withMarks.Upstream.Name() + "."
}

// pushDoubts words the commits that a push after the merge would publish, although they are not the session's.
func (l landing) pushDoubts(ctx context.Context, args protocol.MergeArgs) ([]string, error) {
	m := l.withMarks
	if !args.Push || !m.Upstream.Ahead {
		return nil, nil
	}
	unpushed, err := l.Store.Site.Repo().Words(ctx, "rev-list", m.BaseTip, "^"+m.Upstream.Ref, "--")
	if err != nil {
		return nil, err
	}
	return l.nameCommits(ctx, "an earlier commit of "+l.branch+" would be pushed too: ", unpushed)
}

// PushTarget returns where a branch that sessions land in is pushed. As git does, it takes only the same name there.
func PushTarget(ctx context.Context, t site.Site, branch string) (git.Upstream, error) {
	u, err := t.Repo().UpstreamOf(ctx, branch)
	if err == nil && (u.Remote == "" || u.Branch != branch) {
		err = protocol.Errorf(protocol.CodeNotFound, "%q follows no branch of that name on a remote", branch).
			Fix("push it once with: git push --set-upstream REMOTE %s", branch).Offer(protocol.StepAtMachine)
	}
	return u, err
}

// PushLanded sends a branch that sessions land in to its remote, as it is at commit. It never forces.
func PushLanded(ctx context.Context, t site.Site, branch, commit string) (protocol.Change, error) {
	if _, err := PushTarget(ctx, t, branch); err != nil {
		return protocol.Change{}, err
	}
	remote, err := pickRemote(ctx, t, branch)
	if err != nil {
		return protocol.Change{}, err
	}
	hooks, err := branchHooks(ctx, t, branch, nil)
	if err != nil {
		return protocol.Change{}, err
	}
	g := git.In(hooks.checkout).With(t.Marker()).As(t.Job())
	err = g.Run(ctx, "push", "--", remote, commit+":"+git.Heads+branch)
	return protocol.Change{Summary: "Pushed " + branch + " to " + remote + "."}, err
}
