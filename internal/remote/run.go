//go:build !noremote

package remote

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"rcd/internal/base/beat"
	"rcd/internal/bridge"
	"rcd/internal/protocol"
	"rcd/internal/relay/wire"
	"rcd/internal/remote/transport"
)

// recheckEvery is how soon an edited policy or token file takes effect.
const recheckEvery = 2 * time.Second

// A runner keeps the bridge to one relay up while every gate is open, and takes it down when one closes.
type runner struct {
	*line
	relay   string // empty for the embedded one
	listen  string // keeps a port that the system chose
	lan     bool   // listen is open to the local network
	stop    context.CancelFunc
	settled chan struct{} // closed once the first attempt has an outcome
	settle  sync.Once
	// superseded is set while the token's file belongs to another relay, which was chosen later.
	superseded atomic.Bool

	// hosting guards embedded, which halt ends from another goroutine.
	hosting  sync.Mutex
	embedded *embedded
	halted   bool

	offered token
	// rejected is the relay's final refusal of the token in offered, which is not tried again unchanged.
	rejected   *protocol.Error
	rejectedAt time.Time // by the wall clock
}

// start passes the gates that need no network before it returns, so that the next State is already true. It fails if
// the embedded relay cannot listen, and then goes on trying.
func (r *runner) start(ctx context.Context) (failure *protocol.Error) {
	refusal := r.gates()
	if refusal == nil {
		failure = r.embed()
	}
	if refusal := cmp.Or(refusal, failure); refusal != nil {
		r.closeGate(refusal)
	}
	embedded := r.embedded != nil
	ctx, r.stop = context.WithCancel(ctx)
	r.running.Go(func() { r.run(ctx) })
	if embedded {
		<-r.settled
	}
	return failure
}

// halt returns once the embedded relay is gone. It does not wait for the bridge, which lets the commands of its devices
// finish, and those may take minutes.
func (r *runner) halt() {
	r.stop()
	r.hosting.Lock()
	r.halted = true
	r.hosting.Unlock()
	r.unembed()
}

func (r *runner) run(ctx context.Context) {
	for ctx.Err() == nil {
		refusal := r.gates()
		if refusal == nil {
			refusal = r.embed()
		}
		if refusal == nil {
			refusal = r.bridgeUntilRefused(ctx)
		}
		r.unembed()
		if refusal != nil {
			r.closeGate(refusal)
		}
		r.settle.Do(func() { close(r.settled) })
		select {
		case <-time.After(recheckEvery):
		case <-ctx.Done():
		}
	}
	r.unembed()
	r.settle.Do(func() { close(r.settled) })
}

func (r *runner) closeGate(refusal *protocol.Error) {
	r.mu.Lock()
	r.byRelay = refusal == r.rejected || refusal.Gate == gateDead
	r.mu.Unlock()
	r.refuse(refusal)
}

// gates returns the refusal of the first closed gate, or nil if the relay may be dialled.
func (r *runner) gates() *protocol.Error {
	if refusal := r.localGates(); refusal != nil {
		return refusal
	}
	t, refusal := r.ownToken()
	if refusal != nil {
		return refusal
	}
	if t.secret != r.offered.secret {
		r.rejected = nil
	}
	r.offered = t
	dead, refusal := r.deadGate(t)
	if dead && r.rejected != nil && r.rejected.Gate == gateCredential && time.Since(r.rejectedAt).Abs() >= deadRetry {
		r.rejected = nil // its hourly try
	}
	return cmp.Or(r.rejected, refusal)
}

// bridgeUntilRefused runs the bridge until a gate closes, or ctx ends.
func (r *runner) bridgeUntilRefused(ctx context.Context) *protocol.Error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watcher.Go(func() {
		for {
			select {
			case <-beat.Next(recheckEvery):
			case <-ctx.Done():
				return
			}
			if refusal := r.policyGate(); refusal != nil {
				cancel(refusal)
				r.unembed()
			}
		}
	})
	r.report(protocol.BridgeConnecting, "", nil)
	err := (&bridge.Bridge{
		Dial:   r.dial,
		Serve:  r.serve,
		Report: r.show,
		Now:    time.Now, Log: r.options.Log, Counters: r.options.Counters,
	}).Run(ctx)
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok && refusal.Final() {
		if refusal.Reason == wire.ReasonToken {
			r.recordAnswer(r.offered, false)
		}
		r.rejected, r.rejectedAt = r.relayGate(refusal, r.offered), time.Now().Round(0)
		return r.rejected
	}
	refusal, _ := errors.AsType[*protocol.Error](err)
	return refusal
}

// serve believes only the embedded relay about a foreign origin, since what is stored opens that relay to the origin.
func (r *runner) serve(ctx context.Context, p *bridge.Pipe) {
	guest := p.Guest
	if r.relay != "" {
		guest = ""
	}
	r.host.Serve(ctx, p, guest, p.Trust)
}

// dial reads the token anew each time. A working connection keeps its old one,
// so a token can be replaced here before it is on the relay.
func (r *runner) dial(ctx context.Context) (bridge.Conn, error) {
	if refusal := r.gates(); refusal != nil {
		return nil, refusal
	}
	options := transport.Options{
		URL:      r.relay,
		Kind:     transport.Kind(r.options.Config.Transport),
		Counters: r.options.Counters,
	}
	secret := r.offered.secret
	r.hosting.Lock()
	if r.embedded != nil {
		options.URL, options.Dial, secret = r.embedded.origin, direct, r.embedded.token
	}
	r.hosting.Unlock()
	conn, err := transport.DialMachine(ctx, options, r.options.Identity.Key, secret)
	if err != nil {
		return nil, err
	}
	r.recordAnswer(r.offered, true)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lease = conn.Terms().Lease()
	return conn, nil
}

func (r *runner) show(status bridge.Status) {
	var reason *protocol.Error
	relay := cmp.Or(r.relay, "the embedded relay")
	if status.State == protocol.BridgeFailed {
		reason = protocol.Errorf(protocol.CodeUnavailable, "no lasting connection to %s for over 10 minutes: %v", relay,
			status.Err).
			Fix("check the network and the relay; sessions go on, and rcd tries again every minute")
	} else if status.Err != nil {
		reason = protocol.Errorf(protocol.CodeUnavailable, "not connected to %s: %v", relay, status.Err).
			Fix("rcd tries again by itself; if this lasts, check the network and the relay's address")
	}
	r.report(status.State, string(status.Transport), reason)
	r.settle.Do(func() { close(r.settled) })
}
