package forge

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"rcd/internal/forge/github"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
	"rcd/internal/worktree/child"
)

// open pushes the session's branch and gives it a pull request. If the branch has one, that becomes the session's,
// so a repeat after a crash opens no second one.
func (f *Forge) open(call *server.Call, s Session, args protocol.PullRequestArgs) (result protocol.Change, _ error) {
	title, err := session.CleanTitle(args.Title)
	if err != nil {
		return result, err
	}
	body, err := session.CleanMessage(args.Body, "")
	if err != nil {
		return result, err
	}
	if _, err := exec.LookPath("gh"); err != nil {
		return result, protocol.Errorf(protocol.CodeUnavailable, "gh is not on rcd's PATH").
			Fix("install the GitHub CLI, or run rcd push %s and open the pull request in a browser", s.Record().Slug).
			Offer(protocol.StepPush)
	}
	proposal := github.Proposal{Title: cmp.Or(title, s.Record().Title), Body: body, Draft: args.Draft}
	var tree worktree.Tree
	job := session.Job{Kind: session.JobPush, Eligible: session.NotInTrash}
	job.Do = func(ctx context.Context) (err error) {
		tree, err = s.Tree()
		if err != nil {
			return err
		}
		result, err = tree.Push(ctx, args.Confirm)
		if err != nil || result.Ask != nil {
			return err
		}
		_, branch, err := tree.Head(ctx)
		if err != nil {
			return err
		}
		aim(&proposal, tree, branch)
		return f.propose(ctx, s.Record(), proposal, &result)
	}
	job.Then = func(c *session.Change) {
		c.Answer(call.ID, result)
		if result.Ask == nil {
			c.Publish, c.Tree.BaseBranch = nil, tree.BaseBranch
			c.Notice(protocol.LevelInfo, strings.TrimSpace(result.Summary+" "+result.URL))
			adopt(c, result.URL, proposal.Head)
		}
	}
	err = s.RunJob(call.Ctx, job)
	return result, err
}

// aim says where a proposal is from, and what it is for.
func aim(p *github.Proposal, tree worktree.Tree, branch string) {
	p.Dir, p.Job, p.Head, p.Base = tree.Path, child.Job(tree.ID), branch, tree.BaseBranch
	if tree.Confined() { // gh needs the user's login, which it would not have in the worktree
		p.Dir = tree.Workspace
	}
}

// propose completes the result of a push.
func (f *Forge) propose(ctx context.Context, r *session.Record, p github.Proposal, result *protocol.Change) error {
	// gh finds an open one only if it is against the same base, which a person can change on the forge.
	if known, link, err := pullOf(r); err == nil && known.State == protocol.PullOpen && known.Branch == p.Head {
		if now, err := f.github.Pull(ctx, link); err != nil || stateOf(now) == protocol.PullOpen {
			result.URL = known.URL
			result.Summary += fmt.Sprintf(" Its pull request is #%d.", known.Number)
			return nil
		}
	}
	address, existed, err := f.github.Propose(ctx, p)
	if err != nil {
		const format = "%s is pushed, but no pull request was opened: %s"
		return protocol.Errorf(protocol.CodeFailed, format, p.Head, protocol.WithRemedy(err))
	}
	result.URL = address
	if existed {
		result.Summary += " It has a pull request already, whose text stays as it is."
	} else {
		result.Summary = "Opened a pull request for " + p.Head + "."
	}
	return nil
}

// adopt makes the pull request at address the session's.
func adopt(c *session.Change, address, branch string) {
	link, ok := github.ParseLink(address)
	if !ok || c.Pull != nil && c.Pull.URL == address {
		return
	}
	foreign := c.Pull != nil && c.Pull.Foreign // the branch still holds that code
	c.Pull = &session.Pull{Changed: c.Now, Foreign: foreign}
	c.Pull.URL, c.Pull.Number, c.Pull.State, c.Pull.Branch = address, link.Number, protocol.PullOpen, branch
}
