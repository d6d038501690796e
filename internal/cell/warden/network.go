package warden

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"

	"rcd/internal/cell"
	"rcd/internal/cell/gateway"
)

const dialPatience = 10 * time.Second

var ipv4Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// openNetwork makes the few ways through the wall between the cell's network and the host's.
func (w *warden) openNetwork() error {
	listener, err := w.listenInside(ipv4Loopback, cell.GatewayPort)
	if err != nil {
		return err
	}
	blocked := func(host string) { w.daemon.report(cell.Event{Kind: cell.Blocked, Host: host}) }
	go (&gateway.Gateway{Rules: w.spec.Hosts, Ask: w.daemon.ask, Blocked: blocked}).Serve(listener)

	// Programs go to loopback without a proxy, so each allowed port of the host's gets one of the cell's.
	for _, rule := range w.spec.Hosts {
		if rule.Loopback() && rule.Private {
			w.leadOutAll(rule.Host)
		}
	}
	for _, port := range w.spec.Served {
		w.leadIn(port)
	}
	return nil
}

// leadOutAll skips what it cannot listen on: a port that two rules name, or IPv6 on a kernel without it.
func (w *warden) leadOutAll(h gateway.Host) {
	addresses := []netip.Addr{ipv4Loopback, netip.IPv6Loopback()}
	if named, err := netip.ParseAddr(h.Name); err == nil && named.IsLoopback() {
		addresses = append(addresses, named)
	}
	ports := []int{h.Port}
	if h.Port == 0 {
		ports = []int{80, 443}
	}
	for _, address := range addresses {
		for _, port := range ports {
			_, _ = w.leadOut(address, port, h.Name)
		}
	}
}

// leadOut has a port of the cell's lead to the same one at a name of the host's.
func (w *warden) leadOut(inside netip.Addr, port int, outside string) (net.Listener, error) {
	listener, err := w.listenInside(inside, port)
	if err == nil {
		go carry(listener, func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(outside, strconv.Itoa(port)))
		})
	}
	return listener, err
}

// leadIn has one of the session's own ports work in a browser on the machine. If another program has taken it, that
// keeps it, and previews still work, since they do not come this way.
func (w *warden) leadIn(port int) {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(ipv4Loopback, uint16(port)).String())
	if err != nil {
		return
	}
	go carry(listener, func(ctx context.Context) (net.Conn, error) {
		if conn, err := w.dialInside(ctx, ipv4Loopback, port); err == nil {
			return conn, nil
		}
		return w.dialInside(ctx, netip.IPv6Loopback(), port)
	})
}

func (w *warden) listenInside(address netip.Addr, port int) (net.Listener, error) {
	_, socket, err := w.sandbox.call(cell.Request{Op: cell.OpSocket, IPv6: address.Is6()})
	if err != nil {
		return nil, err
	}
	listener, err := cell.Listen(socket, netip.AddrPortFrom(address, uint16(port)))
	if err != nil {
		return nil, fmt.Errorf("listen on port %d in the sandbox: %w", port, err)
	}
	return listener, nil
}

func (w *warden) dialInside(ctx context.Context, address netip.Addr, port int) (net.Conn, error) {
	_, socket, err := w.sandbox.call(cell.Request{Op: cell.OpSocket, IPv6: address.Is6()})
	if err != nil {
		return nil, err
	}
	return cell.Connect(ctx, socket, netip.AddrPortFrom(address, uint16(port)))
}

// carry joins each connection to one that dial makes, until the listener is closed.
func carry(listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	places := make(chan struct{}, gateway.MaxConnections)
	for {
		near, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(roundEvery) // out of descriptors
			continue
		}
		places <- struct{}{}
		go func() {
			defer func() { <-places }()
			ctx, cancel := context.WithTimeout(context.Background(), dialPatience)
			far, err := dial(ctx)
			cancel()
			if err != nil {
				_ = near.Close()
				return
			}
			gateway.Join(near, far)
		}()
	}
}
