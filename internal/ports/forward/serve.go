// Package forward carries TCP connections from a port on a client's computer to a port of a session's, each on a stream
// of its own. Server is the daemon's end, and Local the client's.
package forward

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"

	"rcd/internal/gate"
	"rcd/internal/ports"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// countOverLimit counts tries of a forwarded connection that found no place.
const countOverLimit = "forwards_over_limit"

const (
	// maxOfClient and maxInAll bound the connections at once. Each is half of the channels that a relay gives to one
	// address, and that the daemon takes in all, so that forwards never lock out the app.
	maxOfClient = 32
	maxInAll    = 64
	// maxRemembered bounds the forwards known to be in the audit log. One that is forgotten is entered again.
	maxRemembered = 256
	maxID         = 64
)

// A Server is the daemon's end of every forward.
type Server struct {
	ports *ports.Ports
	// terminal is the setting of that name.
	terminal bool

	// auditing is held across a commit, so that connections which arrive together make one entry.
	auditing sync.Mutex
	audited  []identity // oldest first

	mu sync.Mutex
	// open holds the device of each connection, which is empty for a terminal.
	open []string
}

// An identity tells one forward from another.
type identity struct {
	device string
	protocol.ForwardArgs
}

// Register adds the ops. terminal is the setting of that name.
func Register(s *server.Server, p *ports.Ports, terminal bool) {
	p.Counters.Declare(countOverLimit)
	f := &Server{ports: p, terminal: terminal}
	server.Handle(s, protocol.CheckForward, server.Aside, f.check)
	server.HandleStream(s, protocol.StreamPort, f.connect)
}

func (f *Server) check(call *server.Call, args protocol.ForwardArgs) (none protocol.None, _ error) {
	s, err := f.admit(args)
	if err != nil {
		return none, err
	}
	if err := f.ports.Check(call.Ctx, s.Record().ID, args.Port); err != nil {
		return none, err
	}
	return none, f.audit(call.Actor, s, args)
}

func (f *Server) connect(call *server.Call, args protocol.ForwardArgs) (func(server.Stream), error) {
	s, err := f.admit(args)
	if err != nil {
		return nil, err
	}
	leave, err := f.takePlace(call.Actor.Device)
	if err != nil {
		return nil, err
	}
	conn, err := f.ports.Dial(call.Ctx, s.Record().ID, args.Port)
	if err != nil {
		leave()
		return nil, err
	}
	if err := f.audit(call.Actor, s, args); err != nil {
		leave()
		_ = conn.Close()
		return nil, err
	}
	return func(stream server.Stream) {
		defer leave()
		tcp := conn.(*net.TCPConn)
		defer context.AfterFunc(stream.Ctx, func() { reset(tcp) })()
		stream.Linger(spliceServer(stream, tcp))
	}, nil
}

// admit passes the gate. Raw bytes to a debugger's or a database's port can do all that a command can.
func (f *Server) admit(args protocol.ForwardArgs) (ports.Session, error) {
	if args.Forward == "" || len(args.Forward) > maxID {
		return nil, protocol.Errorf(protocol.CodeInvalid, "a forward needs an id of 1 to %d bytes", maxID).
			Fix("choose one at random")
	}
	err := gate.AllowTerminal(f.terminal)
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		refusal.Message = "a forward counts as a command, and " + refusal.Message
	}
	if err != nil {
		return nil, err
	}
	return f.ports.Sessions.Resolve(args.Session)
}

func (f *Server) audit(by protocol.Actor, s ports.Session, args protocol.ForwardArgs) error {
	args.Session = s.Record().ID
	who := identity{by.Device, args}
	f.auditing.Lock()
	defer f.auditing.Unlock()
	if slices.Contains(f.audited, who) {
		return nil
	}
	err := s.Update(func(c *session.Change) error {
		c.Audit("forward", by, strconv.Itoa(args.Port))
		return nil
	})
	if err != nil {
		return err
	}
	if len(f.audited) == maxRemembered {
		f.audited = slices.Delete(f.audited, 0, 1)
	}
	f.audited = append(f.audited, who)
	return nil
}

func (f *Server) takePlace(device string) (leave func(), _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	own := slices.DeleteFunc(slices.Clone(f.open), func(other string) bool { return other != device })
	if len(own) >= maxOfClient || len(f.open) >= maxInAll {
		f.ports.Counters.Inc(countOverLimit)
		return nil, protocol.Errorf(protocol.CodeLimit,
			"forwards carry %d connections of one computer at once, and %d in all", maxOfClient, maxInAll).
			Fix("close some of them")
	}
	f.open = append(f.open, device)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		i := slices.Index(f.open, device)
		f.open = slices.Delete(f.open, i, i+1)
	}, nil
}
