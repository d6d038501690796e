// Package shells keeps the terminals that people open in a session's folder: the user's shell, or the login program of
// the session's agent.
//
// Each runs under a holder, which has its screen and outlives the daemon. This package says who may use one and with
// what rights, and passes frames between clients and holders. It stores and logs none of their bytes.
package shells

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rcd/internal/agent/registry"
	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/sessionhandle/termholder"
	"rcd/internal/state/home"
)

// The counters. docs/counters.md lists them.
const (
	countOverLimit      = "shells_over_limit"
	countLost           = "shells_lost"
	countSkips          = "shell_skips"
	countAnswersDropped = "shell_answers_dropped"
	countKilled         = "processes_killed"
	countSurvived       = "processes_survived"
)

const (
	// maxInSession and maxInAll bound the terminals that run at once.
	maxInSession = 8
	maxInAll     = 32
	// maxEnded is how many terminals that have ended are remembered, for a client that was away at the time.
	maxEnded = 16
)

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
	// AdmitExec passes the gates for a command, and returns the environment that the session's agent would get.
	AdmitExec(context.Context) (env []string, _ error)
	// Refresh shows clients the session's terminals anew.
	Refresh()
	// GoOnAfterLogin takes up the work that failed for want of a login before that time, if there is any.
	GoOnAfterLogin(by protocol.Actor, loggedIn time.Time) error
	// NoteLogin readies such work for a retry, and does not take it up.
	NoteLogin(loggedIn time.Time) error
}

// Options is what Shells works with.
type Options struct {
	// Find returns the listed session that a client has named.
	Find     func(name string) (Session, error)
	Recent   func() []Session
	Agents   registry.Registry
	Paths    home.Paths
	Life     *lifetime.Lifetime
	Log      *zap.Logger
	Counters *counter.Set
	// Grace is how long a process has between SIGTERM and SIGKILL.
	Grace time.Duration
	// TTL returns how long a terminal goes on with no daemon.
	TTL func() time.Duration
	// Paired reports whether a device is still paired.
	Paired func(device string) bool
}

// Shells holds the terminals.
type Shells struct {
	Options

	// mu is never held while a session changes or a holder is waited for.
	mu      sync.Mutex
	running []*shell // oldest first
	ended   []*shell
}

// New returns a Shells with nothing running.
func New(o Options) *Shells {
	o.Counters.Declare(countOverLimit, countLost, countSkips, countAnswersDropped)
	return &Shells{Options: o}
}

// Register adds the ops.
func (all *Shells) Register(s *server.Server) {
	server.HandleSession(s, protocol.OpenShell, server.Aside, all.Find, all.open)
	server.HandleSession(s, protocol.CloseShell, server.Aside, all.Find, all.close)
	server.HandleStream(s, protocol.AttachShell, all.attach)
}

// Of returns a session's terminals as clients see them.
func (all *Shells) Of(sessionID string) (shown []protocol.Shell) {
	for _, sh := range all.where(func(sh *shell) bool { return sh.Session == sessionID && sh.runs() }) {
		shown = append(shown, sh.Shell)
	}
	return shown
}

// Markers returns the marker of each of a session's shells. A login is the agent's own program, and is left out.
func (all *Shells) Markers(sessionID string) (markers []string) {
	for _, sh := range all.Of(sessionID) {
		if !sh.Login {
			markers = append(markers, Variable+"="+sh.ID)
		}
	}
	return markers
}

// EndSession begins to end a session's terminals. await returns once they have no process left.
func (all *Shells) EndSession(id string) (await func()) {
	return all.endWhere("Closed with the session", func(sh *shell) bool { return sh.Session == id })
}

// EndDevice is EndSession for the terminals that a device has opened or typed in.
func (all *Shells) EndDevice(id string) (await func()) {
	return all.endWhere(revokedText, func(sh *shell) bool { return slices.Contains(sh.devices(), id) })
}

// EndAll is EndSession for all terminals. The Lifetime must be closing, so that no other can start.
func (all *Shells) EndAll() (await func()) {
	return all.endWhere("Closed, since rcd shut down", func(*shell) bool { return true })
}

// Hurry kills the terminals that are being ended, with no more grace.
func (all *Shells) Hurry() {
	for _, sh := range all.where(func(sh *shell) bool { return sh.runs() && sh.ctx.Err() != nil }) {
		sh.terminal.Order(func(o *termholder.Order) { o.Kill = true })
	}
}

// SetTTL sets how long the terminals go on with no daemon.
func (all *Shells) SetTTL(ttl time.Duration) {
	for _, sh := range all.where((*shell).runs) {
		sh.terminal.Order(func(o *termholder.Order) { o.TTL = ttl })
	}
}

// CheckNoneIn fails while a terminal is open in a session of the workspace.
func (all *Shells) CheckNoneIn(workspace string) error {
	found := all.where(func(sh *shell) bool { return sh.session != nil && sh.session.Record().Workspace == workspace })
	if len(found) == 0 {
		return nil
	}
	id := found[0].Session
	return protocol.Errorf(protocol.CodeConflict, "a terminal is open in %s", workspace).
		Fix("stop its session first: rcd stop %s", id).OfferOn(id, protocol.StepStop)
}

func (all *Shells) close(call *server.Call, s Session, args protocol.ShellArgs) (none protocol.None, _ error) {
	id := s.Record().ID
	await := all.endWhere("Closed by "+call.Actor.Name, func(sh *shell) bool {
		return sh.Session == id && sh.ID == args.Shell
	})
	await()
	return none, nil
}

func (all *Shells) endWhere(why string, matches func(*shell) bool) (await func()) {
	found := all.where(matches)
	for _, sh := range found {
		sh.end(why)
	}
	all.mu.Lock()
	all.ended = slices.DeleteFunc(all.ended, matches)
	all.mu.Unlock()
	return func() {
		for _, sh := range found {
			<-sh.gone
		}
	}
}

func (all *Shells) where(matches func(*shell) bool) []*shell {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.whereLocked(matches)
}

func (all *Shells) whereLocked(matches func(*shell) bool) []*shell {
	return slices.DeleteFunc(slices.Clone(all.running), func(sh *shell) bool { return !matches(sh) })
}
