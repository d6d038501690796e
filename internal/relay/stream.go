package relay

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"rcd/internal/wire"
)

// A session is a connection over SSE. It outlives any one stream or POST.
type session struct {
	server *Server
	peer   *peer
	// secret starts with the node's name, so that any node can route a POST.
	secret string

	// The server's lock guards these two.
	stream    *stream     // nil between streams
	abandoned *time.Timer // runs between streams

	batches   sync.Mutex // held while a batch is applied
	lastBatch uint64     // batches come in order, so this is the whole record of duplicates
}

// A stream is one GET.
type stream struct {
	wake   chan struct{}
	cancel context.CancelFunc
}

func (sn *session) wakeLocked() {
	if sn.stream != nil {
		select {
		case sn.stream.wake <- struct{}{}:
		default:
		}
	}
}

func (sn *session) abortLocked() {
	delete(sn.server.sessions, sn.secret)
	if sn.stream != nil {
		sn.stream.cancel()
	}
}

func (s *Server) serveStream(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	st := &stream{wake: make(chan struct{}, 1), cancel: cancel}
	open := s.openSession
	if r.Header.Get(wire.HeaderSession) != "" {
		open = s.resumeSession
	}
	sn, refusal := open(r, st)
	if refusal != nil {
		s.refuse(w, refusal)
		return
	}
	header := w.Header()
	header.Set(wire.HeaderSession, sn.secret)
	header.Set("Content-Type", "text/event-stream")
	header.Set("X-Accel-Buffering", "no") // nginx would hold events back
	header.Set("Connection", "close")

	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{}) // the outbox's bound catches a stuck reader
	stop := context.AfterFunc(ctx, func() { _ = control.SetWriteDeadline(time.Now()) })
	defer stop()
	sn.detach(st, sn.writeAll(ctx, st, w, control))
}

func (s *Server) openSession(r *http.Request, st *stream) (*session, *wire.Refusal) {
	p, refusal := s.reserve(r)
	if refusal != nil {
		return nil, refusal
	}
	sn := &session{server: s, peer: p, secret: fmt.Sprintf("%x.%s", s.node, rand.Text()), stream: st}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[sn.secret] = sn
	s.enterLocked(p, sn)
	return sn, nil
}

func (s *Server) resumeSession(r *http.Request, st *stream) (*session, *wire.Refusal) {
	last, err := strconv.ParseUint(r.Header.Get(wire.HeaderLastEvent), 10, 64)
	s.mu.Lock()
	defer s.mu.Unlock()
	sn := s.sessions[r.Header.Get(wire.HeaderSession)]
	switch {
	case sn == nil:
		return nil, refuseGone()
	case err != nil || last > sn.peer.out.handed:
		return nil, refuseGap()
	case sn.stream != nil:
		sn.stream.cancel()
	}
	sn.stream = st
	s.ackLocked(sn.peer, last)
	s.config.Counters.Inc("relay_streams_resumed")
	return sn, nil
}

// writeAll sends every unacknowledged frame and then each new one. It reports
// whether it got to the connection's end.
func (sn *session) writeAll(ctx context.Context, st *stream, w http.ResponseWriter, control *http.ResponseController) bool {
	var number uint64
	for {
		var frame []byte
		sn.server.mu.Lock()
		number, frame = sn.peer.out.next(number)
		ended := sn.peer.ended
		sn.server.mu.Unlock()
		if frame != nil {
			if _, err := fmt.Fprintf(w, "id: %d\ndata: %s\n\n", number, base64.StdEncoding.EncodeToString(frame)); err != nil {
				return false
			}
			continue
		}
		if err := control.Flush(); err != nil || ended {
			return err == nil
		}
		select {
		case <-st.wake:
		case <-ctx.Done():
			return false
		}
	}
}

// detach ends a stream. Unless it was the last, the client has a moment to resume.
func (sn *session) detach(st *stream, finished bool) {
	s, p := sn.server, sn.peer
	s.mu.Lock()
	defer s.mu.Unlock()
	if sn.stream != st {
		return
	}
	sn.stream = nil
	if finished || p.dropped || p.role == "" {
		s.dropLocked(p)
		return
	}
	p.heard = time.Now()
	if sn.abandoned != nil {
		sn.abandoned.Stop()
	}
	sn.abandoned = time.AfterFunc(resumeWithin, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if sn.stream == nil {
			s.dropLocked(p)
		}
	})
}
