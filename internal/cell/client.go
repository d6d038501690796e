package cell

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"rcd/internal/base/unixsock"
	"rcd/internal/cell/layer"
	"rcd/internal/proctree"
	"rcd/internal/state/statefile"
)

// patience bounds the wait for a warden. To end a cell the kernel flushes its disk, which can be slow.
const patience = time.Minute

// ErrNotRunning means that there is no cell, or that it is ending.
var ErrNotRunning = errors.New("the session's sandbox is not running")

func socketOf(l layer.Layer) string { return l.File("sock") }

func lockOf(l layer.Layer) string { return l.File("lock") }

// Ask opens a connection to a cell's warden with a request. The caller closes the connection and the files.
func Ask(l layer.Layer, request Request, files ...*os.File) (*net.UnixConn, Reply, []*os.File, error) {
	conn, err := unixsock.Dial(socketOf(l))
	if err != nil {
		return nil, Reply{}, nil, ErrNotRunning
	}
	_ = conn.SetDeadline(time.Now().Add(patience))
	reply, received, err := Call(conn, request, files...)
	_ = conn.SetDeadline(time.Time{})
	wentAway := err != nil && reply.Error == "" && !errors.Is(err, os.ErrDeadlineExceeded)
	if reply.Ending || wentAway {
		err = ErrNotRunning
	}
	if err != nil {
		_ = conn.Close()
		return nil, reply, nil, err
	}
	return conn, reply, received, nil
}

// Check has a running cell probe itself. See OpCheck, and Request for the arguments.
func Check(l layer.Layer, reserve bool, fingerprint string) error {
	conn, _, _, err := Ask(l, Request{Op: OpCheck, Reserve: reserve, Fingerprint: fingerprint})
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// Fingerprint differs between specs that would make different cells. It leaves out the copies, one of which an agent
// outside rewrites all the time.
func (s Spec) Fingerprint() string {
	s.Files = nil
	encoded, _ := json.Marshal(s)
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// Start starts a warden with an environment, once the layer's last one has gone. It does not wait for the cell: a
// Check does, and fails if that could not be made. The caller starts one for a layer at a time, and reaps it.
func Start(spec Spec, env []string) (warden proctree.Process, _ error) {
	lock, err := statefile.Lock(lockOf(spec.Layer))
	if err != nil {
		return warden, err
	}
	defer func() { _ = lock.Close() }()
	listener, err := unixsock.Listen(socketOf(spec.Layer))
	if err != nil {
		return warden, err
	}
	defer func() { _ = listener.Close() }()
	socket, socketErr := listener.File()
	theirs, ours, pipeErr := os.Pipe()
	defer CloseAll([]*os.File{socket, theirs, ours})
	if err := errors.Join(socketErr, pipeErr); err != nil {
		return warden, err
	}
	child, err := proctree.Spawn(context.Background(), proctree.Program{
		Argv: []string{"rcd", WardenCommand, spec.Layer.Slug}, Self: true, Env: env, Dir: "/",
		Stdin: theirs, ExtraFiles: []*os.File{lock, socket}, Grouping: proctree.OwnSession,
	})
	if err != nil {
		return warden, fmt.Errorf("start the sandbox's warden: %w", err)
	}
	child.Release()
	_ = theirs.Close()
	_ = json.NewEncoder(ours).Encode(spec) // a warden that gets none exits, which the Check reports
	return child.Process, nil
}

// Close ends a layer's cell with all that runs in it, if there is one, and waits for that.
func Close(l layer.Layer) {
	if conn, _, _, err := Ask(l, Request{Op: OpClose}); err == nil {
		_ = conn.SetDeadline(time.Now().Add(patience))
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}
	// One that was ending by itself still writes to the layer, until it lets go of the lock.
	if lock, err := statefile.Lock(lockOf(l)); err == nil {
		_ = lock.Close()
	}
}
