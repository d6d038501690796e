package landing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// Merge lands the session's commits in args.Into, or else in the base branch. It asks
// first if that would change anything that the review does not show. A session
// whose base branch is missing takes the branch that it was merged into for that.
// admit, unless nil, has the last word on what would land.
func Merge(
	ctx context.Context, t *site.Site, args protocol.MergeArgs, admit func(Trial) error,
) (none protocol.Change, _ error) {
	unlock, err := t.LockRepo(ctx)
	if err != nil {
		return none, err
	}
	defer unlock()
	nameOne := func(refusal *protocol.Error) error {
		return refusal.Fix("name one with: rcd merge %s --into BRANCH", t.Slug).Offer(protocol.StepChooseTarget)
	}
	l, err := openLanding(ctx, *t, cmp.Or(args.Into, t.BaseBranch), nameOne)
	if err != nil {
		return none, err
	}
	defer l.Store.Close()
	if err := l.aimMerge(ctx, args); err != nil {
		return none, err
	}
	if err := cmp.Or(l.CheckReviewed(args.State), l.checkAhead()); err != nil {
		return none, err
	}
	forward := false
	if !args.Squash {
		forward, err = l.fastForwards(ctx, l.with.Behind == 0)
		if err != nil {
			return none, err
		}
	}
	merged, err := review.MergeSides(ctx, l.Store, l.with)
	if err != nil {
		return none, err
	}
	if merged.Conflicted {
		return l.conflict(merged.Conflicts), nil
	}
	landed, err := t.Stored().Changes(ctx, l.with.Tip, merged.Tree, "")
	if err != nil {
		return none, err
	}
	if args.Squash && len(landed) == 0 {
		return none, protocol.Errorf(protocol.CodeConflict, "the session's commits change nothing in %s", l.branch)
	}
	hooks, err := branchHooks(ctx, *t, l.branch, git.PathsOf(landed))
	if err != nil {
		return none, err
	}
	doubts, err := l.surprises(ctx, landed, args.Squash)
	if err != nil {
		return none, err
	}
	published, err := l.pushDoubts(ctx, args)
	if err != nil {
		return none, err
	}
	doubts = slices.Concat(doubts, published, hooks.doubts)
	if ask := l.Ask("Merge into "+l.branch+" all the same?", doubts, args.Confirm); ask != nil {
		return protocol.Change{Ask: ask}, nil
	}
	if err := l.offer(ctx, merged.Tree, admit); err != nil {
		return none, err
	}
	warning, err := leftOut(ctx, l.Survey)
	if err != nil {
		return none, err
	}
	result, verb := l.with.Head, "Merged"
	if !forward {
		draft := mergeCommit{l.branch, merged.Tree, []string{l.with.Tip, l.with.Head}, args.Message, hooks}
		if args.Squash {
			draft.parents, verb = draft.parents[:1], "Squashed"
		}
		result, err = l.commit(ctx, draft)
		if err != nil {
			return none, err
		}
	}
	l.Store.Close()
	if l.Marks.BaseTip == "" {
		t.BaseBranch = l.branch
	}
	then := map[string]string{
		review.MarkName(*t, l.branch, "merged"): l.with.Head,
		review.MarkName(*t, l.branch, "landed"): result,
	}
	if err := advance(ctx, *t, move{l.branch, l.withMarks.BaseTip, result, hooks, then}); err != nil {
		return none, err
	}
	summary := fmt.Sprintf("%s into %s, which is now at %.7s.", verb, l.branch, result) + l.caughtUp()
	return protocol.Change{Summary: summary, Commit: result, Warning: warning}, nil
}

func (l landing) checkAhead() error {
	switch {
	case l.with.Ahead > 0:
		return nil
	case len(l.Uncommitted) > 0:
		const message = "the session's changes are not committed yet, and a merge takes only commits"
		return protocol.Errorf(protocol.CodeConflict, message).
			Fix("commit them first: rcd commit %s", l.Store.Site.Slug).Offer(protocol.StepCommit)
	}
	return protocol.Errorf(protocol.CodeConflict, "%s already has every commit of this session", l.branch)
}

// surprises words each way in which the changes that would land differ from what the review leads one to expect.
func (l landing) surprises(ctx context.Context, landed []git.Change, squash bool) ([]string, error) {
	g := l.Store.Site.Stored()
	listed := git.PathsOf(l.Changes[:min(len(l.Changes), tell.MaxListed)])
	otherBase, err := g.Changed(ctx, l.From, l.with.Tree, "")
	if err != nil {
		return nil, err
	}
	edited := git.PathsOf(l.Edits)
	var lines []string
	for _, c := range landed {
		path := c.To.Path
		what := fmt.Sprintf("%s would be %s", tell.Path(path), c.File().Status)
		switch {
		case edited[path] && !listed[path]:
			lines = append(lines, what+" by a commit, which the files on disk take back; commit first to leave it out")
		case edited[path]:
			lines = append(lines, what+" as it was committed, without the later edits that the review shows")
		case !listed[path]:
			lines = append(lines, what+", which the review does not list")
		case otherBase[path]:
			lines = append(lines, what+" in other ways than the review shows")
		}
	}
	pointers, err := pointerDoubts(ctx, l.Store.Site, landed)
	if err != nil {
		return nil, err
	}
	history, err := l.historyDoubts(ctx, git.PathsOf(landed), squash)
	if err != nil || squash {
		return slices.Concat(lines, pointers, history), err
	}
	buried, err := buriedDoubts(ctx, l.Survey, l.withMarks.BaseTip)
	return slices.Concat(lines, pointers, history, buried), err
}
