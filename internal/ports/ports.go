// Package ports knows which TCP ports each session's processes listen on. It shows them, connects to them, and ends
// the processes behind them.
//
// A port is a session's only while the socket that would answer is held by that session's processes and by no others.
// That is checked for each connection, so no list can go stale.
package ports

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/cell/layer"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/home"
)

// The counters. docs/counters.md lists them.
const (
	countRefused    = "port_connections_refused"
	countUnlisted   = "ports_not_listed"
	countScanFailed = "port_scans_failed"
	countKilled     = "processes_killed"
	countSurvived   = "processes_survived"
)

// maxListed bounds the ports that are listed for one session. The others can still be reached by number.
const maxListed = 32

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
	// Refresh has the session's view made again, with what Shown returns.
	Refresh()
}

// Sessions finds sessions.
type Sessions interface {
	// Resolve finds a listed session by any name that a client may give.
	Resolve(name string) (Session, error)
	// Recent includes every session that has a process.
	Recent() []Session
}

// Options is what Ports works with.
type Options struct {
	Sessions Sessions
	Paths    home.Paths
	Life     *lifetime.Lifetime
	Counters *counter.Set
	// Grace is how long a server has between SIGTERM and SIGKILL.
	Grace time.Duration
	// Markers returns the environment entries that mark the processes of a session's commands and shells.
	Markers func(*session.Record) []string
	// Watched reports whether any client is watching sessions' views.
	Watched func() bool
	// Sandbox returns a session's layer and the first process of its sandbox, if that is running.
	Sandbox func(sessionID string) (layer.Layer, proctree.Process, bool)
}

// Ports holds what is known of the listening sockets.
type Ports struct {
	Options
	census census
	nudged chan struct{}

	// mu is taken under a session's lock, so it is never held across a look at the system.
	mu    sync.Mutex
	shown map[string][]protocol.Listener
	// sandboxes has a census for each sandbox's network, by its first process.
	sandboxes map[proctree.Process]*census
}

// New returns a Ports that scans nothing until Run is called.
func New(o Options) *Ports {
	o.Counters.Declare(countRefused, countUnlisted, countScanFailed)
	p := &Ports{Options: o, nudged: make(chan struct{}, 1), sandboxes: map[proctree.Process]*census{}}
	p.census.owners = p.owners
	return p
}

// Register adds the ops.
func (p *Ports) Register(s *server.Server) {
	server.HandleSession(s, protocol.ListPorts, server.Aside, p.Sessions.Resolve, p.list)
	server.HandleSession(s, protocol.StopPort, server.Aside, p.Sessions.Resolve, p.stop)
}

func (p *Ports) list(call *server.Call, s Session, _ protocol.SessionArgs) (protocol.PortList, error) {
	claims, err := p.networkOf(s.Record().ID).claims(call.Ctx, afresh)
	if err != nil {
		return protocol.PortList{}, p.unreadable(err)
	}
	listening := listenersOf(s.Record().ID, claims)
	return protocol.PortList{Listening: p.bounded(listening)}, nil
}

// listenersOf returns the ports at which a session can be reached, lowest first.
func listenersOf(sessionID string, all []claim) []protocol.Listener {
	listening := []protocol.Listener{}
	for _, c := range all {
		known := slices.ContainsFunc(listening, func(l protocol.Listener) bool { return l.Port == c.Port() })
		if c.session == sessionID && !known && len(routes(sessionID, c.Port(), all)) > 0 {
			listening = append(listening, protocol.Listener{Port: c.Port(), Program: c.program})
		}
	}
	slices.SortFunc(listening, func(a, b protocol.Listener) int { return a.Port - b.Port })
	return listening
}

func (p *Ports) bounded(listening []protocol.Listener) []protocol.Listener {
	if len(listening) <= maxListed {
		return listening
	}
	p.Counters.Add(countUnlisted, uint64(len(listening)-maxListed))
	return listening[:maxListed]
}

func (p *Ports) stop(call *server.Call, s Session, args protocol.PortArgs) (none protocol.None, _ error) {
	id := s.Record().ID
	claims, err := p.claimsOn(call.Ctx, id, args.Port, afresh)
	if err != nil {
		return none, err
	}
	claims = slices.DeleteFunc(claims, func(c claim) bool { return c.session != id })
	if len(claims) == 0 {
		return none, notListening(args.Port)
	}
	var servers []proctree.Process
	for _, c := range claims {
		servers = append(servers, c.processes...)
	}
	if slices.ContainsFunc(servers, p.isShell) {
		return none, protocol.Errorf(protocol.CodeConflict, "port %d is held by a terminal's own shell", args.Port).
			Fix("end it in that terminal, or close the terminal")
	}
	// The receipt is stored first, so that a repeat cannot end a server which has been started since.
	err = s.Update(func(c *session.Change) error {
		c.Audit("stop_port", call.Actor, fmt.Sprintf("%d (%s)", args.Port, claims[0].program))
		c.Answer(call.ID, none)
		return nil
	})
	if err != nil {
		return none, err
	}
	killed, survivors := proctree.End(servers, "", p.Grace, call.Ctx.Done())
	p.Counters.Add(countKilled, uint64(killed))
	p.Counters.Add(countSurvived, uint64(survivors))
	if survivors > 0 {
		return none, protocol.Errorf(protocol.CodeFailed, "%d of its processes could not be killed", survivors).
			Fix("they belong to another user or are stuck in the kernel; find them with ps")
	}
	return none, nil
}

// claimsOn returns the sockets that listen on a port of a session's network now, whoever's they are.
func (p *Ports) claimsOn(ctx context.Context, sessionID string, port int, how rigour) ([]claim, error) {
	if port < 1 || port > 65535 {
		return nil, protocol.Errorf(protocol.CodeInvalid, "%d is not a port", port).Fix("give a number from 1 to 65535")
	}
	claims, err := p.networkOf(sessionID).claims(ctx, how)
	if err != nil {
		return nil, p.unreadable(err)
	}
	return slices.DeleteFunc(claims, func(c claim) bool { return c.Port() != port }), nil
}

func (p *Ports) unreadable(err error) error {
	p.Counters.Inc(countScanFailed)
	return protocol.Errorf(protocol.CodeFailed, "the machine's listening sockets cannot be read: %v", err).
		Fix("rcd needs /proc/net on Linux, and /usr/sbin/lsof on macOS").Offer(protocol.StepAtMachine)
}

func notListening(port int) error {
	return protocol.Errorf(protocol.CodeNotFound, "this session does not listen on port %d", port).
		Fix("start its server first, or choose a port that it listens on")
}
