package schedule

import (
	"cmp"
	"context"
	"errors"

	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// A Session is what a schedule needs of one.
type Session interface {
	Record() *session.Record
	// View is nil while clients may not see the session.
	View() *protocol.Session
	Update(func(*session.Change) error) error
	Tree() (worktree.Tree, error)
}

// Sessions finds sessions.
type Sessions interface {
	Recent() []Session
	// Walk visits the sessions that a filter picks, and makes none of them recent.
	Walk(ctx context.Context, filter journal.Filter, visit func(Session)) error
	// NextChange closes at the next change to any session.
	NextChange() <-chan struct{}
}

// sessions is all that a Book does to the sessions of its runs, which it names by their ids.
type sessions interface {
	// start makes a schedule's next session, once for each call.
	start(ctx context.Context, call string, e entry) (protocol.Created, error)
	// judgeAll gives each run its outcome as it settles, until ctx ends, and calls judged after each.
	judgeAll(ctx context.Context, judged func())
	outcome(id string) protocol.RunOutcome
	atWork(id string) bool
	// rest stops the agent of a run that nobody has used, so that a schedule's idle agents do not pile up.
	rest(ctx context.Context, id string)
	// discard deletes a run that nobody has used. One that holds anything goes no further than the trash.
	discard(ctx context.Context, id string) (removed bool, _ error)
}

// daemonSessions is the real sessions.
type daemonSessions struct {
	Options
	server *server.Server
}

// find returns nil for a session that has been purged.
func (d daemonSessions) find(id string) (found Session, _ error) {
	err := d.Sessions.Walk(context.Background(), journal.Named(id), func(s Session) {
		if s.Record().ID == id {
			found = s
		}
	})
	return found, err
}

// view returns nil unless clients see the session.
func (d daemonSessions) view(id string) *protocol.Session {
	s, _ := d.find(id) // a journal that cannot be read shows no session
	if s == nil {
		return nil
	}
	return s.View()
}

func callOf(ctx context.Context, id string) server.Call {
	return server.Call{Ctx: ctx, ID: id, Actor: protocol.ScheduleActor}
}

func (d daemonSessions) start(ctx context.Context, call string, e entry) (protocol.Created, error) {
	mark := func(c *session.Change) {
		c.Scheduled = &session.Scheduled{Schedule: e.ID, Outcome: protocol.RunWorking}
		c.Tree.BaseBranch = cmp.Or(e.Into, c.Tree.BaseBranch)
	}
	return server.Once(d.server, callOf(ctx, call), func(call *server.Call) (protocol.Created, error) {
		if err := d.Attachments.Reissue(filesOf(e.ID), e.New.Attachments); err != nil {
			return protocol.Created{}, err
		}
		created, err := d.Create(call, e.New, session.Origin{Then: mark})
		if err != nil && ctx.Err() != nil {
			err = server.ErrClosing // which has no receipt, so that the next daemon tries again
		}
		return created, err
	})
}

func (d daemonSessions) outcome(id string) protocol.RunOutcome {
	s, err := d.find(id)
	switch {
	case err != nil:
		return protocol.RunWorking
	case s == nil || s.Record().Scheduled == nil:
		return protocol.RunStopped
	}
	r := s.Record()
	if r.Scheduled.Outcome == protocol.RunWorking && r.Trash != nil {
		return protocol.RunStopped
	}
	return r.Scheduled.Outcome
}

func (d daemonSessions) atWork(id string) bool {
	view := d.view(id)
	return view != nil && (!view.Settled() || view.Limit != nil && view.Limit.Awaited)
}

// unused returns the record of a run that has been judged and left alone since, or else nil.
func (d daemonSessions) unused(id string) *session.Record {
	s, _ := d.find(id) // in doubt, it stays as it is
	if s == nil {
		return nil
	}
	r, view := s.Record(), s.View()
	judged := r.Scheduled != nil && r.Scheduled.Outcome != protocol.RunWorking
	if view == nil || !judged || r.Scheduled.Edits != r.Edits || !r.Resting() || len(view.Shells) > 0 {
		return nil
	}
	if view.Desk != nil || !view.Settled() {
		return nil
	}
	return r
}

func (d daemonSessions) rest(ctx context.Context, id string) {
	if r := d.unused(id); r != nil && r.Run != nil {
		// If this fails, idle_timeout ends the agent.
		_, _ = server.Do(d.server, callOf(ctx, "schedule/rest/"+id), protocol.Stop, protocol.SessionArgs{Session: id})
	}
}

func (d daemonSessions) discard(ctx context.Context, id string) (removed bool, _ error) {
	before := d.unused(id)
	if before == nil {
		return false, nil
	}
	call := callOf(ctx, "schedule/remove/"+id)
	if _, err := server.Do(d.server, call, protocol.Remove, protocol.RemoveArgs{Session: id}); err != nil {
		return false, err
	}
	// The removal counts as one edit. Anything more is from a person who got in just before it.
	s, err := d.find(id)
	if s == nil || s.Record().Edits != before.Edits+1 || len(s.Record().Queue) > 0 {
		return true, err
	}
	args := protocol.PurgeArgs{Session: id}
	result, err := server.Do(d.server, callOf(ctx, "schedule/purge/"+id), protocol.Purge, args)
	if err != nil || result.Teardown == nil {
		return true, err
	}
	// The only question is about the teardown, which the trash's own expiry would run unasked too.
	args.Confirm = result.Teardown.Token
	_, err = server.Do(d.server, callOf(ctx, "schedule/teardown/"+id), protocol.Purge, args)
	return true, err
}

func (d daemonSessions) judgeAll(ctx context.Context, judged func()) {
	for ctx.Err() == nil {
		changed := d.Sessions.NextChange()
		for _, s := range d.Sessions.Recent() {
			if judge(ctx, s) {
				judged()
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

var errMovedOn = errors.New("the session has changed meanwhile")

// judge records the outcome of a run that has just settled. After a failure the next change tries again.
func judge(ctx context.Context, s Session) (judged bool) {
	r, view := s.Record(), s.View()
	if r.Scheduled == nil || r.Scheduled.Outcome != protocol.RunWorking || view == nil {
		return false
	}
	if !view.Settled() || view.Edits != r.Edits {
		return false
	}
	outcome, _ := ending(view)
	if outcome == protocol.RunChanged && unchanged(ctx, s) {
		outcome = protocol.RunUnchanged
	}
	err := s.Update(func(c *session.Change) error {
		if c.Edits != r.Edits || ctx.Err() != nil {
			return errMovedOn
		}
		c.Scheduled.Outcome, c.Scheduled.Edits = outcome, c.Edits
		return nil
	})
	return err == nil
}

// unchanged looks at the files themselves. The session's count of changes leaves out work that has landed already.
func unchanged(ctx context.Context, s Session) bool {
	tree, err := s.Tree()
	if err != nil {
		return false
	}
	ctx, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	return tree.Unchanged(ctx) && !tree.HasLooseWork(ctx)
}

// ending says how a settled session's work has ended, and gives its last words. Work that went well is RunChanged.
func ending(s *protocol.Session) (_ protocol.RunOutcome, text string) {
	switch turn := s.LastTurn; {
	case s.Setup == protocol.SetupFailed:
		return protocol.RunFailed, "The setup failed."
	case s.Failure != nil:
		return protocol.RunFailed, s.Failure.Message
	case turn == nil:
		return protocol.RunStopped, ""
	case turn.Outcome == protocol.TurnInterrupted:
		return protocol.RunStopped, turn.Text
	case turn.Outcome == protocol.TurnParked:
		return protocol.RunFailed, "Nobody answered: " + turn.Text
	case turn.Outcome != protocol.TurnDone:
		return protocol.RunFailed, turn.Text
	case s.Check != nil && s.Check.State == protocol.CheckFailed:
		return protocol.RunFailed, "The check failed. " + turn.Text
	default:
		return protocol.RunChanged, turn.Text
	}
}
