// Package landing commits, merges, updates and pushes a session's work, as the review showed it
// and with the user's hooks.
package landing

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// A landing is a merge between the session and a branch, in either direction. It is
// worked out in the store, away from any checkout, so a conflict changes nothing.
type landing struct {
	*review.Survey
	// branch is the other one, and own is the one that the worktree is on.
	branch, own string
	with        review.Fork
	withMarks   review.Marks
}

// A remedy completes a refusal.
type remedy func(*protocol.Error) error

// openLanding surveys the session against a branch. The caller holds the repository's lock, and closes the store.
// ifMissing is the remedy for a branch that does not exist.
func openLanding(ctx context.Context, t site.Site, branch string, ifMissing remedy) (l landing, err error) {
	err = cmp.Or(needBranch(t), t.Check())
	if err != nil {
		return l, err
	}
	err = cmp.Or(Settle(ctx, t), private.RenewRefs(ctx, t))
	if err != nil {
		return l, err
	}
	l.branch = branch
	l.own, err = t.Work().Branch(ctx)
	if err != nil {
		return l, err
	}
	l.Survey, err = review.OpenSurvey(ctx, t)
	if err != nil {
		return l, err
	}
	err = l.findSides(ctx, ifMissing)
	if err != nil {
		l.Store.Close()
	}
	return l, err
}

func (l *landing) findSides(ctx context.Context, ifMissing remedy) (err error) {
	t := l.Store.Site
	l.with, l.withMarks = l.Fork, l.Marks
	if l.branch != t.BaseBranch {
		l.withMarks, err = review.ReadMarksFor(ctx, t, l.branch)
		if err != nil {
			return err
		}
	}
	switch {
	case l.withMarks.BaseTip == "":
		refusal := protocol.Errorf(protocol.CodeNotFound, "there is no local branch %q", l.branch)
		if l.branch == "" {
			refusal.Message = "the session started on a detached HEAD, so it has no base branch"
		}
		return ifMissing(refusal)
	case l.own == "" || l.Now.Head == "": // HEAD may have only some of the work
		return errDetached(t)
	case l.Merging():
		return protocol.Errorf(protocol.CodeConflict, "the worktree is in the middle of a merge").
			Fix("conclude that with: rcd commit %s", t.Slug).Offer(protocol.StepCommit)
	case l.branch != t.BaseBranch:
		l.with, err = review.ForkOf(ctx, l.Store, l.withMarks, l.Now.Head)
	}
	if err == nil && l.with.Tree == "" {
		return l.errUnrelated()
	}
	return err
}

func (l landing) errUnrelated() error {
	return protocol.Errorf(protocol.CodeConflict, "the session and %s have no history in common", l.branch).
		Fix("ask the agent to rebase its commits onto %s", l.branch)
}

// fastForwards reports whether a branch that the other side contains moves with no commit, as merge.ff allows.
func (l landing) fastForwards(ctx context.Context, contained bool) (bool, error) {
	t := l.Store.Site
	setting, err := t.Work().Lookup(ctx, "config", "--type=bool-or-str", "merge.ff")
	if err == nil && !contained && setting == "only" {
		const message = "the session and %s have both moved on, and merge.ff is only"
		err = protocol.Errorf(protocol.CodeConflict, message, l.branch).
			Fix("ask the agent to rebase on %s, or land the work with: rcd merge --squash %s", l.branch, t.Slug).
			Offer(protocol.StepSquash)
	}
	return contained && setting != "false", err
}

// commit makes the commit of a merged tree in the user's repository, once its hooks agree. It closes the store.
func (l landing) commit(ctx context.Context, draft mergeCommit) (string, error) {
	t := l.Store.Site
	err := l.Store.HandOver(ctx, draft.tree, "^"+l.with.Tip+"^{tree}", "^"+l.with.Head+"^{tree}")
	l.Store.Close() // hooks may take minutes, and a review should not wait for them
	if err != nil {
		return "", err
	}
	message, err := vet(ctx, t, draft)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", draft.tree}
	for _, parent := range draft.parents {
		args = append(args, "-p", parent)
	}
	sign, err := t.Work().Lookup(ctx, "config", "--type=bool", "commit.gpgSign")
	if err != nil {
		return "", err
	}
	if sign == "true" {
		args = append(args, "-S")
	}
	return t.Outside().As(t.Job()).Input(message+"\n").Line(ctx, args...)
}

func needBranch(t site.Site) error {
	if t.InPlace {
		const message = "this session works in your own checkout and has no branch of its own"
		return protocol.Errorf(protocol.CodeInvalid, message).
			Fix("use git in %s", t.Dir)
	}
	return nil
}

// backToBranch is the command that leaves a detached HEAD. A switch alone would leave the commits made there behind.
func backToBranch(t site.Site) string { return "git switch " + t.Branch + " && git merge --no-edit -" }

func errDetached(t site.Site) error {
	return protocol.Errorf(protocol.CodeConflict, "the worktree is on no branch, perhaps in the middle of a rebase").
		Fix("ask the agent to finish that, or else to bring its commits along: %s", backToBranch(t))
}

func (l landing) conflict(paths []string) protocol.Change {
	files := []string{}
	for _, path := range paths[:min(len(paths), tell.MaxListed)] {
		files = append(files, tell.Path(path))
	}
	const named = 200 // git names the rest to the agent
	where, list := "over a renamed folder", "over a renamed folder."
	if len(paths) > 0 {
		where = "in " + tell.Count(len(paths), "file")
		list = "in:\n\n- " + strings.Join(files[:min(named, len(files))], "\n- ")
	}
	prompt := fmt.Sprintf("This branch conflicts with %s %s\n\nMerge %[1]s into this branch, "+
		"resolve the conflicts so that both sides' intent survives, check that the result works, and commit it.",
		l.branch, list)
	return protocol.Change{
		Summary:  fmt.Sprintf("The session conflicts with %s %s. Nothing was changed.", l.branch, where),
		Conflict: &protocol.Conflict{Files: files, Prompt: prompt},
	}
}
