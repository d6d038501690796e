package host

import (
	"io"

	"rcd/internal/base/unixsock"
)

// Hook hands an agent's call of a hook to the channel that listens on socket, and prints the reply. It never fails,
// since the agent would show that: with no reply, the agent goes on as it would without the hook.
func Hook(socket string, call io.Reader, reply io.Writer) {
	conn, err := unixsock.Dial(socket)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	if _, err := io.Copy(conn, call); err == nil {
		_, _ = io.Copy(reply, conn)
	}
}
