package forge

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/forge/github"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// This file opens a pull request with nobody there. The wait for its checks is then that of a pushed fix.

// Arm gives a new session's record the choice that args make. It refuses now what would otherwise fail at night.
func Arm(ctx context.Context, r *session.Record, args protocol.NewSessionArgs) error {
	if !args.OpenPR {
		return nil
	}
	if r.Mode != protocol.ModeWorktree {
		const format = "a pull request needs a branch of its own, and the session would be in %s mode"
		return protocol.Errorf(protocol.CodeInvalid, format, r.Mode).Fix("use a workspace in worktree mode")
	}
	if _, err := exec.LookPath("gh"); err != nil {
		return github.ErrNoProgram
	}
	has, err := worktree.Origin(r.Workspace).HasRemote(ctx)
	if err != nil {
		return err
	}
	if !has {
		return protocol.Errorf(protocol.CodeInvalid, "%s has no remote to open a pull request on", r.Workspace).
			Fix("add one with: git remote add origin URL")
	}
	r.Publish = &session.Publish{}
	return nil
}

// A publication is how an attempt ended. It is empty if the session has changed nothing.
type publication struct {
	// why says what a person must look at first. Otherwise the rest describes the pull request.
	why                           string
	address, branch, base, commit string
}

// publish is one job, so that no turn can add to the work meanwhile. After a crash it simply runs again: it then finds
// less to commit, nothing to push, or the pull request open.
func (f *Forge) publish(ctx context.Context, s Session, r *session.Record) error {
	if r.Job != "" { // its end calls for another look
		return nil
	}
	var done publication
	var began bool
	job := session.Job{Kind: session.JobCommit}
	job.Eligible = func(now *session.Record) error {
		if !now.Publishing() {
			return errReplaced
		}
		r = now
		return nil
	}
	job.Do = func(jobCtx context.Context) (err error) {
		began = true
		done, err = f.sendOut(jobCtx, s, r)
		if err != nil && ctx.Err() == nil && !f.Life.Closing() {
			done.why, err = "it failed: "+plain.Short(protocol.WithRemedy(err), maxTrouble), nil
		}
		return err
	}
	job.Then = func(c *session.Change) { applyPublication(c, done) }
	err := s.RunJob(ctx, job)
	if errors.Is(err, errReplaced) || !began && s.Record() != r { // a turn or a job got in first
		return nil
	}
	return err
}

func applyPublication(c *session.Change, done publication) {
	switch {
	case done.address != "":
		c.Publish, c.Tree.BaseBranch = nil, done.base
		adopt(c, done.address, done.branch)
		cause := "as was chosen when the session began"
		if c.Scheduled != nil {
			cause = "as its schedule says"
		}
		const format = "Pushed %.7s for a pull request, %s: %s"
		c.Notice(protocol.LevelInfo, fmt.Sprintf(format, done.commit, cause, done.address))
		if c.Pull != nil {
			c.Pull.Mend = &session.Mend{Pushed: c.Now, Turns: c.Turns(), Opening: true}
		}
	case c.Publish == nil: // it has been stopped meanwhile
	case done.why != "":
		text := c.Mask("No pull request was opened, since " + strings.TrimSuffix(done.why, ".") + ".")
		c.Publish, c.Unpublished = nil, &protocol.PullNews{At: c.Now, Text: text, Bad: true}
		c.Count(countOpeningsHeld)
		c.Notice(protocol.LevelWarning, text)
	default:
		c.Publish.Unchanged = c.Turns()
	}
}

// sendOut commits, pushes and proposes. Before each step that others can see, it looks whether it is still wanted.
func (f *Forge) sendOut(ctx context.Context, s Session, r *session.Record) (none publication, _ error) {
	tree, err := s.Tree()
	if err != nil || tree.Unchanged(ctx) {
		return none, err
	}
	review, err := tree.Review(ctx, 0)
	if err != nil || len(review.Files) == 0 {
		return none, err
	}
	commit, branch, why, err := commitWork(ctx, tree, r, review)
	if err != nil || why != "" || s.Record().Publish == nil {
		return publication{why: why}, err
	}
	pushed, err := tree.PushAt(ctx, commit, "")
	if err != nil || pushed.Ask != nil || s.Record().Publish == nil {
		return publication{why: doubtsOf(pushed.Ask)}, err
	}
	proposal := github.Proposal{Title: r.Title, Body: "Opened by rcd when its agent had finished, before any review."}
	aim(&proposal, tree, branch)
	err = f.propose(ctx, r, proposal, &pushed)
	return publication{address: pushed.URL, branch: branch, base: tree.BaseBranch, commit: commit}, err
}

// commitWork returns the commit to push and its branch, or else why a person must look first.
func commitWork(
	ctx context.Context, tree worktree.Tree, r *session.Record, review protocol.Review,
) (commit, branch, why string, err error) {
	why, err = unfitToCommit(ctx, tree, r, review)
	if err != nil || why != "" {
		return "", "", why, err
	}
	if review.Uncommitted > 0 || review.Merging {
		committed, err := tree.Commit(ctx, protocol.CommitArgs{Message: r.Title, State: review.State})
		if err != nil || committed.Ask != nil {
			return "", "", doubtsOf(committed.Ask), err
		}
	}
	commit, branch, err = tree.Head(ctx)
	if err != nil {
		return "", "", "", err
	}
	review, err = tree.Review(ctx, 0) // a hook may have added to the commit
	return commit, branch, unfitToPush(review), err
}

func unfitToCommit(ctx context.Context, tree worktree.Tree, r *session.Record, review protocol.Review) (string, error) {
	if r.AtDesk() != nil || r.Terminal != nil {
		return "the agent is at the desk", nil
	}
	head, branch, err := tree.Head(ctx)
	if err != nil || branch != tree.Branch {
		return "the agent has left the branch", err
	}
	if result := r.Check.Result; result != nil {
		if result.Changed != "" {
			return result.WhyStale(), nil
		}
		state, err := tree.Fingerprint(ctx)
		if err != nil || state != r.Check.Before {
			return "the files have changed since the check began", err
		}
	}
	if len(review.Omitted) > 0 {
		return "no review can show the change to " + plain.Short(review.Omitted[0].Path, maxName), nil
	}
	if review.Unpushed {
		outgoing, err := tree.CountBeyond(ctx, head, review.Upstream)
		if err != nil || outgoing > review.Ahead {
			return "commits of " + review.BaseBranch + " that you have not pushed would go too", err
		}
	}
	return "", nil
}

// unfitToPush takes the review of work that has just been committed.
func unfitToPush(review protocol.Review) string {
	for _, file := range review.Files {
		for _, name := range []string{file.Path, file.OldPath} {
			if configuresCI(name) {
				return "the work changes CI's configuration in " + plain.Short(name, maxName)
			}
		}
	}
	switch {
	case review.More > 0:
		return "too many files have changed to tell whether CI's configuration is among them"
	case review.Uncommitted > 0:
		return "the files changed while they were committed"
	}
	return ""
}
