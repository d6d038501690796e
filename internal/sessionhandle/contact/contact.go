// Package contact is the way to the daemon for the processes that outlive it, other than an agent's holder: they take
// their socket as that does, and must tell the daemon from whatever else connects.
package contact

import (
	"net"

	"rcd/internal/base/unixsock"
	"rcd/internal/base/unixsock/farend"
	"rcd/internal/sessionhandle/holder"
)

// Inherit takes the lock and the socket that the daemon has passed on, and reads its instructions into spec.
func Inherit(spec any) (*net.UnixListener, error) {
	socket, err := holder.Inherit(spec)
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	return listener.(*net.UnixListener), nil
}

// IsDaemon reports whether a process listens on the daemon's socket, and runs below no holder in any of folders.
func IsDaemon(pid int, socket string, folders ...string) bool {
	for _, folder := range folders {
		if held, err := holder.Holds(folder, pid); held || err != nil {
			return false
		}
	}
	conn, err := unixsock.Dial(socket)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	listening, err := farend.PID(conn)
	return err == nil && listening == pid
}
