package holder

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"rcd/internal/base/unixsock/farend"
)

const (
	maxClients = 16
	portFD     = 5
	// lastWordWait bounds the final Status to a daemon that has stopped reading.
	lastWordWait = 2 * time.Second
)

func (h *holder) accept(listener *os.File, clients *sync.WaitGroup) {
	for {
		conn, err := acceptOn(listener)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			time.AfterFunc(lastWordWait, func() { os.Exit(0) })
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, most likely
		} else if h.admit(conn) {
			clients.Go(func() { h.serve(conn) })
		} else {
			_ = conn.Close()
		}
	}
}

// admit reports whether a client may connect. An agent's processes may not, since a client can write verdicts to the
// agent.
func (h *holder) admit(conn *os.File) bool {
	pid, err := farend.PID(conn)
	if err != nil {
		return false
	}
	if held, err := Holds(filepath.Dir(h.spec.Dir), pid); held || err != nil {
		return false
	}
	return h.arrive()
}

// arrive counts a client, unless there are too many.
func (h *holder) arrive() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.clients == maxClients {
		return false
	}
	h.clients++
	h.alone.Stop()
	return true
}

// serve sends the latest Status whenever it differs from the last one sent.
func (h *holder) serve(conn *os.File) {
	var gone, wantsStderr bool
	go func() {
		h.obey(conn, &wantsStderr)
		h.change(func() { gone = true })
	}()
	encoder := json.NewEncoder(conn)
	for sent := (Status{}); sent.Exit == nil; {
		h.mu.Lock()
		for !gone && (h.status == sent && !wantsStderr || h.status.PID == 0 && h.status.Exit == nil) {
			h.changed.Wait()
		}
		sent = h.status
		status, over := sent, gone
		status.StderrDropped = h.stderr.dropped.Load()
		if wantsStderr {
			status.Stderr, wantsStderr = new(h.stderr.lines()), false
		}
		h.mu.Unlock()
		if over {
			break
		}
		// After a failed write, requests that the daemon left behind are still obeyed.
		_ = encoder.Encode(status)
	}
	_ = conn.Close()
	h.leave()
}

func (h *holder) leave() {
	h.change(func() {
		h.clients--
		if h.clients == 0 {
			h.alone.Reset(h.ttl)
		}
	})
}

func (h *holder) obey(conn io.Reader, wantsStderr *bool) {
	for decoder := json.NewDecoder(conn); ; {
		var request Request
		if decoder.Decode(&request) != nil {
			return
		}
		if socket, ok := conn.(*os.File); ok && request.Op == OpPort && h.spec.KeepsPort {
			_ = sendDescriptor(socket, portFD) // the daemon notices that none came
		}
		h.change(func() {
			switch request.Op {
			case OpInput:
				if request.N == h.accepted+1 && h.accepted == h.status.Delivered {
					h.accepted++
					h.inputs <- request
				}
			case OpRelease:
				h.releaseLocked(request.Offset)
			case OpTTL:
				h.ttl = request.TTL
			case OpStop:
				h.order(Asked, request.Data)
			case OpKill:
				h.order(Asked, nil)
				h.kill()
			case OpStderr:
				*wantsStderr = true
			}
		})
	}
}
