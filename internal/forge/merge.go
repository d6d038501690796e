package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/forge/github"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// merge has the forge merge the commit that the session's review shows, and no other.
func (f *Forge) merge(call *server.Call, s Session, args protocol.MergePullArgs) (none protocol.Change, _ error) {
	ctx := call.Ctx
	if err := f.poll(ctx, s, true); err != nil {
		return none, err
	}
	known, link, err := pullOf(s.Record())
	if err != nil {
		return none, err
	}
	if known.State == protocol.PullMerged { // as after a crash in the middle of this command
		return protocol.Change{Summary: fmt.Sprintf("Pull request #%d is merged.", link.Number)}, nil
	}
	pull, err := f.readPull(ctx, link)
	if err != nil {
		return none, err
	}
	if pull.Head.SHA != known.Head || args.Head != "" && args.Head != known.Head {
		return none, refuseMerge(link, "it has got another commit").Fix("review it again")
	}
	doubts, err := doubtsOfMerge(ctx, s, known, link, pull.Base.Ref)
	if err != nil {
		return none, err
	}
	if err := checkMergeable(link, pull); err != nil {
		return none, err
	}
	method, err := f.mergeMethod(ctx, link, args.Method)
	if err != nil {
		return none, err
	}
	if len(doubts) > 0 {
		question := fmt.Sprintf("Merge commit %.12s all the same?", known.Head)
		if ask := worktree.Ask(question, doubts, args.Confirm); ask != nil {
			return protocol.Change{Ask: ask}, nil
		}
	}
	const format = "Merged pull request #%d into %s at %.7s, by %s."
	result := protocol.Change{Summary: fmt.Sprintf(format, link.Number, label(pull.Base.Ref), known.Head, method)}
	if err := f.sendMerge(ctx, s, known, link, method); err != nil {
		return none, err
	}
	err = s.Update(func(c *session.Change) error {
		c.Notice(protocol.LevelInfo, result.Summary+" "+call.Actor.Name+" asked for it.")
		c.Answer(call.ID, result)
		return nil
	})
	_ = f.poll(ctx, s, false) // the session shows a failure, and its watcher asks again
	return result, err
}

// sendMerge first notes that the merge is a person's own, so that not even a crash makes it news to them.
func (f *Forge) sendMerge(ctx context.Context, s Session, p *session.Pull, link github.Link, method string) error {
	note := func(asked bool) error {
		return s.Update(onPull(p.URL, func(c *session.Change) error {
			c.Pull.MergeAsked = asked
			c.Sync()
			return nil
		}))
	}
	if err := note(true); err != nil {
		return err
	}
	err := f.github.Merge(ctx, link, p.Head, method)
	if err != nil && ctx.Err() == nil {
		_ = note(false) // at worst, a later merge brings a card and no notification
	}
	return err
}

func refuseMerge(link github.Link, why string) *protocol.Error {
	return protocol.Errorf(protocol.CodeConflict, "pull request #%d was not merged, since %s", link.Number, why)
}

// checkMergeable keeps to the branch's protection, which GitHub would let an administrator pass without a word.
func checkMergeable(link github.Link, pull github.Pull) error {
	switch {
	case pull.Draft:
		return refuseMerge(link, "it is a draft").Fix("mark it as ready on its page")
	case pull.MergeState == "dirty":
		return refuseMerge(link, "it conflicts with its base").Fix("update the session, and push it")
	case pull.MergeState == "behind":
		return refuseMerge(link, "the repository wants it up to date with its base").
			Fix("update the session, and push it")
	case pull.MergeState == "blocked":
		return refuseMerge(link, "a review or a check that its base requires is missing").Fix("see its page for which")
	case pull.MergeState == "unknown":
		return refuseMerge(link, "GitHub is still working out whether it can be").Fix("try again in a moment")
	}
	return nil
}

// doubtsOfMerge refuses a pull request that is not at the session's commit, and lists what a person should weigh.
func doubtsOfMerge(
	ctx context.Context, s Session, p *session.Pull, link github.Link, base string,
) (doubts []string, _ error) {
	if p.State != protocol.PullOpen {
		return nil, refuseMerge(link, "it is closed").Fix("reopen it on its page")
	}
	tree, err := s.Tree()
	if err != nil {
		return nil, err
	}
	head, _, err := tree.Head(ctx)
	switch {
	case err != nil:
		return nil, err
	case !tree.Has(ctx, p.Head):
		return nil, refuseMerge(link, "it has commits that the session's review lacks").Fix("pull and review them")
	case head != p.Head:
		return nil, refuseMerge(link, "the session has commits that it lacks").Fix("push them first")
	}
	review, err := tree.Review(ctx, 0)
	add := func(when bool, doubt string) {
		if when {
			doubts = append(doubts, doubt)
		}
	}
	add(review.Uncommitted > 0, "The session's uncommitted changes are not in it")
	add(base != review.BaseBranch, "It goes into "+label(base)+", which the session's review does not compare it with")
	r := s.Record()
	add(r.InTurn(), "The agent is still at work")
	add(r.Check.Result != nil && r.Check.Result.State == protocol.CheckFailed, "The workspace's own check has failed")
	add(p.Checks.Failed > 0, "Checks have failed: "+failureNames(p.Checks))
	add(p.Checks.Running+p.Checks.Unfinished > 0, "Not all checks have finished")
	add(p.Review == protocol.ReviewChanges, "A reviewer asks for changes")
	return doubts, err
}

func (f *Forge) mergeMethod(ctx context.Context, link github.Link, wanted string) (string, error) {
	allowed, err := f.github.MergeMethods(ctx, link.Repository)
	switch {
	case err != nil:
		return "", err
	case len(allowed) == 0:
		return "", refuseMerge(link, "gh's login may not merge in "+link.Name).Fix("ask someone with write access")
	case wanted == "":
		return allowed[0], nil
	case !slices.Contains(allowed, wanted):
		return "", refuseMerge(link, fmt.Sprintf("the repository does not allow the method %.20q", wanted)).
			Fix("choose %s", strings.Join(allowed, " or "))
	}
	return wanted, nil
}
