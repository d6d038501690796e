//go:build !noremote

package remote

import (
	"context"
	"sync"
	"time"

	"rcd/internal/bridge"
	"rcd/internal/protocol"
	"rcd/internal/remote/channel"
	"rcd/internal/remote/transport"
	"rcd/internal/state/config"
)

const (
	// roundTripWithin leaves time to fall back from a swallowed WebSocket upgrade.
	roundTripWithin = 15 * time.Second
	// briefly is how long a command waits for a round trip, before it says that the outcome is not known yet.
	briefly = 3 * time.Second

	// The pause after a failure is a quarter of the time that the address has been down, within these bounds. A first
	// certificate takes up to a minute, and some tunnels count every request against a monthly limit.
	soonestRetry = 250 * time.Millisecond
	latestRetry  = 5 * time.Minute
	// tripHolds is how long a round trip answers for a new pairing link.
	tripHolds = time.Minute
)

// A trip is the last round trip through an entrance.
type trip struct {
	// round counts the events that outdate a trip, so that one which was under way is not believed.
	round   int
	at      time.Time // by the wall clock; zero if there has been none
	failure *protocol.Error
}

func (e *entrance) probeSoon() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// keepProbing makes round trips until one works, and again whenever it is woken.
func (l *Link) keepProbing(ctx context.Context, e *entrance, opened <-chan struct{}) {
	select {
	case <-opened:
	case <-ctx.Done():
	}
	for since := time.Now(); ctx.Err() == nil; {
		var retry <-chan time.Time
		if _, failure := l.roundTrip(ctx, e); failure != nil {
			retry = time.After(min(max(soonestRetry, time.Since(since)/4), latestRetry))
		}
		select {
		case <-retry:
		case <-e.wake:
			since = time.Now()
		case <-ctx.Done():
		}
	}
}

// Probe makes a round trip through each address that needs one, and waits for them briefly.
func (l *Link) Probe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	var trips sync.WaitGroup
	for _, e := range l.allEntrances() {
		if e.needsTrip() {
			trips.Go(func() {
				l.awaitFirstAttempt(ctx, e)
				_, _ = l.roundTrip(ctx, e) // State has the outcome
			})
		}
	}
	trips.Wait()
}

// awaitFirstAttempt gives a tunnel that has just been started the time to name its address, or its obstacle.
func (l *Link) awaitFirstAttempt(ctx context.Context, e *entrance) {
	l.mu.Lock()
	opened := e.opened
	l.mu.Unlock()
	if opened == nil {
		return
	}
	select {
	case <-opened:
	case <-ctx.Done():
	}
}

// roundTrip takes a device's path through e, and records the outcome. If ctx ends first, nothing is known.
func (l *Link) roundTrip(ctx context.Context, e *entrance) (time.Duration, *protocol.Error) {
	l.mu.Lock()
	origin, round, obstacle := l.originLocked(e), e.trip.round, l.obstacleLocked(e)
	l.mu.Unlock()
	if obstacle != nil {
		return 0, obstacle
	}
	if origin == "" {
		return 0, protocol.Errorf(protocol.CodeUnavailable, "%s has not given its address yet", e.way.Kind).
			Fix("try again in a few seconds")
	}
	options := transport.Options{URL: origin, Kind: transport.Kind(l.options.Config.Transport)}
	if e.way.Kind == config.KindLocal || e.way.Kind == config.KindLAN {
		options.Dial = direct
	}
	took, err := l.knock(ctx, options)
	next := trip{round: round, at: time.Now().Round(0)}
	if err != nil {
		next.failure = protocol.Errorf(protocol.CodeUnavailable,
			"a device cannot reach this machine through %s: %v", origin, err).Fix("%s", tripRemedy(e.way.Kind))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case e.trip.round != round:
	case err != nil && ctx.Err() != nil:
		if e.trip.failure == nil {
			e.trip = trip{round: round}
			e.probeSoon()
		}
	default:
		if err != nil {
			l.options.Counters.Inc("round_trips_failed")
		}
		if err != nil && e.trip.failure == nil {
			e.probeSoon() // the caller may be one that does not try again
		}
		e.trip = next
	}
	l.options.Changed()
	return took, next.failure
}

func (l *Link) knock(ctx context.Context, options transport.Options) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTripWithin)
	defer cancel()
	pipe, err := bridge.DialDevice(ctx, options, l.options.Identity.ID())
	if err != nil {
		return 0, err
	}
	defer pipe.Close()
	began := time.Now()
	err = channel.Knock(ctx, pipe)
	return time.Since(began), err
}

func tripRemedy(kind config.Kind) string {
	switch kind {
	case config.KindTailscale, config.KindFunnel:
		return "a first certificate takes up to a minute; if this lasts, check tailscale status and this machine's DNS"
	case config.KindLocal, config.KindLAN:
		return "check that no firewall on this machine blocks the port"
	case config.KindTunnel:
		return "check that the tunnel or proxy runs, and that it forwards this address to the port that rcd listens on"
	}
	return "check that the address, and any proxy behind it, leads to the relay"
}
