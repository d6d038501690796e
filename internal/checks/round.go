package checks

import (
	"context"
	"errors"
	"fmt"

	"rcd/internal/execs"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// maxCuts is how many daemons may die during one check. It may be what kills them, by using up the memory.
const maxCuts = 3

// A round takes one check of a session from being due to its result.
type round struct {
	*Checks
	session  Session
	number   int
	settings worktree.Settings
}

// update makes a change, unless the session has stopped waiting for this round.
func (n *round) update(apply func(*session.Change)) error {
	return n.session.Update(func(c *session.Change) error {
		if !awaits(c.Record, n.number) {
			return errOvertaken
		}
		apply(c)
		return nil
	})
}

// run returns nil once the round has ended. After an error it is still due, unless it has been overtaken.
func (n *round) run(ctx context.Context) (err error) {
	r := n.session.Record()
	n.settings, err = settingsOf(ctx, n.Workspaces, r)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return n.giveUp(err)
	}
	command := n.settings.Check
	answered, allowed := n.consent(r, command)
	afterTurn := r.Check.Due == session.CheckAfterTurn
	switch {
	case command == "", answered && !allowed && afterTurn:
		return n.update(forget)
	case r.Check.Running != nil && r.Check.Cuts+1 >= maxCuts:
		return n.giveUp(fmt.Errorf("rcd ended unexpectedly %d times while it ran", maxCuts))
	}
	if afterTurn {
		state := fingerprint(ctx, n.session)
		if n.isOld(ctx, r, state) {
			return n.update(func(c *session.Change) { keepResult(c, state, r.Edits) })
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !allowed {
		return n.update(func(c *session.Change) {
			if _, allowed := n.consent(r, command); !allowed { // otherwise it stays due, and the answer is seen next
				c.Checks().Conclude(protocol.Check{State: protocol.CheckAsking, Command: command}, "", "")
			}
		})
	}
	return n.runCommand(ctx)
}

// forget leaves a session as if its workspace had no check.
func forget(c *session.Change) {
	c.Checks().Dismiss()
	c.Check.Result, c.Check.Before, c.Check.After = nil, "", ""
}

func (n *round) giveUp(cause error) error {
	return n.update(func(c *session.Change) {
		result := n.notRun(n.settings.Check, cause)
		c.Checks().Conclude(result, "", "")
		c.NoticeOf(protocol.LevelWarning, "The check could not run: ", cause)
	})
}

// isOld reports whether the files are as the last check left them or, if there was none, as the session found them.
// The work that a fork has taken over counts as its own.
func (n *round) isOld(ctx context.Context, r *session.Record, state string) bool {
	if last := r.Check.Result; last != nil || state == "" {
		return state != "" && r.Check.Judged() && last.Command == n.settings.Check && state == r.Check.After
	}
	ctx, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	if isFork := r.Tree.Start != ""; isFork {
		if work, err := r.Tree.Unlanded(ctx); err != nil || work != nil {
			return false
		}
	}
	first, _ := r.Tree.FirstFingerprint(ctx) // files that cannot be compared are checked
	return state == first
}

func keepResult(c *session.Change, state string, edits int) {
	if c.Check.Retries > 0 && c.Check.Result != nil {
		c.Check.Result.Retries = c.Check.Retries
		c.Notice(protocol.LevelWarning, "The agent changed no file, so the check still fails and is not sent again.")
	}
	c.Checks().Spare(state, edits)
}

// runCommand waits for the session's folder and for a place on the machine, and then runs the check.
func (n *round) runCommand(ctx context.Context) error {
	leave, err := n.folders.enter(ctx, n.session.Record().ID, func() {})
	if err != nil {
		return err
	}
	defer leave()
	select {
	case n.places <- struct{}{}:
		defer func() { <-n.places }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	tree, err := n.session.Files()
	if err != nil {
		return n.giveUp(err)
	}
	r := n.session.Record()
	before := fingerprint(ctx, n.session)
	limited, cancel := limit(ctx, n.settings.Timeout.Duration)
	defer cancel()
	script := n.script(r, tree, n.settings.Check)
	script.Begin = n.begin
	script.End = func(ended execs.Ended) func(*session.Change) {
		if ended.Status == protocol.ToolInterrupted && (ctx.Err() != nil || n.Life.Closing()) {
			return n.putBack
		}
		o := outcome{ended: ended, result: n.resultOf(limited, ended), before: before, edits: r.Edits}
		o.after = fingerprint(n.Life.Life, n.session)
		o.changed = changedBetween(n.Life.Life, tree, o.before, o.after)
		return func(c *session.Change) { n.conclude(c, o) }
	}
	err = n.Execs.RunScript(limited, n.session, script)
	refusal, refused := errors.AsType[*protocol.Error](err)
	if refused && refusal.Code == protocol.CodeLimit {
		return n.giveUp(err)
	}
	n.session.Wake()
	return err
}

func (n *round) begin(c *session.Change, item string) error {
	_, allowed := n.consent(c.Record, n.settings.Check) // it may have been taken back during the wait
	if !allowed || !awaits(c.Record, n.number) {
		return errOvertaken
	}
	if c.Check.Running != nil {
		c.Check.Cuts++
	}
	c.Checks().Start(n.settings.Check, item)
	return nil
}

// putBack leaves a check due that was ended for a job, a turn or a restart, none of which says anything of the files.
func (n *round) putBack(c *session.Change) {
	if c.Check.Round == n.number {
		c.Check.Running = nil
	}
}

// An outcome is all that is known once a check's command has ended.
type outcome struct {
	ended         execs.Ended
	result        protocol.Check
	before, after string
	// changed names the files that differ between the two.
	changed string
	// edits is the record's Edits before the command began.
	edits int
}

// conclude records a result, and queues a failure for the agent if a retry is left.
func (n *round) conclude(c *session.Change, o outcome) {
	if !awaits(c.Record, n.number) {
		n.putBack(c)
		return
	}
	cause, retries := c.Check.Due, c.Check.Retries
	changedBefore := c.Check.Before != c.Check.After
	disturbed := c.Edits > o.edits+1 // the command's own end is one edit
	if !disturbed && len(c.Record.Execs) == 0 {
		o.result.Changed = o.changed
	}
	c.Checks().Conclude(o.result, o.before, o.after)
	if disturbed {
		c.Check.Compared-- // so that the next look at the files decides
	}
	if o.before != o.after && c.Check.Judged() && !changedBefore {
		c.Notice(protocol.LevelWarning, "The check's result is stale: "+o.result.WhyStale()+".")
	}
	failed := o.result.State == protocol.CheckFailed
	// A person who has taken the conversation to a terminal, or cannot be reached there, is not interrupted.
	if !failed || cause != session.CheckAfterTurn || c.CheckRoom() != nil || c.Terminal != nil {
		return
	}
	if retries < n.settings.CheckRetries {
		c.Check.Retries = retries + 1
		c.Enqueue(failurePrompt(o.ended), nil, protocol.CheckActor)
		c.Count(countRetries)
	} else if retries > 0 {
		c.Notice(protocol.LevelWarning, fmt.Sprintf(
			"The check still fails, and check_retries = %d allows no further try.", n.settings.CheckRetries))
	}
}
