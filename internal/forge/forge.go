// Package forge makes a pull request part of its session. It opens one, follows it while it is open, gives its failed
// checks and its comments to the agent, and starts sessions from pull requests and issues.
//
// All that it must remember is in the session's record, and each step is one change of that. A prompt and the mark
// that it was sent are stored together, so a crash can repeat neither.
package forge

import (
	"context"
	"sync"

	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/forge/github"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/consent"
	"rcd/internal/worktree"
	"rcd/internal/worktree/child"
)

// The counters. docs/counters.md lists them.
const (
	countPollsFailed  = "forge_polls_failed"
	countLogsMissed   = "forge_logs_missed"
	countFixesHeld    = "forge_fixes_held"
	countOpeningsHeld = "forge_openings_held"
)

// A Session is what the package needs of one.
type Session interface {
	Record() *session.Record
	// View is nil while clients may not see the session.
	View() *protocol.Session
	Update(func(*session.Change) error) error
	// Resume is Update, after starting the agent if none runs.
	Resume(func(*session.Change) error) error
	// Tree returns the session's files, for as long as the user trusts its workspace.
	Tree() (worktree.Tree, error)
	RunJob(context.Context, session.Job) error
}

// Sessions finds them.
type Sessions interface {
	Resolve(name string) (Session, error)
	// Recent includes every session that has an open pull request, or is about to open one.
	Recent() []Session
	// NextChange returns a channel that closes when any session's view changes.
	NextChange() <-chan struct{}
}

// Options is what a Forge works with.
type Options struct {
	Sessions   Sessions
	Workspaces *gate.Workspaces
	// Find returns the workspace in which a session for dir would start.
	Find func(dir string) (consent.Workspace, error)
	// Settings returns the commands that a worktree is set up and torn down with.
	Settings func(worktree.Tree) (worktree.Settings, error)
	Life     *lifetime.Lifetime
	Counters *counter.Set
}

// A Forge follows the pull requests of one daemon.
type Forge struct {
	Options
	github *github.Client

	mu sync.Mutex
	// watched holds the ids of the sessions that have a watcher.
	watched map[string]bool
	// polling holds, for each session whose forge is being asked, a channel that closes once the answer is stored.
	polling map[string]chan struct{}
}

// New adds the ops to a server. Nothing is followed until Run.
func New(s *server.Server, o Options) *Forge {
	f := newForge(o, github.New(child.Spec.Run, o.Counters))
	find := o.Sessions.Resolve
	server.HandleSession(s, protocol.OpenPullRequest, server.Aside, find, f.open)
	server.HandleSession(s, protocol.RefreshPullRequest, server.Aside, find, f.refresh)
	server.HandleSession(s, protocol.MergePullRequest, server.Aside, find, f.merge)
	server.HandleSession(s, protocol.SendFeedback, server.Aside, find, f.sendFeedback)
	server.HandleSession(s, protocol.DraftText, server.Aside, find, f.draft)
	server.Handle(s, protocol.GetLag, server.Aside, f.lag)
	server.Handle(s, protocol.ListIssues, server.Aside, f.listIssues)
	server.Handle(s, protocol.GetMending, server.InOrder, f.getMending)
	server.Handle(s, protocol.SetMending, server.InOrder, f.setMending)
	return f
}

func newForge(o Options, client *github.Client) *Forge {
	o.Counters.Declare(countPollsFailed, countLogsMissed, countFixesHeld, countOpeningsHeld)
	return &Forge{Options: o, github: client, watched: map[string]bool{}, polling: map[string]chan struct{}{}}
}

// pullOf returns a session's pull request, and where that is.
func pullOf(r *session.Record) (*session.Pull, github.Link, error) {
	if r.Pull != nil {
		if link, ok := github.ParseLink(r.Pull.URL); ok {
			return r.Pull, link, nil
		}
	}
	return nil, github.Link{}, protocol.Errorf(protocol.CodeNotFound, "the session has no pull request").
		Fix("open one; if its branch has one already, that finds it")
}

// errReplaced refuses a change that was worked out for an earlier pull request of the session.
var errReplaced = protocol.Errorf(protocol.CodeConflict, "the session's pull request has just changed").Fix("try again")

// onPull makes a change that applies only while the session still has the pull request at address.
func onPull(address string, apply func(*session.Change) error) func(*session.Change) error {
	return func(c *session.Change) error {
		if c.Pull == nil || c.Pull.URL != address {
			return errReplaced
		}
		return apply(c)
	}
}

// tell puts news of the pull request in the transcript, the inbox and a notification.
func tell(c *session.Change, level protocol.Level, text string) {
	c.Pull.News = &protocol.PullNews{At: c.Now, Text: text, Bad: level != protocol.LevelInfo}
	c.Notice(level, text)
}

// workspace returns the one for dir, if it may be used.
func (f *Forge) workspace(ctx context.Context, dir string) (consent.Workspace, error) {
	w, err := f.Find(dir)
	if err == nil {
		_, err = gate.CheckWorkspace(ctx, w)
	}
	return w, err
}
