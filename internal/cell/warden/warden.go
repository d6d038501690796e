// Package warden is the process that owns one cell from outside. It needs no daemon, so a confined agent goes on and
// reaches its model while there is none.
package warden

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"rcd/internal/base/footprint"
	"rcd/internal/cell"
	"rcd/internal/proctree"
	"rcd/internal/sessionhandle/contact"
)

const (
	// roundEvery is how often the limits and the logins are looked at.
	roundEvery = time.Second
	// requestPatience bounds the wait for a connection's request.
	requestPatience = 30 * time.Second
)

type warden struct {
	spec        cell.Spec
	fingerprint string
	sandbox     *sandbox
	users       *users
	daemon      *daemonLink
	logins      *logins
	disk        diskWatch

	// end asks for the cell's end, which over says has been asked for.
	end  func()
	over chan struct{}
}

// Run is the warden process. It returns when the cell has ended.
func Run() error {
	runtime.LockOSThread() // bubblewrap dies with the thread that started it
	runtime.GOMAXPROCS(2)
	debug.SetGCPercent(50)
	proctree.SetName("rcd-warden")
	var spec cell.Spec
	listener, err := contact.Inherit(&spec)
	if err != nil {
		return err
	}
	w := &warden{spec: spec, fingerprint: spec.Fingerprint(), over: make(chan struct{}), daemon: newDaemonLink()}
	w.end = sync.OnceFunc(func() { close(w.over) })
	w.users = newUsers(w.end)
	w.logins = &logins{layer: spec.Layer, paths: spec.Logins, report: w.daemon.report}
	w.disk = diskWatch{layer: spec.Layer, home: spec.Home, limit: spec.Limits.Disk}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	if err := w.open(); err != nil {
		refuseFirst(listener, err)
		return err
	}
	go w.accept(listener)
	w.patrol(signals)
	w.users.turnAway()
	_ = listener.Close()
	w.sandbox.close()
	w.logins.reconcile()
	return nil
}

func (w *warden) open() (err error) {
	if err := w.disk.makeRoom(w.daemon.report); err != nil {
		return err
	}
	if err := furnish(w.spec); err != nil {
		return fmt.Errorf("prepare %s: %w", w.spec.Layer.Dir(), err)
	}
	w.logins.reconcile()
	w.sandbox, err = startSandbox(w.spec)
	if err != nil {
		return err
	}
	err = w.sandbox.probe()
	if err == nil {
		err = w.openNetwork()
	}
	if err != nil {
		w.sandbox.close()
	}
	w.spec.Files = nil
	return err
}

// refuseFirst tells the daemon, whose request is on its way, why there is no cell.
func refuseFirst(listener *net.UnixListener, cause error) {
	_ = listener.SetDeadline(time.Now().Add(requestPatience))
	conn, err := listener.AcceptUnix()
	if err != nil {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(requestPatience))
	if _, err := cell.Receive(conn, &cell.Request{}); err == nil {
		_ = cell.Send(conn, cell.Reply{Error: cause.Error()})
	}
}

// patrol returns when the cell is to end.
func (w *warden) patrol(signals <-chan os.Signal) {
	time.AfterFunc(3*roundEvery, footprint.Trim)
	for rounds := time.Tick(roundEvery); ; {
		select {
		case <-signals:
			return
		case <-w.over:
			return
		case <-w.sandbox.exited:
			return
		case <-rounds:
		}
		w.logins.reconcile()
		if said := limitMemory(w.sandbox.Process, w.spec.Limits.Memory); said != "" {
			w.daemon.report(cell.Event{Kind: cell.Limited, Text: said})
		}
		if said := w.disk.exceeded(); said != "" {
			w.daemon.report(cell.Event{Kind: cell.Limited, Text: said})
			return
		}
	}
}

func (w *warden) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(roundEvery) // out of descriptors
			continue
		}
		go w.serve(conn)
	}
}

func (w *warden) serve(conn *net.UnixConn) {
	defer func() { _ = conn.Close() }()
	var request cell.Request
	_ = conn.SetReadDeadline(time.Now().Add(requestPatience))
	files, err := cell.Receive(conn, &request)
	if err != nil {
		return
	}
	defer cell.CloseAll(files)
	_ = conn.SetReadDeadline(time.Time{})
	switch {
	case request.Op == cell.OpClose:
		w.end()
		answer(conn, nil)
		select {} // the connection closes with this process
	case request.Version != cell.Version:
		answer(conn, errors.New("another version of rcd started this sandbox; stop the session and its terminals"))
	case request.Op == cell.OpCheck:
		answer(conn, w.check(request))
	case request.Op == cell.OpEnter && request.Program != nil:
		w.enter(conn, request, files)
	case request.Op == cell.OpSocket:
		_, socket, err := w.sandbox.call(request)
		answer(conn, err, socket...)
		cell.CloseAll(socket)
	case request.Op == cell.OpWatch:
		self, _ := proctree.Find(os.Getpid())
		_ = cell.Send(conn, cell.Reply{Warden: self, Init: w.sandbox.init()})
		w.daemon.serve(conn)
	}
}

func answer(conn *net.UnixConn, err error, files ...*os.File) {
	reply := cell.Reply{Ending: errors.Is(err, cell.ErrNotRunning)}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = cell.Send(conn, reply, files...)
}

func (w *warden) check(request cell.Request) error {
	if request.Fingerprint != "" && request.Fingerprint != w.fingerprint {
		w.users.endIfUnused()
	}
	leave, err := w.users.visit()
	if err != nil {
		return err
	}
	defer leave()
	w.logins.reconcile()
	if err := w.sandbox.probe(); err != nil {
		w.end()
		return err
	}
	if request.Reserve {
		w.users.reserve()
	}
	return nil
}

// enter returns when the program's stand-in has gone.
func (w *warden) enter(conn *net.UnixConn, request cell.Request, files []*os.File) {
	leave, err := w.users.visit()
	if err != nil {
		answer(conn, err)
		return
	}
	defer leave()
	w.users.takeReservation()
	if port := request.Program.ToolsPort; port != 0 {
		listener, err := w.leadOut(ipv4Loopback, port, ipv4Loopback.String())
		if err != nil {
			answer(conn, err)
			return
		}
		defer func() { _ = listener.Close() }()
	}
	_, _, err = w.sandbox.call(request, files...)
	cell.CloseAll(files)
	answer(conn, err)
	_, _ = io.Copy(io.Discard, conn)
}
