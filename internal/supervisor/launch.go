package supervisor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/sessionhandle"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/state/keyfile"
	"rcd/internal/tools"
)

// runDir is the folder of a session's holder.
func (d *Daemon) runDir(id string) string { return filepath.Join(d.paths.Runs(), id) }

func resume(call *server.Call, s *runner, _ protocol.SessionArgs) (protocol.None, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return protocol.None{}, s.resumeLocked(answering(call, always(func(c *session.Change) { c.Restart = !c.Live() })))
}

// resumeLocked starts the agent if none runs, and then makes a change.
func (s *runner) resumeLocked(then func(*session.Change) error) error {
	if s.Record().Run == nil {
		if s.filesUnreadyLocked() {
			return s.resumeWhenReadyLocked(then)
		}
		if err := s.launchLocked(); err != nil {
			return err
		}
	}
	return s.updateLocked(then)
}

// Wake implements checks.Session.
func (s *runner) Wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.relaunchLocked()
}

// relaunchLocked starts the run that a record is waiting for, if there is one.
func (s *runner) relaunchLocked() {
	if r := s.Record(); r.Run != nil || !r.WantsRun() || s.filesUnreadyLocked() {
		return
	}
	err := s.launchLocked()
	// A daemon that is restarting leaves this to the next one.
	if err != nil && !errors.Is(err, server.ErrClosing) && s.Record().WantsRun() {
		s.failLocked(err)
	}
}

// A launch is all that starting an agent needs.
type launch struct {
	program registry.Program
	env     []string
	start   session.Start
	// login holds the keys that the agent must be handed, if any.
	login map[string]string
	// port is the listening socket of the run's MCP server, or nil.
	port *os.File
}

// launchLocked journals a run and then starts it. A session that cannot run is marked as failed.
func (s *runner) launchLocked() error {
	if err := s.d.conversations().CheckSoleWriter(s.Record()); err != nil {
		return err
	}
	if err := s.d.sessions.takePlace(s); err != nil {
		return err
	}
	l, err := s.prepareLaunchLocked()
	defer func() { _ = l.port.Close() }()
	if err != nil {
		s.failLocked(err)
		return err
	}
	var args []string
	if err := s.changeLocked(func(c *session.Change) { args = c.BeginRun(l.start) }); err != nil {
		s.settleLocked()
		return err
	}

	d, r := s.d, s.Record()
	handle, err := sessionhandle.Start(holder.Spec{
		Dir: d.runDir(s.id), WorkDir: r.Dir, Command: slices.Concat(l.program.Command, args),
		Marker: runMarker + "=" + session.NewID(12), Boot: d.boot, Grace: d.Config.StopGrace.Duration, TTL: d.ttl(),
	}, l.env, l.port)
	if err != nil {
		err = protocol.Errorf(protocol.CodeFailed, "cannot start %s: %v", l.program.Label, err).Fix("run: rcd doctor").
			Offer(protocol.StepDoctor)
		s.failLocked(err)
		if s.Record().Run != nil { // the journal refused that too; a pump ends the run once it takes writes
			s.holdLocked(sessionhandle.Adopt(d.runDir(s.id)))
		}
		return err
	}
	d.Log.Info("agent started",
		zap.String("session", s.id), zap.String("agent", l.program.Name), zap.Int("pid", handle.Status().PID))
	s.holdLocked(handle)
	if l.login == nil {
		return nil
	}
	return s.changeLocked(func(c *session.Change) { c.RenewKeys(l.login, l.start.Keys) })
}

// prepareLaunchLocked does all the looking and preparing, so that the change which records the run does none.
func (s *runner) prepareLaunchLocked() (l launch, err error) {
	d, r := s.d, s.Record()
	l.program, err = d.workspaces.CheckRunnable(d.life.Life, r)
	if err != nil {
		return l, err
	}
	d.readKeys() // a person may just have put in the key that the last run lacked
	ownFiles, err := d.cells.Prepare(r)
	if err == nil {
		err = s.guardLocked()
	}
	if err != nil {
		return l, err
	}
	keys := d.cells.KeysFor(r)
	l.start = session.Start{Keys: keyfile.Fingerprints(keys), TerminalAlive: r.Terminal != nil && r.Terminal.Alive()}
	l.start.Launch = agent.Launch{
		ReportEdits: d.languages.Installed(s), Attachments: d.attachments.Dir(s.id),
		Apart: r.OwnWorktree() != "" && r.Layout().FromMain == "", Secrets: d.paths.Secrets(d.Config.TokenFile),
		HasKeys: len(keys) > 0,
	}
	if args := s.atDesk; args != nil {
		s.atDesk, l.start.AtDesk = nil, true
		l.program.Command, l.env = d.desks().Launch(r, *args, l.start.Launch, r.OwnEnv())
		return l, nil
	}
	l.start.Launch.Sandboxed, err = gate.SandboxOf(r, d.paths, l.start.Launch)
	if err != nil {
		return l, err
	}
	l.start.Launch.Tools, l.port = s.openToolsLocked()
	env := slices.DeleteFunc(d.keys.Environ(keys), func(entry string) bool { return strings.HasPrefix(entry, "PWD=") })
	l.env, err = l.program.Prepare(ownFiles, l.start.Launch.Environ(env, tools.EditedPath))
	if err != nil {
		return l, err
	}
	place := agent.Place{Command: l.program.Command, Env: l.env, Dir: r.Dir}
	guarded := place
	if !r.Confined() { // a sandbox has none of them
		guarded, err = l.program.KeepSecrets(ownFiles, l.start.Launch.Secrets, place)
	}
	if err != nil {
		return l, err
	}
	l.program.Command, l.env = guarded.Command, slices.Concat(guarded.Env, r.OwnEnv(), []string{"PWD=" + r.Dir})
	if finder, ok := r.Driver().(agent.KeyFinder); ok {
		l.login = finder.LoginKeys(d.life.Life, place)
		l.start.Launch.LogIn = l.login != nil
	}
	if archivist, ok := r.Driver().(agent.Archivist); ok && r.Inherited != nil {
		l.start.OriginalLost = !archivist.HasConversation(place, r.Inherited.Conversation)
	}
	if historian, ok := r.Driver().(agent.Historian); ok && r.Unseen != nil {
		l.start.Past, l.start.PastErr = historian.History(place, cmp.Or(r.Conversation, r.Import), *r.Unseen)
	}
	return l, os.MkdirAll(l.start.Launch.Attachments, 0o700)
}

// failLocked records why a run could not start.
func (s *runner) failLocked(cause error) {
	_ = s.changeLocked(func(c *session.Change) { c.FailStart(cause) })
	s.settleLocked()
}

// holdLocked makes handle the session's, gives it the input that it may lack, and starts its pump.
func (s *runner) holdLocked(handle *sessionhandle.Handle) {
	ended := make(chan struct{})
	s.handle, s.ended = handle, ended
	inputs, err := s.d.store.Inputs(s.id)
	if err != nil {
		// Later input would wait for ever behind the missing numbers.
		s.d.Log.Error("read pending input", zap.String("session", s.id), zap.Error(s.d.store.Refusal(err)))
		handle.Stop(nil)
	}
	keysLost := false
	for _, input := range inputs {
		handle.Write(input.N, input.Data)
		keysLost = keysLost || len(input.Data) == 0 // the journal never has the bytes of keys
	}
	if keysLost {
		_ = s.changeLocked(func(c *session.Change) { c.Run.ForgetKeys() })
	}
	handle.SetTTL(s.d.ttl())
	s.d.life.Go(func() { s.pump(handle, ended) })
	if run := s.Record().Run; run != nil && run.ToolsToken != "" {
		s.d.life.Go(func() { s.serveTools(handle, run.ToolsToken) })
	}
	s.settleLocked()
}

// detach lets go of the agent, which goes on.
func (s *runner) detach() {
	s.mu.Lock()
	handle := s.handle
	s.setAlarmLocked()
	s.mu.Unlock()
	if handle != nil {
		handle.Detach()
	}
}
