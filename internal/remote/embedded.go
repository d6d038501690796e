//go:build !noremote

package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"syscall"

	"go.uber.org/zap"

	"rcd/internal/protocol"
	"rcd/internal/relay"
	"rcd/internal/state/config"
	"rcd/web"
)

// embedded is a relay in this process that admits only this machine.
type embedded struct {
	server *relay.Server
	origin string // where the bridge dials it
	token  string // sets the bridge apart from whatever else comes from loopback
	done   chan struct{}
}

// embed starts the embedded relay, unless it runs or another relay is named.
func (r *runner) embed() *protocol.Error {
	settings := r.options.Config
	r.hosting.Lock()
	defer r.hosting.Unlock()
	if r.relay != "" || r.embedded != nil || r.halted {
		return nil
	}
	listener, err := net.Listen("tcp", r.listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		taken := protocol.GateErrorf(gateState, "the address %s is already in use by another program", r.listen)
		if config.ListensWidely(r.listen) { // every other address waits for this one
			return taken.Fix("stop that program, start rcd with another port in --listen, " +
				"or close the local network with: rcd reach --lan=false").Offer(protocol.StepAtMachine)
		}
		return taken.Fix("stop that program, or choose another port with --listen 127.0.0.1:PORT").
			Offer(protocol.StepAtMachine)
	}
	if err != nil {
		return protocol.GateErrorf(gateState, "%v", err).
			Fix("give --listen an address of this machine with a port above 1023, such as %s", config.DefaultListen).
			Offer(protocol.StepAtMachine)
	}
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	r.listen = netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()).String()
	e := &embedded{origin: localOrigin(r.listen, "127.0.0.1"), token: rand.Text(), done: make(chan struct{})}
	origins := append(relay.LocalOrigins("http", listener.Addr()), e.origin)
	var apps []string
	if page, err := url.Parse(settings.AppURL); err == nil && page.Host != "" {
		apps = []string{page.Scheme + "://" + page.Host}
	}
	e.server = relay.New(relay.Config{
		Origins: origins, AppOrigins: apps, Guest: r.expectsGuest, Machine: r.options.Identity.ID(),
		Tunnels: r.tunnels, Token: e.token,
		App: web.Handler(), Counters: r.options.Counters, Log: r.options.Log,
	})
	go func() {
		defer close(e.done)
		if err := e.server.Serve(listener); err != nil {
			r.options.Log.Error("the embedded relay stopped", zap.Error(err))
		}
	}()
	r.embedded = e
	r.listensAt(r.listen)
	return nil
}

// listensAt publishes the embedded relay's address, which is empty while it is down.
func (r *runner) listensAt(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listening = address
	if address != "" {
		_, r.port, _ = net.SplitHostPort(address)
	}
}

func (r *runner) unembed() {
	r.hosting.Lock()
	defer r.hosting.Unlock()
	if r.embedded != nil {
		r.listensAt("")
		r.embedded.server.Close()
		<-r.embedded.done
		r.embedded = nil
	}
}

// direct dials this machine's own addresses without any proxy.
func direct(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}
