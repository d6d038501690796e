package forge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/session"
)

// patience is how long a try waits for the forge: to be reached before the push, and to check the fix after it.
const patience = 2 * time.Hour

// checksStart is how long a new pull request may be without a running check before it is taken to get none.
const checksStart = 3 * time.Minute

// mender is who the transcript names for a prompt that nobody asked for.
var mender = protocol.Actor{Name: "the pull request's checks"}

// A move is what to do next about a pull request's checks.
type move int

const (
	wait move = iota
	// begin gives the failures to the agent, and push sends its fix to the forge.
	begin
	push
	// alarm tells a person of the failures, hold of a fix that is left to them, and cheer of one that worked.
	alarm
	hold
	cheer
	// drop ends a try that a person has taken over.
	drop
)

// A situation is all that the next move depends on.
type situation struct {
	*session.Record
	view *protocol.Session
	// allowed is how many tries a person has given each pull request of the workspace.
	allowed int
	now     time.Time
}

// next returns the move, and for alarm and hold the reason, if there is one to give.
func (s situation) next() (_ move, why string) {
	p := s.Pull
	switch {
	case p.Mend != nil && p.Mend.Pushed.IsZero():
		return s.afterPrompt()
	case p.Mend != nil && s.Turns() != p.Mend.Turns:
		return drop, ""
	case p.Checks.Failed > 0 && p.Checks.Running == 0 && !p.Judged:
		return s.afterFailure()
	case p.Mend == nil:
		return wait, ""
	case p.Head != p.Tried && p.Checks.Passed > 0 && p.Checks.Running+p.Checks.Failed == 0:
		return cheer, ""
	case p.Head != p.Tried && p.Checks.Sent: // a person was quicker
		return drop, ""
	case p.Mend.Opening && p.Checks.Running == 0 && p.Trouble == "" && s.now.Sub(p.Mend.Pushed) > checksStart:
		return cheer, ""
	case s.now.Sub(p.Mend.Pushed) > patience:
		return hold, "is pushed, but its checks have given no result"
	}
	return wait, ""
}

func (s situation) busy() bool { return !s.view.Settled() || s.Job != "" || s.InTurn() }

func (s situation) afterFailure() (_ move, why string) {
	p := s.Pull
	switch {
	case s.allowed == 0:
		return alarm, ""
	case p.Foreign || p.Branch == "":
		return alarm, "it has work by someone with no write access, or is in their fork"
	case p.Tries >= s.allowed:
		return alarm, fmt.Sprintf("it has had %d of %d tries", p.Tries, s.allowed)
	case p.Tried == p.Head:
		return alarm, "it has tried this commit already"
	case s.busy():
		return wait, ""
	case s.view.Desk != nil || s.Terminal != nil:
		return alarm, "the agent is at the desk"
	case len(s.Queue) > 0 || s.Limit != nil || s.Failure != nil || s.LastTurn != nil && !s.turnWentWell():
		return alarm, "the session has unfinished work"
	}
	return begin, ""
}

func (s situation) turnWentWell() bool {
	return s.LastTurn != nil && s.LastTurn.Outcome == protocol.TurnDone
}

func (s situation) afterPrompt() (_ move, why string) {
	own, check := 1, s.view.Check
	if check != nil {
		own += check.Retries
	}
	switch turns := s.Turns() - s.Pull.Mend.Turns; {
	case s.busy(), check != nil && check.Stale && s.Tallied != s.Edits: // only the tally can tell if it is stale
		return wait, ""
	case turns == 0 || !s.turnWentWell():
		return drop, "" // the turn's own ending says why
	case turns > own || len(s.Queue) > 0:
		return hold, "waits for your review, since the session has had other prompts too"
	case s.allowed == 0:
		return hold, "waits for your review, since fixes are no longer pushed unasked"
	case check != nil && check.State == protocol.CheckPassed && check.Changed != "":
		return hold, "waits for your review, since " + check.WhyStale()
	case check != nil && (check.State != protocol.CheckPassed || check.Stale):
		return hold, "waits for your review, since it has not passed the workspace's own check"
	case s.Pull.Trouble != "" && s.now.Sub(s.LastTurn.At) > patience:
		return hold, "was not pushed, since the forge does not answer"
	}
	return push, ""
}

// act makes the move that is due, if any. After an error it is still due.
func (f *Forge) act(ctx context.Context, s Session) error {
	view, r := s.View(), s.Record()
	if view == nil || !r.WatchesPull() || r.Pull.Mend == nil && (r.Pull.Checks.Failed == 0 || r.Pull.Judged) {
		return nil
	}
	at := situation{Record: r, view: view, allowed: f.Workspaces.Tries(r.Workspace), now: time.Now()}
	var err error
	switch next, why := at.next(); next {
	case wait:
	case begin:
		err = f.beginMend(ctx, s, r)
	case push:
		err = f.pushFix(ctx, s, r)
	default:
		err = conclude(s, r, next, why)
	}
	if errors.Is(err, errReplaced) { // the change that got in between calls for another look
		return nil
	}
	return err
}

// asJudged makes a change that applies only while the session is as it was when a move was chosen.
func asJudged(r *session.Record, apply func(*session.Change) error) func(*session.Change) error {
	return onPull(r.Pull.URL, func(c *session.Change) error {
		p, was := c.Pull, r.Pull
		if c.Turns() != r.Turns() || p.State != was.State || p.Head != was.Head || p.Judged != was.Judged {
			return errReplaced
		}
		return apply(c)
	})
}

// conclude makes a move that ends any try, and leaves the rest to a person.
func conclude(s Session, r *session.Record, next move, why string) error {
	return s.Update(asJudged(r, func(c *session.Change) error {
		applyEnding(c, next, why)
		return nil
	}))
}

func applyEnding(c *session.Change, next move, why string) {
	p := c.Pull
	if p.Mend != nil && p.Mend.Pushed.IsZero() && p.Mend.Turns == c.Turns() { // the prompt was cancelled
		p.Checks.Sent = false
	}
	opening := p.Mend != nil && p.Mend.Opening
	p.Mend = nil
	if opening && (next == cheer || next == hold) {
		announceOpening(c)
		return
	}
	switch next {
	case alarm:
		p.Judged = true
		text := fmt.Sprintf("Checks of pull request #%d failed: %s.", p.Number, failureNames(p.Checks))
		if why != "" {
			text += " They were not sent to the agent, since " + why + "."
		}
		tell(c, protocol.LevelWarning, text)
	case hold:
		c.Count(countFixesHeld)
		tell(c, protocol.LevelWarning, fmt.Sprintf("The fix for pull request #%d %s.", p.Number, why))
	case cheer:
		text := fmt.Sprintf("The checks of pull request #%d pass with the agent's fix.", p.Number)
		if p.Checks.Unfinished > 0 {
			const format = "No check of pull request #%d fails with the agent's fix, but not all finished."
			text = fmt.Sprintf(format, p.Number)
		}
		tell(c, protocol.LevelInfo, text)
	default:
	}
}

// announceOpening tells of a pull request that was opened with nobody there, and none of whose checks has failed.
func announceOpening(c *session.Change) {
	level, standing := protocol.LevelInfo, "and its checks pass"
	switch p := c.Pull; {
	case p.Trouble != "" || p.Checks.Running+p.Checks.Unfinished+p.Checks.Failed > 0:
		level, standing = protocol.LevelWarning, "but not all of its checks have given a result"
	case p.Checks.Passed == 0:
		standing = "and no check has started on it"
	}
	tell(c, level, fmt.Sprintf("Pull request #%d is open, %s.", c.Pull.Number, standing))
}

func failureNames(checks protocol.PullChecks) string {
	var names []string
	for _, failure := range checks.Failures {
		names = append(names, failure.Name)
	}
	if more := checks.Failed - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
