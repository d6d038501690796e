package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/reconnect"
	"rcd/internal/term/transcript"
)

// The exit codes of whatever waits for a session. Scripts rely on them.
const (
	exitFailed      = 3
	exitStopped     = 4
	exitCheckFailed = 5
	exitExpired     = 6
	exitUnchecked   = 7
	exitTimeout     = 124 // as timeout(1)
)

const exitCodesHelp = `  0  the turn went well, and so did its check if there is one
  3  the turn or the session failed
  4  the work was interrupted or stopped
  5  the check failed
  6  a request expired, since nobody answered it
  7  the check has no result: it was stopped, could not run or waits for consent,
     or the files have changed since`

func waitFlag(cmd *cobra.Command) *bool {
	cmd.Long += "\n\nWith --wait it prints the agent's final answer, and the exit code says how the work ended:\n" +
		exitCodesHelp
	return cmd.Flags().Bool("wait", false, "wait for the turn and its check, and print the final answer")
}

// awaitSession follows a session, across restarts of the daemon, until done holds for it.
func (a *app) awaitSession(
	ctx context.Context, name string, done func(protocol.Session) bool,
) (none protocol.Session, _ error) {
	c, err := a.dial(ctx)
	if err != nil {
		return none, err
	}
	told := false
	for session, err := range reconnect.Session(ctx, c, a.dialQuietly, name) {
		if errors.Is(err, client.ErrNoDaemon) { // a shutdown may end the connection before the session's last change
			refusal := protocol.Errorf(protocol.CodeUnavailable, "the daemon has stopped, and did not come back")
			return none, exitError{exitStopped, refusal.Fix("start it with rcd run, then see: rcd log %s", name)}
		}
		if err != nil {
			return session, err
		}
		if done(session) {
			a.bringCommitsOut(ctx, session)
			return session, nil
		}
		if len(session.Approvals) > 0 && !told && console.IsTerminal(os.Stderr) {
			told = true
			say("The session is waiting for an answer. Give it on the phone, or with: " +
				a.commandLine("attach", session.ID))
		}
	}
	return none, ctx.Err()
}

// bringCommitsOut has a confined session's branch catch up now, since a script may go on with plain git.
// Any look at the session's files does that.
func (a *app) bringCommitsOut(ctx context.Context, s protocol.Session) {
	if s.Confined == nil || !s.Settled() {
		return
	}
	if _, err := call(ctx, a, protocol.GetReview, protocol.ReviewArgs{Session: s.ID}); err != nil {
		say("warning: the session's branch may lack its last commits: " + protocol.WithRemedy(err))
	}
}

// checked reports whether a session has settled, and it is known whether its check's result holds for its files.
func checked(s protocol.Session) bool { return s.Settled() && (s.Check == nil || !s.Check.Comparing) }

// settled also waits out a usage limit, if the session is to go on after it.
func settled(s protocol.Session) bool {
	return checked(s) && (s.Limit == nil || !s.Limit.Awaited || len(s.Queue) == 0)
}

// awaitReply prints the final answer to a prompt, or with none to the session's first, and fails as that work did.
func (a *app) awaitReply(ctx context.Context, name, prompt string) error {
	session, err := a.awaitSession(ctx, name, settled)
	if err != nil {
		return err
	}
	reply, err := a.replyTo(ctx, session.ID, prompt)
	if err != nil { // after a shutdown nobody is left to ask, but the session has said how the work ended
		return cmp.Or(howItEnded(session), err)
	}
	if answer := strings.TrimRight(plain.Text(reply.Answer), "\n"); answer != "" {
		if _, err := fmt.Println(answer); err != nil {
			return err
		}
	}
	// The session's own state is that of its last turn, which may be another prompt's.
	switch end := reply.End; {
	case reply.Followed && end != nil:
		session.Failure, session.LastTurn = nil, &protocol.LastTurn{Outcome: end.Turn.Outcome, Text: end.Text}
	case session.Failure != nil:
	case !reply.Sent && prompt != "":
		refusal := protocol.Errorf(protocol.CodeFailed, "the prompt did not run, since it was paused or cancelled")
		return exitError{exitStopped, refusal.Fix("see the queue with: rcd queue %s", session.ID)}
	case reply.Sent && end == nil: // such as a change of the model, which is no turn
		return nil
	}
	return howItEnded(session)
}

func (a *app) replyTo(ctx context.Context, session, prompt string) (none transcript.Reply, _ error) {
	c, err := a.dialQuietly(ctx)
	if err != nil {
		return none, err
	}
	defer c.Close()
	return transcript.ReplyTo(ctx, c, session, prompt)
}

// howItEnded returns the error, with its exit code, for a settled session whose work did not go well.
func howItEnded(s protocol.Session) error {
	fail := func(code int, remedy, format string, args ...any) error {
		return exitError{code, protocol.Errorf(protocol.CodeFailed, format, args...).Fix("%s %s", remedy, s.ID)}
	}
	const readMore, takeUp = "read more with: rcd log", "take it up with: rcd retry"
	switch turn := s.LastTurn; {
	case s.Failure != nil:
		return fail(exitFailed, readMore, "session %s has failed: %s", s.ID, s.Failure.Message)
	case turn == nil && len(s.Queue) > 0:
		return fail(exitStopped, "see the queue with: rcd queue", "session %s stopped before its first turn", s.ID)
	case turn == nil, turn.Outcome == protocol.TurnDone:
		return howItWasChecked(s)
	case turn.Outcome == protocol.TurnParked:
		return fail(exitExpired, takeUp, "a request of session %s expired unanswered: %s", s.ID, turn.Text)
	case turn.Outcome == protocol.TurnInterrupted:
		return fail(exitStopped, readMore, "the turn of session %s was interrupted", s.ID)
	case turn.Outcome == protocol.TurnCut && turn.Text == protocol.StoppedTurn:
		return fail(exitStopped, takeUp, "session %s was stopped in the middle of its turn", s.ID)
	default:
		return fail(exitFailed, readMore, "the turn of session %s failed: %s", s.ID, turn.Text)
	}
}

func howItWasChecked(s protocol.Session) error {
	check := s.Check
	switch {
	case check == nil:
		return nil
	case check.State == protocol.CheckPassed && check.Stale:
		const format = "the check of session %s passed, but is stale: %s"
		refusal := protocol.Errorf(protocol.CodeFailed, format, s.ID, check.WhyStale())
		return exitError{exitUnchecked, refusal.Fix("run it again with: rcd check %s", s.ID)}
	case check.State == protocol.CheckPassed:
		return nil
	case check.State == protocol.CheckFailed:
		said := strings.TrimSpace(check.Text + "\n" + check.Ending)
		refusal := protocol.Errorf(protocol.CodeFailed, "the check of session %s failed: %s", s.ID, said)
		return exitError{exitCheckFailed, refusal.Fix("hand it to the agent with: rcd check --fix %s", s.ID)}
	case check.State == protocol.CheckAsking:
		refusal := protocol.Errorf(protocol.CodeForbidden, "nobody has agreed to the check, so it did not run: %s",
			check.Command)
		return exitError{exitUnchecked, refusal.Fix("agree with rcd check --yes %s, or refuse with --never", s.ID)}
	default:
		refusal := protocol.Errorf(protocol.CodeFailed, "the check of session %s has no result. %s", s.ID, check.Text)
		return exitError{exitUnchecked, refusal.Fix("run it again with: rcd check %s", s.ID)}
	}
}
