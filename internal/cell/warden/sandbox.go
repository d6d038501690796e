package warden

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/cell"
	"rcd/internal/proctree"
)

const (
	// initPatience bounds the wait for the init. One that is slower has been stopped, and the cell is of no more use.
	initPatience = 45 * time.Second
	maxSaid      = 1 << 10
)

// A sandbox is bubblewrap, and the init in it.
type sandbox struct {
	proctree.Process
	exited chan struct{}
	said   *plain.Tail
	// bait is the file that the probe must not reach.
	bait string

	mu      sync.Mutex
	control *net.UnixConn
	probing sync.Mutex
}

func startSandbox(spec cell.Spec) (*sandbox, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	s := &sandbox{
		exited: make(chan struct{}), said: &plain.Tail{Limit: maxSaid}, control: control, bait: spec.Layer.File("bait"),
	}
	leaveKeyring()
	argv := append(arguments(spec), "--", selfInside, cell.InitCommand, strconv.Itoa(spec.Limits.Processes))
	child, err := proctree.Spawn(context.Background(), proctree.Program{
		Argv: argv, Dir: "/", Env: []string{}, Stderr: s.said, ExtraFiles: []*os.File{theirs}, Grace: time.Second,
	})
	if err != nil {
		return nil, err
	}
	s.Process = child.Process
	go func() {
		_ = child.Wait()
		close(s.exited)
	}()
	return s, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, _ error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[1])
	file := os.NewFile(uintptr(fds[0]), "control")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, err
	}
	return conn.(*net.UnixConn), os.NewFile(uintptr(fds[1]), "control"), nil
}

// init is bubblewrap's only child.
func (s *sandbox) init() (first proctree.Process) {
	if below := descendants(s.PID); len(below) > 0 {
		first, _ = proctree.Find(below[0])
	}
	return first
}

// call asks the init. If that does not answer, the sandbox is ended, and the error has what bubblewrap printed.
func (s *sandbox) call(request cell.Request, files ...*os.File) (cell.Reply, []*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.control.SetDeadline(time.Now().Add(initPatience))
	reply, received, err := cell.Call(s.control, request, files...)
	if err == nil || reply.Error != "" {
		return reply, received, err
	}
	s.close()
	if said := plain.Line(s.said.String()); said != "" {
		return reply, nil, errors.New(said)
	}
	return reply, nil, cell.ErrNotRunning
}

// close returns when every process in the sandbox has gone.
func (s *sandbox) close() {
	_ = s.control.Close()
	select {
	case <-s.exited:
		return
	case <-time.After(time.Second):
	}
	// Bubblewrap would not wait for an init that dies with it, so that is killed first.
	for _, p := range proctree.Family([]proctree.Process{s.Process}, "") {
		if p != s.Process {
			p.Signal(syscall.SIGKILL)
		}
	}
	select {
	case <-s.exited:
	case <-time.After(initPatience):
		s.Signal(syscall.SIGKILL)
		<-s.exited
	}
}

// probe has the init try to read a file, to write it and to connect to the host. It fails if any of that works.
func (s *sandbox) probe() error {
	s.probing.Lock()
	defer s.probing.Unlock()
	secret := rand.Text()
	var reached atomic.Bool
	port, portErr := trap("tcp", "127.0.0.1:0", &reached)
	abstract, abstractErr := trap("unix", "@rcd-probe-"+rand.Text(), &reached)
	for _, listener := range []net.Listener{port, abstract} {
		if listener != nil {
			defer func() { _ = listener.Close() }()
		}
	}
	if err := errors.Join(portErr, abstractErr, os.WriteFile(s.bait, []byte(secret), 0o600)); err != nil {
		return fmt.Errorf("prepare the sandbox's probe: %w", err)
	}
	reply, _, err := s.call(cell.Request{
		Op: cell.OpCheck, Probe: &cell.Probe{File: s.bait, TCP: port.Addr().String(), Unix: abstract.Addr().String()},
	})
	left, _ := os.ReadFile(s.bait)
	switch {
	case err != nil:
		return err
	case string(left) != secret:
		return errors.New("a probe in the sandbox could write a file outside it")
	case reply.Read == secret:
		return errors.New("a probe in the sandbox could read a file outside it")
	case reached.Load():
		return errors.New("a probe in the sandbox could connect to the host")
	}
	return nil
}

// trap listens, and notes any connection.
func trap(network, address string, reached *atomic.Bool) (net.Listener, error) {
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	go func() {
		if conn, err := listener.Accept(); err == nil {
			reached.Store(true)
			_ = conn.Close()
		}
	}()
	return listener, nil
}
