package ports

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"rcd/internal/protocol"
)

// dialPatience ends the wait for a server whose queue of connections is full.
const dialPatience = 10 * time.Second

var loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// Dial connects to a server of a session's, and to nobody else's. The connection is a *net.TCPConn, and an error is a
// *protocol.Error.
func (p *Ports) Dial(ctx context.Context, sessionID string, port int) (net.Conn, error) {
	conn, err := p.dial(ctx, sessionID, port)
	if err != nil {
		p.Counters.Inc(countRefused)
	}
	return conn, err
}

// Check fails as Dial would if the port is not the session's, but connects to nothing.
func (p *Ports) Check(ctx context.Context, sessionID string, port int) error {
	_, _, err := p.routesTo(ctx, sessionID, port)
	return err
}

func (p *Ports) dial(ctx context.Context, sessionID string, port int) (net.Conn, error) {
	addresses, before, err := p.routesTo(ctx, sessionID, port)
	if err != nil {
		return nil, err
	}
	dialling, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	for _, address := range addresses {
		var conn net.Conn
		conn, err = p.networkOf(sessionID).dial(dialling, address)
		if err != nil {
			continue
		}
		// The port may have changed hands since the look. If a socket that could answer then still can, and no
		// stranger's has joined it, the connection is to the session.
		after, err := p.claimsOn(ctx, sessionID, port, remembered)
		if err == nil && sameOwner(sessionID, answering(address, before), answering(address, after)) {
			return conn, nil
		}
		_ = conn.Close()
		return nil, notListening(port)
	}
	return nil, protocol.Errorf(protocol.CodeUnavailable, "the server on port %d takes no connection: %v", port, err).
		Fix("try again, or restart it")
}

func (p *Ports) routesTo(ctx context.Context, sessionID string, port int) ([]netip.AddrPort, []claim, error) {
	claims, err := p.claimsOn(ctx, sessionID, port, remembered)
	if err == nil && len(claims) > 0 && len(routes(sessionID, port, claims)) == 0 {
		claims, err = p.claimsOn(ctx, sessionID, port, lately)
	}
	if err != nil {
		return nil, nil, err
	}
	addresses := routes(sessionID, port, claims)
	if len(addresses) == 0 {
		return nil, nil, notListening(port)
	}
	return addresses, claims, nil
}

// routes returns the addresses on a port at which only a session's own sockets can answer.
func routes(sessionID string, port int, all []claim) (found []netip.AddrPort) {
	candidates := slices.Clone(loopbacks)
	for _, c := range all {
		if addr := c.Addr.Addr(); c.Port() == port && !addr.IsUnspecified() && !slices.Contains(candidates, addr) {
			candidates = append(candidates, addr)
		}
	}
	for _, candidate := range candidates {
		address := netip.AddrPortFrom(candidate, uint16(port))
		if allOf(sessionID, answering(address, all)) {
			found = append(found, address)
		}
	}
	return found
}

// answering returns the sockets that a connection to an address could end at.
func answering(address netip.AddrPort, all []claim) []claim {
	var sameFamily, dualStack []claim
	for _, c := range all {
		switch bound := c.Addr.Addr(); {
		case c.Addr.Port() != address.Port():
		case bound == address.Addr(), bound.IsUnspecified() && bound.Is4() == address.Addr().Is4():
			sameFamily = append(sameFamily, c)
		case bound == netip.IPv6Unspecified():
			dualStack = append(dualStack, c)
		}
	}
	// A socket on [::] takes IPv4 too, but only where no IPv4 socket does.
	if len(sameFamily) > 0 {
		return sameFamily
	}
	return dualStack
}

// allOf reports whether there are sockets, and all are one session's.
func allOf(sessionID string, claims []claim) bool {
	foreign := func(c claim) bool { return c.session == "" || c.session != sessionID }
	return len(claims) > 0 && !slices.ContainsFunc(claims, foreign)
}

func sameOwner(sessionID string, before, after []claim) bool {
	lasted := func(c claim) bool {
		return slices.ContainsFunc(before, func(old claim) bool { return old.ID == c.ID })
	}
	return allOf(sessionID, after) && slices.ContainsFunc(after, lasted)
}
