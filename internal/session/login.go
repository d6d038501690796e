package session

import (
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// loginAdvised returns the parts of a failure for want of a login, if rcd can run the agent's login, or else nil.
func (r *Record) loginAdvised(text string) *protocol.Error {
	i := strings.LastIndex(text, agent.ToLogIn)
	if i < 0 || !r.Can(protocol.CanLogIn) {
		return nil
	}
	return protocol.Errorf(protocol.CodeFailed, "%s", text[:i]).
		Fix("log in with: rcd shell %s --login", r.Slug).Offer(protocol.StepLogin)
}

func needsLogin(failure *protocol.Error) bool {
	return failure != nil && failure.Advice != nil && failure.Advice.Step == protocol.StepLogin
}

func (r *Record) turnAwaitsLogin(loggedIn time.Time) bool {
	last := r.LastTurn
	return last != nil && last.Retry && needsLogin(last.Error) && last.At.Before(loggedIn)
}

// AwaitsLogin reports whether the last turn, or the agent's start, failed for want of a login before that time. What
// has been tried since fails later, if it does, so one login leads to one try.
func (r *Record) AwaitsLogin(loggedIn time.Time) bool {
	return r.turnAwaitsLogin(loggedIn) || r.Failure != nil && needsLogin(r.Failure.Error) && r.Since.Before(loggedIn)
}

// GoOnAfterLogin takes up the work that AwaitsLogin has found.
func (c *Change) GoOnAfterLogin(by protocol.Actor, loggedIn time.Time) error {
	if c.turnAwaitsLogin(loggedIn) {
		return c.Retry(by)
	}
	c.releaseQueue()
	return nil
}

// NoteLogin is for a login that was made in another session. It stops asking for one, and leaves the retry to a person,
// who may no longer want the work.
func (c *Change) NoteLogin(loggedIn time.Time) {
	const text = "The agent was logged out, and has been logged in since."
	if c.turnAwaitsLogin(loggedIn) {
		last := *c.LastTurn
		last.Text, last.Error = text, nil
		c.LastTurn = &last
	}
	if c.Failure != nil && needsLogin(c.Failure.Error) {
		c.Failure = &protocol.Failure{Message: text}
	}
}
