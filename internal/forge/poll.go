package forge

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"rcd/internal/base/plain"
	"rcd/internal/forge/github"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

const (
	// maxFailures is how many failed checks are named. The record that holds them is written with every change.
	maxFailures = 10
	maxName     = 100
	maxTrouble  = 400
)

// errNothingNew drops a change that would store what is there already.
var errNothingNew = errors.New("nothing is new")

// A sighting is what the forge says of a pull request at one moment.
type sighting struct {
	pull   github.Pull
	checks protocol.PullChecks
	behind bool
	// talk is nil if the comments have not changed, and so were not read.
	talk *discussion
}

func stateOf(p github.Pull) protocol.PullState {
	switch {
	case p.Merged:
		return protocol.PullMerged
	case p.State == "open":
		return protocol.PullOpen
	}
	return protocol.PullClosed
}

func stampOf(p github.Pull) string { return fmt.Sprint(p.Updated, " ", p.Comments, p.ReviewComments) }

func (f *Forge) refresh(call *server.Call, s Session, _ protocol.SessionArgs) (none protocol.PullRequest, _ error) {
	if err := f.poll(call.Ctx, s, true); err != nil {
		return none, err
	}
	view := s.View()
	if view == nil {
		return none, errReplaced
	}
	return *view.PullRequest, nil
}

// exclude waits until nobody else is asking about a session, so that an old answer never overwrites a newer one.
func (f *Forge) exclude(id string) (done func()) {
	for {
		f.mu.Lock()
		other := f.polling[id]
		if other == nil {
			f.polling[id] = make(chan struct{})
		}
		f.mu.Unlock()
		if other == nil {
			break
		}
		<-other
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		close(f.polling[id])
		delete(f.polling, id)
	}
}

// poll asks the forge, and stores its answer or why there is none. With thorough, it reads the comments in any case.
func (f *Forge) poll(ctx context.Context, s Session, thorough bool) error {
	defer f.exclude(s.Record().ID)()
	known, link, err := pullOf(s.Record())
	if err != nil {
		return err
	}
	seen, failure := f.look(ctx, s, known, link, thorough)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure != nil {
		f.Counters.Inc(countPollsFailed)
	}
	err = s.Update(onPull(known.URL, func(c *session.Change) error {
		before := *c.Pull
		if failure != nil {
			c.Pull.Trouble = plain.Short(c.Mask(protocol.WithRemedy(failure)), maxTrouble)
		} else {
			seen.store(c)
		}
		if reflect.DeepEqual(before, *c.Pull) {
			return errNothingNew
		}
		if failure == nil {
			c.Pull.Changed = c.Now
		}
		return nil
	}))
	if failure != nil || errors.Is(err, errNothingNew) {
		return failure
	}
	return err
}

func (f *Forge) look(
	ctx context.Context, s Session, known *session.Pull, link github.Link, thorough bool,
) (seen sighting, err error) {
	tree, err := s.Tree()
	if err != nil {
		return seen, err
	}
	seen.pull, err = f.readPull(ctx, link)
	if err != nil {
		return seen, err
	}
	if stateOf(seen.pull) == protocol.PullMerged && known.State != protocol.PullMerged {
		worktree.Origin(tree.Workspace).FetchUpstream(ctx, tree.BaseBranch) // so that the review sees what has landed
	}
	if stateOf(seen.pull) != protocol.PullOpen {
		return seen, nil
	}
	checks, cut, err := f.github.Checks(ctx, link.Repository, seen.pull.Head.SHA)
	if err != nil {
		return seen, err
	}
	seen.checks = tally(checks, cut)
	seen.behind = known.Branch != "" && !tree.Has(ctx, seen.pull.Head.SHA)
	if thorough || stampOf(seen.pull) != known.Stamp {
		seen.talk, err = f.readDiscussion(ctx, link, seen.pull, known.Sent)
	}
	return seen, err
}

// readPull refuses an answer whose commit could be taken for anything else by git or in an address.
func (f *Forge) readPull(ctx context.Context, link github.Link) (github.Pull, error) {
	pull, err := f.github.Pull(ctx, link)
	if err == nil && !worktree.IsCommitID(pull.Head.SHA) {
		err = protocol.Errorf(protocol.CodeFailed, "%s named no commit for #%d", link.Host, link.Number)
	}
	return pull, err
}

func tally(checks []github.Check, cut bool) (sum protocol.PullChecks) {
	if cut { // what has not been read cannot count as passed
		sum.Unfinished++
	}
	for _, check := range checks {
		switch check.Outcome {
		case github.Passed:
			sum.Passed++
		case github.Running:
			sum.Running++
		case github.Unfinished:
			sum.Unfinished++
		case github.Failed:
			sum.Failed++
			if len(sum.Failures) < maxFailures {
				failure := protocol.PullCheck{ID: check.ID, Name: plain.Short(check.Name, maxName), URL: check.URL}
				sum.Failures = append(sum.Failures, failure)
			}
		}
	}
	return sum
}

// store puts a sighting in the record, and tells of what is news.
func (seen sighting) store(c *session.Change) {
	p, state := c.Pull, stateOf(seen.pull)
	p.Title, p.Draft = plain.Short(seen.pull.Title, session.MaxSummary), seen.pull.Draft
	p.Trouble, p.Behind = "", seen.behind
	if state != p.State {
		p.State, p.News = state, nil
		announceState(c)
	}
	if state != protocol.PullOpen {
		return
	}
	storeChecks(p, seen.pull.Head.SHA, seen.checks)
	announceRecovery(c)
	if seen.talk == nil {
		return
	}
	comments, review := p.Comments, p.Review
	seen.talk.store(p)
	p.Stamp = stampOf(seen.pull)
	// Comments from outside are no news, or anyone could make the phone ring.
	switch {
	case p.Review != review && p.Review == protocol.ReviewChanges:
		tell(c, protocol.LevelWarning, fmt.Sprintf("A reviewer asks for changes to pull request #%d.", p.Number))
	case p.Comments > comments:
		tell(c, protocol.LevelInfo, fmt.Sprintf("Pull request #%d has new comments.", p.Number))
	case p.Review != review && p.Review == protocol.ReviewApproved:
		tell(c, protocol.LevelInfo, fmt.Sprintf("Pull request #%d is approved.", p.Number))
	}
}

// storeChecks keeps the marks of failures that have been dealt with, until there are others.
func storeChecks(p *session.Pull, head string, checks protocol.PullChecks) {
	if head == p.Head && checks.Failed == p.Checks.Failed && slices.Equal(checks.Failures, p.Checks.Failures) {
		checks.Sent = p.Checks.Sent
	} else {
		if p.Judged { // the news was of those failures, or of their fix
			p.News = nil
		}
		p.Judged = false
	}
	p.Head, p.Checks = head, checks
}

// announceRecovery tells a person who has heard of a failure that it is over, since they wait for that to merge. A try
// at mending has an ending of its own.
func announceRecovery(c *session.Change) {
	p := c.Pull
	passing := p.Checks.Passed > 0 && p.Checks.Failed+p.Checks.Running+p.Checks.Unfinished == 0
	if passing && p.Failing && p.Mend == nil {
		tell(c, protocol.LevelInfo, fmt.Sprintf("The checks of pull request #%d pass now.", p.Number))
	}
	p.Failing = !passing && (p.Failing || p.Checks.Failed > 0)
}

func announceState(c *session.Change) {
	p := c.Pull
	text := fmt.Sprintf("Pull request #%d is %s.", p.Number, p.State)
	if p.Mend != nil && p.Mend.Pushed.IsZero() {
		text += " The fix for its checks will not be pushed."
	}
	p.Mend = nil
	c.Edits++ // so that the changes are counted again, without what has landed
	tell(c, protocol.LevelInfo, text)
	p.News.Quiet = p.MergeAsked && p.State == protocol.PullMerged
}
