package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	"rcd/internal/base/unixsock/farend"
	"rcd/internal/protocol"
)

const (
	// maxConnections is for each kind of peer, so that agents cannot crowd people out.
	maxConnections = 128
	// acceptRetry is the pause after a failure to accept, which most likely means that descriptors have run out.
	acceptRetry = 100 * time.Millisecond
)

// A Peer is who is at the other end of a connection.
type Peer int

// The peers. The zero Peer has an agent's rights.
const (
	// Agent is a process that an agent started, or one whose ancestry cannot be read.
	Agent Peer = iota
	// Device is a paired device, or a process in a shell that has its rights.
	Device
	// Terminal is a person's process on the machine.
	Terminal
	// Headless is rcd's headless browser, or a process of its.
	Headless
)

var (
	errNotLocal = protocol.Errorf(protocol.CodeForbidden, "only a terminal on the machine itself may do this").
			Fix("run the command there")
	errFromHeadless = protocol.Errorf(protocol.CodeForbidden, "the headless browser may only register as a browser").
			Fix("do this from a terminal of your own or a paired device")
)

// Permit fails unless the peer may use an op that needs this access.
func (p Peer) Permit(op string, access protocol.Access) error {
	switch {
	case p == Headless && op != protocol.LinkBrowser.Name:
		return errFromHeadless
	case p == Agent && access != protocol.Read:
		return protocol.ErrFromAgent
	case p == Device && access == protocol.Local:
		return errNotLocal
	}
	return nil
}

// opsFor lists the ops that a peer may use.
func (s *Server) opsFor(peer Peer) []string {
	forbidden := func(op string) bool { return peer.Permit(op, s.ops[op].access) != nil }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.ops)), forbidden)
}

// Desk is how the transcript and the audit log name a Terminal.
var Desk = protocol.Actor{Name: "terminal"}

// A Caller is who a local process acts as. The zero Caller is an agent.
type Caller struct {
	Peer  Peer
	Actor protocol.Actor
	// Until, if set, ends when the process loses these rights. Its connection is then closed.
	Until context.Context
}

// Accept serves the machine's own processes until the listener closes. identify tells who a process is, and watch
// gives the Witness of one that has a person's rights.
func (s *Server) Accept(listener *net.UnixListener, identify func(pid int) Caller, watch func(pid int) Witness) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.Counters.Inc(countClientsRefused)
			s.Life.Pause(acceptRetry)
			continue
		}
		pid, err := farend.PID(conn)
		if err != nil {
			s.Counters.Inc(countClientsRefused)
			_ = conn.Close()
			continue
		}
		s.Life.Go(func() {
			caller := identify(pid)
			var witness Witness
			if caller.Peer == Terminal || caller.Peer == Device {
				witness = watch(pid)
			}
			s.serve(cmp.Or(caller.Until, context.Background()), conn, caller.Peer, caller.Actor, witness)
		})
	}
}

// admit counts a connection in, unless its kind of peer has too many.
func (s *Server) admit(peer Peer) (leave func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.connections[peer] == maxConnections {
		return nil, false
	}
	s.connections[peer]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.connections[peer]--
	}, true
}
