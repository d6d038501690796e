// Package forks gives a task more than one try: a fork of a session, or several agents at once. It has no state of its
// own. The tries at one task share a family, which their records name.
package forks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/base/counter"
	"rcd/internal/base/plain"
	"rcd/internal/journal"
	"rcd/internal/journal/store"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/attachment"
	"rcd/internal/worktree"
)

const (
	countRecapsCut = "fork_recaps_cut"
	// maxMark bounds the agent's name at the end of a fork's title.
	maxMark = 16
)

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	// View is nil while clients may not see the session.
	View() *protocol.Session
	// Tree returns the session's files, for as long as the user trusts its workspace.
	Tree() (worktree.Tree, error)
	// HoldJob does a job that no turn runs beside, and records nothing of it.
	HoldJob(context.Context, session.Job) error
}

// Sessions finds sessions.
type Sessions interface {
	Resolve(name string) (Session, error)
	Walk(ctx context.Context, filter journal.Filter, visit func(Session)) error
}

// Options is what this package needs of the daemon.
type Options struct {
	Sessions Sessions
	// Create starts a session, and stores the call's receipt with it. Vet returns what Create would begin with.
	Create      func(*server.Call, protocol.NewSessionArgs, session.Origin) (protocol.Created, error)
	Vet         func(protocol.NewSessionArgs) (*session.Record, error)
	Allowed     func() session.Allowance
	Store       *store.Store
	Attachments *attachment.Store
	Counters    *counter.Set
}

// handlers are the ops.
type handlers struct {
	Options
	server *server.Server
}

// Register adds the ops to a server. session.new is among them, since it may name several agents.
func Register(s *server.Server, o Options) {
	o.Counters.Declare(countRecapsCut)
	h := handlers{o, s}
	server.Handle(s, protocol.NewSession, server.Aside, h.start)
	server.HandleSession(s, protocol.Fork, server.Aside, o.Sessions.Resolve, h.fork)
	server.HandleSession(s, protocol.ListTries, server.Aside, o.Sessions.Resolve, h.list)
	server.HandleSession(s, protocol.Keep, server.Aside, o.Sessions.Resolve, h.keep)
}

// fork holds back the original's turns meanwhile, so that the files and the conversation are of one moment.
func (h handlers) fork(call *server.Call, s Session, args protocol.ForkArgs) (created protocol.Created, _ error) {
	job := session.Job{Kind: session.JobFork, Eligible: session.NotInTrash}
	job.Do = func(ctx context.Context) (err error) {
		haltable := *call
		haltable.Ctx = ctx
		created, err = h.copy(&haltable, s, args)
		return err
	}
	err := s.HoldJob(call.Ctx, job)
	return created, err
}

func (h handlers) copy(call *server.Call, s Session, asked protocol.ForkArgs) (none protocol.Created, _ error) {
	original := s.Record()
	args := newSessionArgs(original, asked, h.Allowed())
	draft, err := h.Vet(args)
	if err != nil {
		return none, err
	}
	files, err := filesFor(call.Ctx, s, draft)
	if err != nil {
		return none, err
	}
	said, err := readPast(h.Store, original.ID)
	if err != nil {
		return none, h.Store.Refusal(err)
	}
	created, err := h.Create(call, args, session.Origin{Fork: files, Then: func(c *session.Change) {
		c.Family = familyOf(original)
		c.Edits++ // so that the work which it has taken over is counted
		inherit(c, original, said)
	}})
	if err == nil && said.cut {
		h.Counters.Inc(countRecapsCut)
	}
	return created, err
}

// newSessionArgs describes a fork as a new session. Whatever a fork keeps of its original's settings goes here.
func newSessionArgs(
	original *session.Record, asked protocol.ForkArgs, allowed session.Allowance,
) protocol.NewSessionArgs {
	args := protocol.NewSessionArgs{
		Dir: original.Workspace, Agent: cmp.Or(asked.Agent, original.Agent), Prompt: asked.Prompt,
		Title: asked.Title, Model: asked.Model, PermissionMode: asked.PermissionMode,
		Confined: original.Confined(), Sandboxed: original.Sandboxed,
	}
	sameAgent, mark := strings.EqualFold(args.Agent, original.Agent), " (fork)"
	if !sameAgent {
		mark = " (" + plain.Short(args.Agent, maxMark) + ")"
	}
	if args.Title == "" && !original.Untitled {
		args.Title = plain.Short(original.Title, session.MaxTitle-len(mark)) + mark
	}
	if !sameAgent {
		return args
	}
	args.Model = cmp.Or(args.Model, original.Model)
	if _, err := original.StartMode(original.Permission.ID, allowed); err == nil {
		args.PermissionMode = cmp.Or(args.PermissionMode, original.Permission.ID)
	}
	return args
}

// filesFor returns what gives a fork its original's files, or nil if both work in the user's own.
func filesFor(ctx context.Context, s Session, fork *session.Record) (*worktree.Fork, error) {
	if fork.Mode == protocol.ModeWorktree {
		tree, err := s.Tree()
		if err != nil {
			return nil, err
		}
		return tree.Fork(ctx)
	}
	if s.Record().OwnWorktree() != "" {
		const format = "the session has a worktree, but %s is now in %s mode, where its fork would get none"
		return nil, protocol.Errorf(protocol.CodeConflict, format, fork.Workspace, fork.Mode).
			Fix("run rcd --mode worktree there").Offer(protocol.StepAtMachine)
	}
	return nil, nil
}

// inherit gives a fork what was said in its original.
func inherit(c *session.Change, original *session.Record, said past) {
	if len(said.items) > 0 {
		from := session.Inheritance{Recap: *c.Store(said.recap(original.Dir, c.Dir))}
		if c.Agent == original.Agent && !c.Confined() { // a sandbox has no other session's conversation
			from.Conversation = original.Conversation
		}
		if original.LastTurn != nil {
			from.LastTurn = original.LastTurn.At
		}
		c.Inherit(said.items, from)
	}
	text := "Forked from another session."
	if said.cut {
		text += " Above are its first prompt and its latest part."
	}
	c.Notice(protocol.LevelInfo, text)
	c.Notes = slices.Clone(original.Notes)
	if c.Dir != original.Dir {
		c.TellAgent(fmt.Sprintf("This conversation has been forked, and you now work in %s, a copy of the files. "+
			"Use paths under it. %s belongs to the original: leave it alone.", c.Dir, original.Dir))
	}
}
