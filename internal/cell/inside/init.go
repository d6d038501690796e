// Package inside has the first process of a cell, and the stand-in through which others get there.
package inside

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"rcd/internal/cell"
	"rcd/internal/proctree"
)

const (
	// controlFD is the socket to the warden.
	controlFD = 3
	// leftoverGrace is what a program's descendants get between SIGTERM and SIGKILL, once it has gone.
	leftoverGrace = 2 * time.Second
	probePatience = time.Second
	enterFiles    = 5
)

// Init is the cell's first process. It serves the warden until that goes, and the kernel then ends all the others.
func Init(processes string) error {
	runtime.GOMAXPROCS(1)
	proctree.SetName("rcd-cell")
	socket := os.NewFile(controlFD, "control")
	conn, err := net.FileConn(socket)
	if err != nil {
		return fmt.Errorf("only a warden starts a cell: %w", err)
	}
	_ = socket.Close()
	if err := errors.Join(closeInherited(), harden(), limitProcesses(processes)); err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), append(passed, syscall.SIGQUIT)...) // such as from pkill rcd
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	go func() {
		for range children {
			proctree.ReapEnded()
		}
	}()
	for warden := conn.(*net.UnixConn); ; {
		var request cell.Request
		files, err := cell.Receive(warden, &request)
		if err != nil {
			return nil //nolint:nilerr // the warden has gone, which is how a cell ends
		}
		reply, given := serve(request, files)
		_ = cell.Send(warden, reply, given...)
		cell.CloseAll(append(files, given...))
	}
}

// closeInherited closes what the daemon's own parent left open, which has come all this way. Go's own descriptors close
// on exec, and those do not.
func closeInherited() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > controlFD && flags == 0 {
			_ = unix.Close(fd)
		}
	}
	return err
}

// limitProcesses counts the cell's own alone, since it has a user namespace.
func limitProcesses(typed string) error {
	most, err := strconv.ParseUint(typed, 10, 64)
	if err != nil {
		return err
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil {
		return err
	}
	most = min(most, limit.Max)
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: most, Max: most})
}

func serve(request cell.Request, files []*os.File) (reply cell.Reply, given []*os.File) {
	var err error
	switch {
	case request.Op == cell.OpCheck && request.Probe != nil:
		reply.Read = probe(*request.Probe)
	case request.Op == cell.OpSocket:
		given, err = newSocket(request.IPv6)
	case request.Op == cell.OpEnter && request.Program != nil && len(files) == enterFiles:
		err = start(*request.Program, files)
	default:
		err = fmt.Errorf("the sandbox does not know the request %q", request.Op)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply, given
}

func start(p cell.Program, files []*os.File) error {
	if _, err := os.Stat(p.Dir); err != nil {
		return err
	}
	keeper, err := proctree.Spawn(context.Background(), proctree.Program{
		Argv: proctree.TetheredKeeper(p.Argv, "", leftoverGrace, p.Grouping), Self: true,
		Dir: p.Dir, Env: p.Env, Grouping: proctree.OwnSession,
		Stdin: files[0], Stdout: files[1], Stderr: files[2], ExtraFiles: files[3:],
	})
	if err == nil {
		keeper.Release()
	}
	return err
}

func newSocket(ipv6 bool) ([]*os.File, error) {
	family := syscall.AF_INET
	if ipv6 {
		family = syscall.AF_INET6
	}
	fd, err := syscall.Socket(family, syscall.SOCK_STREAM, 0) // it is closed before the next program starts
	if err != nil {
		return nil, err
	}
	return []*os.File{os.NewFile(uintptr(fd), "socket")}, nil
}

// probe tries what must fail, and returns what it could read. The warden looks for the rest from outside, since a
// process in the cell can put its own file or server in the same place.
func probe(p cell.Probe) string {
	for network, address := range map[string]string{"tcp": p.TCP, "unix": p.Unix} {
		if conn, err := net.DialTimeout(network, address, probePatience); err == nil {
			_ = conn.SetDeadline(time.Now().Add(probePatience))
			_, _ = conn.Read(make([]byte, 1)) // the warden closes it once it has taken note
			_ = conn.Close()
		}
	}
	const longest = 64
	var read []byte
	if file, err := os.OpenFile(p.File, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		_ = file.SetDeadline(time.Now().Add(probePatience))
		read, _ = io.ReadAll(io.LimitReader(file, longest))
		_ = file.Close()
	}
	_ = os.Truncate(p.File, 0)
	return string(read)
}
