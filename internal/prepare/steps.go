package prepare

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"rcd/internal/agent"
	"rcd/internal/draft"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/setups"
	"rcd/internal/worktree"
)

// A Session is what this package needs of a provisional one.
type Session interface {
	Record() *session.Record
	// RunEarly starts the setup if one is due. With agent, it starts the agent too, once that is over.
	RunEarly(agent bool) error
	// Undo ends the session's processes, and leaves no trace of it.
	Undo()
}

// Options is what this package needs of the daemon.
type Options struct {
	Drafts draft.Drafter
	Setups *setups.Book
	// Begin gives a draft its name, its ports and its worktree, and shows it to nobody. files may be nil.
	Begin func(ctx context.Context, wanted draft.Draft, files Files) (Session, error)
	// StartEarly is the user's leave to run code early in a session that is not confined.
	StartEarly bool
	Log        *zap.Logger
}

// New must come before any worktree is made. It deletes, in the background, the files that a crash has left.
// The daemon undoes the sessions that one has left, as it does any that is provisional.
func New(o Options) *Preparations {
	ps := newPreparations(steps{o}, o.Drafts.Counters, o.Log)
	for _, spare := range worktree.LeftSpares(o.Drafts.Paths.WorktreeRoots()) {
		ps.working.Go(func() {
			if err := spare.Discard(); err != nil {
				o.Log.Error("delete prepared files that a crash left", zap.Error(err))
			}
			ps.counters.Inc(countAbandoned)
		})
	}
	return ps
}

// steps is the daemon's maker. It decides what may happen before a person has tapped Start.
type steps struct{ Options }

func (s steps) mayRunCode(r *session.Record) bool {
	return r.Mode == protocol.ModeWorktree && (r.Confined() || s.StartEarly)
}

func (s steps) writeFiles(ctx context.Context, args protocol.NewSessionArgs) (_ Files, mayBegin bool, _ error) {
	r, err := s.Drafts.Check(args)
	if err != nil {
		return nil, false, err
	}
	mayBegin = s.mayRunCode(r)
	if r.Mode != protocol.ModeWorktree || r.Confined() { // a confined session's files are written only inside its fence
		return nil, mayBegin, nil
	}
	under, err := gate.NewWorktreeRoot(s.Drafts.Paths, r.Mode)
	if err != nil {
		return nil, false, err
	}
	spare, err := worktree.MakeSpare(ctx, r.Workspace, under, args.Base)
	switch {
	case errors.Is(err, worktree.ErrSparse):
		return nil, mayBegin, nil
	case err != nil:
		return nil, mayBegin, err
	}
	return spare, mayBegin, nil
}

func (s steps) begin(ctx context.Context, args protocol.NewSessionArgs, files Files) (begun, error) {
	wanted, err := s.Drafts.Draft(&server.Call{Ctx: ctx}, args, session.Origin{})
	if err != nil {
		return nil, err
	}
	if !s.mayRunCode(wanted.Record) { // the machine's policy or the workspace's mode has changed since the first step
		return nil, errors.New("nothing may run early")
	}
	wanted.Record.Prepared = true
	wanted.Origin.Then = func(c *session.Change) { // as in any session, they come before the setup
		for _, text := range wanted.Warnings {
			c.Notice(protocol.LevelWarning, text)
		}
	}
	e := &early{steps: s, terms: termsOf(wanted)}
	e.Session, err = s.Begin(ctx, wanted, files)
	if err != nil {
		return nil, err
	}
	if err := e.run(ctx); err != nil {
		e.Undo()
		return nil, err
	}
	return e, nil
}

// run starts what can be undone without a trace.
func (e *early) run(ctx context.Context) (err error) {
	r := e.Record()
	settings, err := e.steps.Setups.Settings(*r.Tree)
	if err != nil {
		return err
	}
	e.sources, err = e.readSources(ctx, settings)
	if err != nil {
		return err
	}
	// Such a setup changes things outside the worktree, and its teardown runs only when a person agrees to that.
	if settings.Setup != "" && settings.Teardown != "" {
		return nil
	}
	_, forgets := r.Driver().(agent.Forgetter)
	e.hasAgent = forgets || r.Confined() // a confined agent's own files go with its layer
	return e.RunEarly(e.hasAgent)
}
