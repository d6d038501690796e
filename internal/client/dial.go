package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"rcd/internal/base/unixsock"
	"rcd/internal/base/unixsock/farend"
	"rcd/internal/protocol"
)

const (
	// greetWithin is how long a daemon has to greet a new connection. A running one takes
	// milliseconds, whatever its commands are doing; the rest is for one that is still starting.
	greetWithin = 10 * time.Second
	// checkEvery is how often a connection that has heard nothing checks that the daemon still runs.
	checkEvery = 5 * time.Second
)

// An opener connects to the daemon. It returns the daemon's process id, or 0 if that is not known.
type opener func() (conn io.ReadWriteCloser, pid int, err error)

// Dial connects to the daemon at a unix socket. If the daemon stops answering, then or later, the
// error is ErrUnresponsive. A command may take any time while the daemon runs.
func Dial(ctx context.Context, socket string) (*Client, error) {
	return dial(ctx, func() (io.ReadWriteCloser, int, error) {
		conn, err := unixsock.Dial(socket)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
			return nil, 0, ErrNoDaemon
		case errors.Is(err, syscall.EAGAIN): // the kernel's queue of connections to accept is full
			return nil, 0, unresponsive(0)
		case err != nil:
			return nil, 0, fmt.Errorf("connect to the daemon: %w", err)
		}
		pid, _ := farend.PID(conn) // only the remedy's wording needs it
		return conn, pid, nil
	})
}

func dial(ctx context.Context, open opener) (*Client, error) {
	c, err := open.greeted(ctx)
	if err != nil {
		return nil, err
	}
	// What rcd run shows comes from the daemon in the same process, which it could never see suspended.
	if c.daemonPID == os.Getpid() {
		return c, nil
	}
	life, end := context.WithCancel(context.Background())
	c.stopChecks = end
	c.checks.Go(func() { c.checkWhileQuiet(life, open) })
	return c, nil
}

func (open opener) greeted(ctx context.Context) (*Client, error) {
	conn, pid, err := open()
	if err != nil {
		return nil, err
	}
	return awaitGreeting(ctx, conn, pid)
}

// checkWhileQuiet ends the connection once the daemon no longer greets a new one. A ping would not
// do: it waits behind this connection's commands, so a slow command would look like a dead daemon.
func (c *Client) checkWhileQuiet(ctx context.Context, open opener) {
	for {
		c.heard.Store(false)
		select {
		case <-time.After(checkEvery):
		case <-c.done:
			return
		}
		if c.heard.Load() {
			continue
		}
		other, err := open.greeted(ctx)
		if err == nil {
			other.Close()
		}
		// A refusal is an answer too, and a daemon that has gone closes this connection by itself.
		if errors.Is(err, ErrUnresponsive) && !c.heard.Load() {
			c.fail(err)
			return
		}
	}
}

// withPatience returns a context that ends with cause once this process has run for greetWithin. It
// counts ticks, so that a command that was suspended, with Ctrl-Z say, does not blame the daemon.
func withPatience(ctx context.Context, cause error) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for range greetWithin / time.Second {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
				return
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}

// unresponsiveError is ErrUnresponsive with a remedy.
type unresponsiveError struct{ advice *protocol.Error }

func (e unresponsiveError) Error() string   { return e.advice.Error() }
func (e unresponsiveError) Unwrap() []error { return []error{e.advice, ErrUnresponsive} }

func unresponsive(pid int) error {
	advice := protocol.Errorf(protocol.CodeUnavailable, "%v: it is suspended, stuck or still starting", ErrUnresponsive)
	if pid == 0 {
		return unresponsiveError{advice.Fix(
			"on its machine, resume its process with kill -CONT, or end it with kill -KILL and start it again; " +
				"agents keep running")}
	}
	return unresponsiveError{advice.Fix(
		"resume it with kill -CONT %d, or end it with kill -KILL %d and start it again; agents keep running", pid, pid)}
}
