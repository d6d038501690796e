package supervisor

import (
	"context"
	"slices"
	"time"

	"rcd/internal/checks"
	"rcd/internal/checks/lookout"
	"rcd/internal/execs"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/shells"
	"rcd/internal/worktree"
)

func (d *Daemon) startExecs() {
	paired := func(id string) bool {
		return slices.ContainsFunc(d.link.State().Devices, func(one protocol.Device) bool { return one.ID == id })
	}
	d.shells = shells.New(shells.Options{
		Find: directory[shells.Session]{d.sessions}.Resolve, Agents: d.agents, Paths: d.paths, Life: d.life,
		Log: d.Log, Counters: d.Counters, Grace: d.Config.StopGrace.Duration, TTL: d.ttl, Paired: paired,
		Recent: directory[shells.Session]{d.sessions}.Recent,
	})
	d.execs = execs.New(execs.Options{
		Find: directory[execs.Session]{d.sessions}.Resolve, Journal: d.store, Paths: d.paths, Life: d.life,
		Counters: d.Counters, Grace: d.Config.StopGrace.Duration,
		Masker: func() session.Masker { return d.keys.Masker() }, Paired: paired,
	})
	d.lookout = lookout.New(directory[lookout.Session]{d.sessions}, d.life, d.Counters)
	d.checks = checks.New(checks.Options{
		Sessions: directory[checks.Session]{d.sessions}, Execs: d.execs, Workspaces: d.workspaces, Life: d.life,
		Counters: d.Counters, Environ: d.keys.WithoutKeys, Setups: d.setups, Terminal: d.Config.Terminal,
	})
}

// MergeChecked implements review.Session.
func (s *runner) MergeChecked(ctx context.Context, t *worktree.Tree, args protocol.MergeArgs) (protocol.Change, error) {
	return s.d.checks.Merge(ctx, s, t, args)
}

// AdmitExec implements execs.Session.
func (s *runner) AdmitExec(ctx context.Context) (env []string, _ error) {
	d, r := s.d, s.Record()
	if err := d.workspaces.CheckTerminal(ctx, r, d.Config.Terminal); err != nil {
		return nil, err
	}
	d.readKeys()
	return slices.Concat(d.keys.WithKeys(), r.OwnEnv(), []string{"PWD=" + r.Dir}), nil
}

// GoOnAfterLogin implements shells.Session.
func (s *runner) GoOnAfterLogin(by protocol.Actor, loggedIn time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.Record().AwaitsLogin(loggedIn) {
		return nil
	}
	if s.Record().BetweenTurns() {
		s.orderStopLocked(session.StopLogin, "")
	}
	return s.resumeLocked(func(c *session.Change) error { return c.GoOnAfterLogin(by, loggedIn) })
}

// NoteLogin implements shells.Session.
func (s *runner) NoteLogin(loggedIn time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.Record().AwaitsLogin(loggedIn) {
		return nil
	}
	if s.Record().BetweenTurns() {
		s.orderStopLocked(session.StopLogin, "")
	}
	return s.changeLocked(func(c *session.Change) { c.NoteLogin(loggedIn) })
}
