package ports

import (
	"context"
	"maps"
	"net"
	"net/netip"

	"rcd/internal/cell"
	"rcd/internal/ports/sockets"
	"rcd/internal/proctree"
)

// A network is where a session's servers listen: the machine's, or that of the session's own sandbox.
type network struct {
	listening func(context.Context) ([]sockets.Socket, error)
	dial      func(context.Context, netip.AddrPort) (net.Conn, error)
	census    *census
}

func (p *Ports) networkOf(sessionID string) network {
	l, first, confined := p.Sandbox(sessionID)
	if !confined {
		return network{sockets.Listening, dialMachine, &p.census}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sandboxes[first] == nil {
		maps.DeleteFunc(p.sandboxes, func(old proctree.Process, _ *census) bool { return !old.Alive() })
		p.sandboxes[first] = &census{owners: p.owners}
	}
	return network{
		listening: func(context.Context) ([]sockets.Socket, error) { return sockets.ListeningBeside(first.PID) },
		dial:      func(ctx context.Context, to netip.AddrPort) (net.Conn, error) { return cell.Dial(ctx, l, to) },
		census:    p.sandboxes[first],
	}
}

func dialMachine(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// claims says whose each listening socket is.
func (n network) claims(ctx context.Context, how rigour) ([]claim, error) {
	return n.census.look(how, func() ([]sockets.Socket, error) { return n.listening(ctx) })
}
