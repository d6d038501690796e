package relay

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"rcd/internal/relay/wire"
)

// A carrier is a peer's transport. The server's lock is held for both calls, so
// neither may wait.
type carrier interface {
	// wakeLocked says that the outbox has a new frame.
	wakeLocked()
	// abortLocked cuts the connection. It is the last call.
	abortLocked()
}

// A peer is one connection. It goes through these states, and may skip ahead:
//
//	greeting (no role) → admitted → ended (Bye queued) → dropped
type peer struct {
	id       uint64
	client   client
	hasToken bool
	guest    string // the origin of its page, if that is a foreign one
	nonce    [wire.NonceLen]byte
	speed    *rate.Limiter

	// The server's lock guards the rest.
	carrier  carrier
	out      outbox
	role     wire.Role
	machine  string
	heard    time.Time
	deadline time.Time
	timer    *time.Timer
	ended    bool
	code     wire.Code // why it ended; 0 after the client's own goodbye
	dropped  bool

	// These are set only for a machine.
	channels    map[uint32]address
	lastChannel uint32
	renewed     time.Time

	// first is what a device's hello held for its machine, until the channel opens.
	first []byte

	// These are set only for a device, once its channel is open.
	far      address
	channel  uint32
	answered bool // the machine has sent data
	unasked  int  // the cost of what the device sent before that
}

// reserve checks a newcomer against the limits and its token. The peer must then
// go to enterLocked or unreserve.
func (s *Server) reserve(r *http.Request) (*peer, *wire.Refusal) {
	p := &peer{client: s.clientOf(r)}
	if !s.knowsOrigin(r) {
		p.guest = r.Header.Get("Origin")
	}
	if !s.quotas.dial(p.client) {
		return nil, refuseBusy(wire.ReasonHandshakes)
	}
	var refusal *wire.Refusal
	p.hasToken, refusal = s.checkToken(r)
	if refusal != nil {
		return nil, refusal
	}
	if !s.quotas.take(p.client, connections, 1) {
		return nil, refuseBusy(wire.ReasonConnections)
	}
	if !s.quotas.take(p.client, handshakes, 1) {
		s.quotas.give(p.client, connections, 1)
		return nil, refuseBusy(wire.ReasonHandshakes)
	}
	rand.Read(p.nonce[:])
	p.speed = rate.NewLimiter(bytesPerSecond, wire.Backlog)
	if p.client.machine {
		p.speed.SetLimit(rate.Inf) // an embedded relay has nobody to protect from its own machine
	}
	return p, nil
}

func (s *Server) unreserve(p *peer) {
	s.quotas.give(p.client, connections, 1)
	if p.role == "" {
		s.quotas.give(p.client, handshakes, 1)
	}
}

// enterLocked makes p known and challenges it.
func (s *Server) enterLocked(p *peer, via carrier) {
	s.lastID++
	p.id, p.carrier = s.lastID, via
	p.deadline = time.Now().Add(helloWithin)
	p.timer = time.AfterFunc(helloWithin, func() { s.expire(p) })
	if s.drained != nil || s.life.Err() != nil {
		s.endLocked(p, refuseDraining())
		return
	}
	if s.cutOffLocked() {
		s.endLocked(p, refuseCluster())
		return
	}
	s.peers[p.id] = p
	s.sendLocked(p, wire.Frame{Type: wire.TypeChallenge, Payload: p.nonce[:]})
}

func (p *peer) expireIn(d time.Duration) {
	p.deadline = time.Now().Add(d)
	p.timer.Reset(d)
}

func (s *Server) expire(p *peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case p.dropped || time.Now().Before(p.deadline): // moved while this call waited for the lock
	case p.ended:
		s.dropLocked(p)
	case p.role == "":
		s.endLocked(p, refuseSlowHandshake())
	default:
		s.endLocked(p, wire.Refuse(wire.CodeEnded, wire.ReasonSilent, "the relay heard no heartbeat"))
	}
}

// pace holds back a sender that is over its speed.
func (p *peer) pace(ctx context.Context, frames, bytes int) error {
	// Routing a frame costs about as much as copying this many bytes.
	const routing = 512
	return p.speed.WaitN(ctx, bytes+frames*routing)
}

// sendLocked queues a frame for p, and drops p if it has stopped reading.
func (s *Server) sendLocked(p *peer, f wire.Frame) {
	if !p.ended && !s.offerLocked(p, f, 0) {
		s.count(refuseBusy(wire.ReasonBacklog))
		s.dropLocked(p)
	}
}

// offerLocked queues a frame on one channel's account, if that has room.
func (s *Server) offerLocked(p *peer, f wire.Frame, channel uint32) bool {
	cost := p.out.add(f, channel)
	if cost == 0 {
		return false
	}
	s.buffered += cost
	p.carrier.wakeLocked()
	return true
}

func (s *Server) ackLocked(p *peer, n uint64) { s.buffered -= p.out.ack(n) }

// shedLocked drops the peers with the largest backlogs until the relay's buffers are within their limit.
func (s *Server) shedLocked() {
	for s.buffered > s.config.Limits.BufferedBytes {
		var worst *peer
		for _, p := range s.peers {
			if worst == nil || p.out.cost > worst.out.cost {
				worst = p
			}
		}
		if worst == nil {
			return
		}
		s.count(refuseBusy(wire.ReasonBacklog))
		s.dropLocked(worst)
	}
}

// endLocked takes p out of routing and lets it read what is queued, then why it
// ended. A nil refusal answers the client's own goodbye.
func (s *Server) endLocked(p *peer, refusal *wire.Refusal) {
	if p.ended {
		return
	}
	p.ended = true
	bye := wire.Frame{Type: wire.TypeBye}
	if refusal != nil {
		s.count(refusal)
		p.code, bye = refusal.Code, wire.Control(wire.TypeBye, *refusal)
	}
	s.offerLocked(p, bye, 0)
	p.expireIn(linger)
	s.unlinkLocked(p)
}

// dropLocked cuts p's connection and frees all that it holds.
func (s *Server) dropLocked(p *peer) {
	if p.dropped {
		return
	}
	p.dropped = true
	if !p.ended {
		p.ended = true
		s.unlinkLocked(p)
	}
	p.timer.Stop()
	p.carrier.abortLocked()
	s.buffered -= p.out.cost
	p.out = outbox{}
	s.unreserve(p)
	if s.peers[p.id] == p {
		delete(s.peers, p.id)
		if s.drained != nil && len(s.peers) == 0 {
			close(s.drained)
		}
	}
}
