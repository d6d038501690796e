package landing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
)

// maxNamedCommits bounds each kind of commit in a question.
const maxNamedCommits = 100

// historyDoubts words the commits that the merge would put into the branch's history, although
// somebody chose to keep them out of it. A squash brings only their files.
func (l landing) historyDoubts(ctx context.Context, landed git.PathSet, squash bool) ([]string, error) {
	g := l.Store.Site.Stored()
	brought, err := l.commitsWithout(ctx, nil)
	if err != nil {
		return nil, err
	}
	dropped, err := l.dropped(ctx, brought)
	if err != nil || squash && len(dropped) == 0 {
		return nil, err
	}
	squashes, err := review.EverSquashed(ctx, g, l.withMarks, l.with)
	if err != nil {
		return nil, err
	}
	squashed, err := l.reachedFrom(ctx, brought, squashes)
	if err != nil {
		return nil, err
	}
	returning := "a commit that was taken off " + l.branch + " would return: "
	if squash {
		dropped = without(dropped, squashed)
		touched, err := g.TouchedBy(ctx, dropped)
		if err != nil || len(touched.Among(landed)) == 0 {
			return nil, err
		}
		return l.nameCommits(ctx, returning, dropped)
	}
	lines, err := l.nameCommits(ctx, returning, dropped)
	squashed = without(squashed, dropped)
	if err != nil || len(squashed) == 0 {
		return lines, err
	}
	joining, err := l.nameCommits(ctx, "a commit that a squash kept out of "+l.branch+" would enter it: ", squashed)
	return slices.Concat(lines, joining, []string{"squash this merge too, and only the new work lands"}), err
}

// dropped returns those of the brought commits that the branch once had.
func (l landing) dropped(ctx context.Context, brought []string) ([]string, error) {
	former, err := l.formerTips(ctx)
	if err != nil {
		return nil, err
	}
	dropped, err := l.reachedFrom(ctx, brought, former)
	if err != nil || len(dropped) == 0 {
		return nil, err
	}
	undone, err := l.undoneMerge(ctx)
	return without(dropped, undone), err
}

// formerTips returns the commits that the branch has been at, by its reflog and by rcd's own notes.
func (l landing) formerTips(ctx context.Context) (tips []string, err error) {
	t, ref := l.Store.Site, git.Heads+l.branch
	if l.branch == t.BaseBranch {
		tips, err = review.NotedTips(ctx, t)
		if err != nil {
			return nil, err
		}
	}
	if l.withMarks.Landed != "" {
		tips = append(tips, l.withMarks.Landed)
	}
	logged, err := t.Repo().Words(ctx, "rev-list", "--walk-reflogs", ref, "--")
	if err != nil || len(logged) == 0 {
		return tips, err
	}
	// The walk gives where each entry led. A date before them all gives where the oldest one started.
	oldest, err := t.Repo().Commit(ctx, ref+"@{1980-01-01}")
	if oldest != "" {
		logged = append(logged, oldest)
	}
	return append(tips, logged...), err
}

// undoneMerge returns the session's own commits if the branch was only reset to before they
// were merged. To take a merge off the branch in that way is to ask for it again.
func (l landing) undoneMerge(ctx context.Context) ([]string, error) {
	t, m := l.Store.Site, l.withMarks
	if m.Landed == "" {
		return nil, nil
	}
	if wasReset, err := t.Stored().Contains(ctx, m.Landed, m.BaseTip); !wasReset {
		return nil, err
	}
	lastUpdate := cmp.Or(m.Base, t.Base)
	own, err := t.Stored().Words(ctx, "rev-list", "--first-parent", m.Merged, "^"+t.Base, "^"+lastUpdate, "--")
	return append(own, m.Landed), err
}

// commitsWithout lists the session's commits that neither the branch nor any of the others has, newest first.
func (l landing) commitsWithout(ctx context.Context, others []string) ([]string, error) {
	revisions := strings.Join(append([]string{l.with.Head, l.withMarks.BaseTip}, others...), "\n^") + "\n"
	return l.Store.Site.Stored().Input(revisions).Words(ctx, "rev-list", "--ignore-missing", "--stdin", "--")
}

// reachedFrom returns those of the brought commits that are in the history of any of the tips.
func (l landing) reachedFrom(ctx context.Context, brought, tips []string) ([]string, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	rest, err := l.commitsWithout(ctx, tips)
	return without(brought, rest), err
}

func without(commits, others []string) []string {
	leftOut := map[string]bool{}
	for _, commit := range others {
		leftOut[commit] = true
	}
	return slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return leftOut[commit] })
}

// nameCommits returns a line for each commit, with its short id and subject after prefix.
func (l landing) nameCommits(ctx context.Context, prefix string, commits []string) (lines []string, _ error) {
	if len(commits) == 0 {
		return nil, nil
	}
	named := commits[:min(len(commits), maxNamedCommits)]
	args := []string{"rev-list", "--no-walk=unsorted", "--no-commit-header", "--format=%h %s"}
	out, err := l.Store.Site.Stored().Output(ctx, slices.Concat(args, named, []string{"--"})...)
	for line := range strings.Lines(out) {
		lines = append(lines, prefix+strings.TrimSpace(line))
	}
	if more := len(commits) - len(named); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more such commits", more))
	}
	return lines, err
}
