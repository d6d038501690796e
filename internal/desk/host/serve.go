package host

import (
	"encoding/json"
	"errors"
	"net"
	"path/filepath"
	"sync"
	"time"

	"rcd/internal/base/unixsock/farend"
	"rcd/internal/frame"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle/contact"
	"rcd/internal/sessionhandle/termholder"
	"rcd/internal/term/hub"
)

const (
	// viewBuffer is small, since output that the kernel holds for a slow phone can no longer be skipped.
	viewBuffer = 8 << 10
	// acceptRetry is the pause after a failure to accept, which most likely means that descriptors have run out.
	acceptRetry = 100 * time.Millisecond
)

var (
	replaced = encode(protocol.ExecExit{Text: "Another terminal has taken the session's screen"})
	crowded  = encode(protocol.ExecExit{Text: "Too many clients are showing this screen"})
)

// A door lets the daemon in, and the one process that the daemon has named. Any other could answer the agent's
// requests, and leave no trace in the audit log.
type door struct {
	spec Spec
	hub  *hub.Hub
	// views holds a value for each view of a phone.
	views chan struct{}
	conns sync.WaitGroup

	mu               sync.Mutex
	daemon, admitted proctree.Process
}

func newDoor(spec Spec, screen *hub.Hub) *door {
	return &door{spec: spec, hub: screen, views: make(chan struct{}, termholder.MaxClients)}
}

func (d *door) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptRetry)
			continue
		}
		if isDaemon, isAdmitted := d.identify(conn); isDaemon || isAdmitted {
			d.conns.Go(func() { d.serve(conn, isDaemon) })
		} else {
			_ = conn.Close()
		}
	}
}

func (d *door) identify(conn *net.UnixConn) (isDaemon, isAdmitted bool) {
	pid, pidErr := farend.PID(conn)
	peer, findErr := proctree.Find(pid)
	if pidErr != nil || findErr != nil {
		return false, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if peer == d.admitted {
		return false, true
	}
	if !d.daemon.Alive() && contact.IsDaemon(pid, d.spec.DaemonSocket, filepath.Dir(d.spec.Dir)) {
		d.daemon = peer
	}
	return peer == d.daemon, false
}

func (d *door) serve(conn *net.UnixConn, isDaemon bool) {
	defer func() { _ = conn.Close() }()
	frames := frame.New(conn)
	switch kind, payload, err := frames.Read(); {
	case err != nil:
	case kind == SeatFrame && !isDaemon:
		d.hub.ServeDesk(frames, payload, replaced)
	case kind == AdmitFrame && isDaemon:
		d.admit(frames, payload)
	case kind == frame.Resize && isDaemon:
		_ = conn.SetWriteBuffer(viewBuffer)
		d.show(frames, payload)
	}
}

func (d *door) admit(frames *frame.Conn, encoded []byte) {
	d.mu.Lock()
	err := json.Unmarshal(encoded, &d.admitted)
	d.mu.Unlock()
	if err == nil {
		_ = frames.Write(AdmitFrame, nil)
	}
}

func (d *door) show(frames *frame.Conn, size []byte) {
	select {
	case d.views <- struct{}{}:
		d.hub.Serve(frames, size)
		<-d.views
	default:
		_ = frames.Write(frame.Exit, crowded)
	}
}
