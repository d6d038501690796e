package sharing

import (
	"context"
	"fmt"
	"net"

	"golang.org/x/sys/unix"

	"rcd/internal/agent"
	"rcd/internal/base/unixsock"
	"rcd/internal/base/unixsock/farend"
)

// Listen opens a socket for the terminal program alone, until ctx ends. That program is in the host's session, in the
// sense of setsid. An agent runs its commands in other sessions, and no process can join one.
func Listen(ctx context.Context, desk agent.Desk, path string) (net.Listener, error) {
	socket, err := unixsock.Listen(path)
	if err != nil {
		return nil, fmt.Errorf("listen for the terminal program: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return listener{socket, desk}, nil
}

type listener struct {
	*net.UnixListener
	desk agent.Desk
}

func (l listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if isOfThisSession(conn) {
			return conn, nil
		}
		l.desk.Report(agent.Refused{What: "a connection to the terminal program's socket", Routine: true})
		_ = conn.Close()
	}
}

func isOfThisSession(conn *net.UnixConn) bool {
	pid, err := farend.PID(conn)
	if err != nil || pid <= 0 { // to Getsid, 0 means this process
		return false
	}
	theirs, theirErr := unix.Getsid(pid)
	ours, ourErr := unix.Getsid(0)
	return theirErr == nil && ourErr == nil && theirs == ours
}
