package termholder

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"path/filepath"
	"time"

	"rcd/internal/base/unixsock/farend"
	"rcd/internal/frame"
	"rcd/internal/proctree"
	"rcd/internal/sessionhandle/contact"
	"rcd/internal/sessionhandle/holder"
)

const (
	// socketBuffer is small, since output that the kernel holds for a slow client can no longer be skipped.
	socketBuffer = 8 << 10
	// acceptRetry is the pause after a failure to accept, which most likely means that descriptors have run out.
	acceptRetry = 100 * time.Millisecond
)

// acceptOne reports whether the listener is still open.
func (p *process) acceptOne(listener *net.UnixListener) bool {
	conn, err := listener.AcceptUnix()
	switch {
	case errors.Is(err, net.ErrClosed):
		return false
	case err != nil:
		time.Sleep(acceptRetry)
	case p.fromDaemon(conn):
		_ = conn.SetWriteBuffer(socketBuffer)
		p.conns.Go(func() { p.serve(conn) })
	default:
		_ = conn.Close()
	}
	return true
}

// fromDaemon reports whether a connection is the daemon's. Any other process could type with the terminal's rights, and
// leave no trace in the audit log.
func (p *process) fromDaemon(conn *net.UnixConn) bool {
	pid, pidErr := farend.PID(conn)
	peer, findErr := proctree.Find(pid)
	if pidErr != nil || findErr != nil {
		return false
	}
	terminals := filepath.Dir(p.spec.Dir)
	p.mu.Lock()
	defer p.mu.Unlock()
	if peer != p.daemon && p.controls == 0 && contact.IsDaemon(pid, p.spec.DaemonSocket, p.spec.Runs, terminals) {
		p.daemon = peer
	}
	return peer == p.daemon
}

func (p *process) serve(conn io.ReadWriteCloser) {
	defer func() { _ = conn.Close() }()
	frames := frame.New(conn)
	switch kind, payload, err := frames.Read(); {
	case err != nil:
	case kind == OrderFrame:
		p.obey(payload)
		p.serveDaemon(frames)
	case kind == frame.Resize:
		p.hub.Serve(frames, payload)
	}
}

// serveDaemon takes orders and sends news until the daemon goes or the terminal has ended.
func (p *process) serveDaemon(frames *frame.Conn) {
	p.countControls(1)
	defer p.countControls(-1)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		for kind, payload, err := frames.Read(); err == nil; kind, payload, err = frames.Read() {
			if kind == OrderFrame {
				p.obey(payload)
			}
		}
	}()
	// After a failed write, orders that the daemon left behind are still obeyed.
	for started := p.started; ; {
		select {
		case <-started:
			started = nil
		case <-p.hub.Counted:
		case <-gone:
			return
		case <-p.ended:
			size, drawing := p.hub.LastScreen()
			_ = frames.WriteScreen(size.Cols, size.Rows, drawing)
			_ = frames.WriteJSON(StatusFrame, p.status(&p.exit))
			return
		}
		_ = frames.WriteJSON(StatusFrame, p.status(nil))
	}
}

func (p *process) status(exit *Exit) Status {
	return Status{
		Version: Version, Skips: p.hub.Skips.Swap(0), AnswersDropped: p.hub.AnswersDropped.Swap(0), Exit: exit,
	}
}

func (p *process) countControls(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.controls += change
	if p.controls == 0 {
		p.alone.Reset(p.ttl)
	} else {
		p.alone.Stop()
	}
}

func (p *process) obey(encoded []byte) {
	var order Order
	if json.Unmarshal(encoded, &order) != nil {
		return
	}
	if order.TTL > 0 {
		p.mu.Lock()
		p.ttl = order.TTL
		p.mu.Unlock()
	}
	if order.Stop || order.Kill {
		p.order(holder.Asked)
	}
	if order.Kill {
		p.kill()
	}
}
