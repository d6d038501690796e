package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"go.uber.org/zap"

	"rcd/internal/pointer"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

func (d *Daemon) newPointer() *pointer.File {
	running := func() []pointer.Session {
		entries := []pointer.Session{}
		for _, s := range d.sessions.recent() {
			if entry := s.Record().PointerEntry(); entry.ID != "" {
				entries = append(entries, entry)
			}
		}
		return entries
	}
	failed := func(err error) {
		d.Counters.Inc(countPointerErrors)
		d.Log.Error("write the pointer", zap.Error(err))
	}
	return &pointer.File{
		Path: d.paths.Pointer(), Machine: d.State.Identity.ID(), Boot: d.boot, Running: running, Failed: failed,
	}
}

// ttl is how long the pointer holds, and how long an agent goes on with no daemon.
func (d *Daemon) ttl() time.Duration { return pointer.TTL(d.link.State().Lease) }

// refreshPointer renews the pointer's date. It leaves an earlier daemon's pointer alone while nothing runs.
func (d *Daemon) refreshPointer() {
	if slices.ContainsFunc(d.sessions.running(), func(s *runner) bool { return !s.Record().Prepared }) {
		d.pointer.Write(d.ttl())
	}
}

// Continue restarts the agents that the pointer listed when the daemon started, or else the one session named.
// It returns what it did, or why it did nothing.
func (d *Daemon) Continue(args protocol.ContinueArgs) (protocol.Lines, error) {
	call := server.Call{Ctx: d.life.Work, Actor: protocol.Actor{Name: "rcd"}, ID: session.NewID(12)}
	return server.Do(d.server, call, protocol.Continue, args)
}

func (d *Daemon) continueSessions(call *server.Call, args protocol.ContinueArgs) (said protocol.Lines, _ error) {
	say := func(format string, args ...any) {
		line := fmt.Sprintf(format, args...)
		said.Lines = append(said.Lines, line)
		d.Log.Info(line)
	}
	resume := func(s *runner) error {
		own := server.Call{Ctx: call.Ctx, Actor: call.Actor, ID: session.NewID(12)}
		_, err := server.Do(d.server, own, protocol.Resume, protocol.SessionArgs{Session: s.id})
		return err
	}
	if args.Session != "" {
		s, err := d.sessions.resolve(args.Session)
		if err == nil {
			err = resume(s)
		}
		if err == nil {
			say("Resumed session %s.", s.id)
		}
		return said, err
	}

	left, err := d.pointer.Take()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.Counters.Inc(countPointersRefused)
		say("Continuing nothing: %v. No session was deleted; resume one with a prompt or --session-id.", err)
	} else if len(left.Sessions) == 0 {
		say("Nothing to continue: the last daemon left no session that still needs restarting.")
	}
	for _, entry := range left.Sessions {
		s, err := d.sessions.resolve(entry.ID)
		if err == nil && s.Record().Run != nil {
			say("Session %s is still running.", s.id)
			continue
		}
		if err == nil {
			err = resume(s)
		}
		switch {
		case err != nil:
			// The reason may have the session's slug, which is made from a prompt and so stays out of the log.
			said.Lines = append(said.Lines, fmt.Sprintf("Cannot continue session %s: %v.", entry.ID, err))
			d.Log.Warn("cannot continue a session; its transcript says why", zap.String("session", entry.ID))
		case left.Boot != d.boot:
			say("Continued session %s after a reboot.", s.id)
		default:
			say("Continued session %s.", s.id)
		}
	}
	return said, nil
}
