package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/service"
	"rcd/internal/state/keyfile"
	"rcd/internal/state/logfile"
	"rcd/internal/supervisor"
	"rcd/internal/term/panel"
)

const (
	// restartedVar tells a daemon that it has executed itself anew, so that it asks nothing twice.
	restartedVar = "RCD_RESTARTED"
	// flagsOutdated is its value when the flags about the reach no longer count.
	flagsOutdated = "outdated"
	// trialLimit is how long the installed program has to show that it runs.
	trialLimit = 10 * time.Second
)

// beDaemon runs the daemon in this process until it ends or executes itself anew.
func (l *launch) beDaemon(ctx context.Context, state *gate.Folder) error {
	counters := &counter.Set{}
	log, file := logfile.Open(l.paths.Log(), counters)
	defer func() { _ = file.Close() }()
	o, err := l.prepare(ctx, state)
	// From here on signals are queued, so that none can cut the start short.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR2)
	if !signal.Ignored(syscall.SIGHUP) { // nohup starts a program with SIGHUP ignored
		signal.Notify(signals, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the daemon must survive a closed output pipe
	var d *supervisor.Daemon
	o.Log, o.Counters = log, counters
	if err == nil {
		d, err = l.start(o)
	}
	if err != nil {
		remedy := gate.Finding("", "", err, "").Remedy
		log.Error("cannot start", zap.String("error", err.Error()), zap.String("remedy", remedy))
		return err
	}

	l.turnOnEditor(ctx)
	how := l.await(ctx, d, signals)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		d.Close(how)
	}()
	for waiting := true; waiting; {
		select {
		case received := <-signals:
			if received == syscall.SIGINT || received == syscall.SIGTERM {
				d.Hurry()
			}
		case <-closed:
			waiting = false
		}
	}
	if how != supervisor.Restart {
		return nil
	}
	path := l.installed(o.Executable)
	restarted := "1"
	if l.outdated || l.reachWasEdited() {
		restarted = flagsOutdated
	}
	err = syscall.Exec(path, slices.Concat([]string{path}, os.Args[1:]), append(l.environ, restartedVar+"="+restarted))
	log.Error("cannot restart", zap.Error(err))
	return protocol.Errorf(protocol.CodeFailed, "cannot execute %s: %v", path, err).
		Fix("start rcd again; the agents are still running")
}

// prepare passes the gates that need no daemon.
func (l *launch) prepare(ctx context.Context, state *gate.Folder) (o supervisor.Options, err error) {
	if l.service {
		if err := l.takeServiceSettings(ctx); err != nil {
			return o, err
		}
	}
	dir, single := l.workspaceDir(), strings.EqualFold(l.mode, string(protocol.ModeSingleSession))
	if l.restarted && single {
		l.yes = true // this mode stores no consent, but it was given before the restart
	} else if l.restarted {
		dir, l.yes = "", false
		agreed, _ := l.loadConsent() // agree reports a damaged record
		l.runFlags = l.afterRestart(agreed)
	}
	if single && !l.restarted && state.HasHolders() {
		return o, protocol.GateErrorf("state",
			"single-session mode needs the state folder to itself, and agents of an earlier daemon still run").
			Fix("take them over with rcd run, or end them with rcd shutdown")
	}
	g, err := l.agree(ctx, &l.runFlags, dir)
	if err != nil {
		return o, err
	}
	if g.single() == nil {
		l.fileAtStart = &g.file
	}
	self, err := service.InstalledPath()
	return supervisor.Options{
		State: state, Config: g.config, Remember: g.remember, Single: g.single(), Executable: self, Service: l.service,
		Kept:       g.kept,
		CanRestart: func(ctx context.Context) error { return l.canRestart(ctx, self, g) },
	}, err
}

// takeServiceSettings applies what rcd install captured.
func (l *launch) takeServiceSettings(ctx context.Context) error {
	vars, err := keyfile.Read(l.paths.ServiceEnv())
	if err != nil {
		return protocol.GateErrorf("state", "%v", err).Fix("run rcd install again")
	}
	if ssh := service.FindSSHAgent(ctx, l.paths, vars); ssh != nil {
		go ssh.Follow(ctx)
	}
	for name, value := range vars {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	agreed, err := l.loadConsent()
	l.transport, l.approvalTimeout = agreed.Service.Transport, agreed.Service.ApprovalTimeout
	l.keepAwake = agreed.Service.KeepAwake
	return err
}

func (l *launch) start(o supervisor.Options) (*supervisor.Daemon, error) {
	logfile.CatchCrashes(l.paths.Log())
	d, err := supervisor.Start(o)
	if err != nil {
		return nil, err
	}
	if args, asked := l.continuation(); asked {
		said, err := d.Continue(args)
		say(said.Lines...)
		if err != nil {
			d.Close(supervisor.Restart) // which leaves adopted agents as they were
			return nil, err
		}
	}
	d.Serve()
	return d, nil
}

// await shows the panel until something ends the daemon, and returns how it should end.
func (l *launch) await(ctx context.Context, d *supervisor.Daemon, signals <-chan os.Signal) supervisor.Ending {
	ctx, closePanel := context.WithCancel(ctx)
	left, done := make(chan struct{}), make(chan struct{})
	defer func() {
		closePanel()
		<-done
	}()
	go func() {
		defer close(done)
		if l.service || l.background {
			return
		}
		err := panel.Run(ctx, l.panelOptions(true))
		if err != nil && ctx.Err() == nil {
			d.Log.Error("the panel has closed", zap.Error(err))
			sayBriefly(fmt.Sprintf("The panel has closed (%v). rcd goes on; Ctrl-C stops it.", err))
		} else {
			close(left)
		}
	}()
	for {
		select {
		case how := <-d.Endings():
			return how
		case <-left:
			sayBriefly("Stopping the agents. Press Ctrl-C to kill them at once.")
			return supervisor.Shutdown
		case received := <-signals:
			if received == syscall.SIGINT {
				return supervisor.Shutdown
			} else if received != syscall.SIGUSR2 {
				return supervisor.Terminate
			}
			err := d.CanRestart(ctx)
			if err == nil {
				return supervisor.Restart
			}
			d.Log.Error("not restarting", zap.Error(err))
		}
	}
}

// installed is the program to restart into. Installing the service again may have moved it.
func (l *launch) installed(self string) string {
	if !l.service {
		return self
	}
	vars, _ := keyfile.Read(l.paths.ServiceEnv()) // the restart would report a damaged one
	return cmp.Or(vars["RCD_EXECUTABLE"], self)
}

// reachWasEdited reports whether config.toml now says something else about the reach than it did at the start. That is
// the user's later choice, so a restart prefers it to the flags.
func (l *launch) reachWasEdited() bool {
	then := l.fileAtStart
	now, err := gate.LoadConfig(l.paths)
	return then != nil && err == nil && (now.Reach != then.Reach || !slices.Equal(now.Off, then.Off))
}

// canRestart fails if the daemon would not come back, since nobody may be there to start it.
func (l *launch) canRestart(ctx context.Context, self string, running agreement) error {
	agreed, err := l.loadConsent()
	if err != nil {
		return err
	}
	flags := l.runFlags
	flags.outdated = flags.outdated || l.reachWasEdited()
	if running.single() == nil {
		flags = flags.afterRestart(agreed)
	}
	next, err := l.settings(&flags, agreed)
	if err != nil {
		return err
	}
	if next.Relay != "" && next.Enabled && next.Relay != running.config.Relay &&
		!slices.Contains(agreed.Relays, next.Relay) {
		return protocol.GateErrorf(gate.Consent, "nobody has agreed to the relay %s", next.Relay).
			Fix("run rcd install again; or rcd shutdown, then rcd run")
	}
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	path := l.installed(self)
	if err := exec.CommandContext(ctx, path, "version").Run(); err != nil {
		return protocol.Errorf(protocol.CodeFailed, "%s does not run (%v), so the daemon stays as it is", path, err).
			Fix("install rcd there again")
	}
	return nil
}
