// Package farend identifies the process at the other end of a unix socket. It is apart from unixsock so that a holder
// can use it without package net.
package farend

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// PID returns the process at the other end, or zero if it is in a process
// namespace that this one cannot see. Another user's process is an error.
func PID(conn syscall.Conn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid, pid int
	var credErr error
	err = raw.Control(func(fd uintptr) { uid, pid, credErr = credentials(int(fd)) })
	err = errors.Join(err, credErr)
	if err != nil {
		return 0, fmt.Errorf("identify the socket's peer: %w", err)
	}
	if uid != os.Geteuid() {
		return 0, fmt.Errorf("the socket's peer is user %d, not this user", uid)
	}
	return pid, nil
}
