// Package unixsock listens on and dials unix sockets at paths of any length.
package unixsock

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"rcd/internal/base/unixsock/farend"
)

// maxPath is the shorter of Linux's and macOS's limits on a socket address.
const maxPath = 103

// Listen replaces whatever is at path, so the caller must hold the lock that
// guards it. Closing the listener leaves the file.
func Listen(path string) (*net.UnixListener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := viaShortPath(path, func(addr *net.UnixAddr) (*net.UnixListener, error) {
		return net.ListenUnix("unix", addr)
	})
	if err == nil {
		listener.SetUnlinkOnClose(false)
	}
	return listener, err
}

// Dial connects to the socket at path, if this user listens there.
func Dial(path string) (*net.UnixConn, error) {
	conn, err := viaShortPath(path, func(addr *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, addr)
	})
	if err != nil {
		return nil, err
	}
	if _, err := farend.PID(conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// viaShortPath reaches a long path through a private, short-lived link to its folder.
func viaShortPath[T any](path string, use func(*net.UnixAddr) (T, error)) (none T, _ error) {
	if len(path) > maxPath {
		short, err := os.MkdirTemp("/tmp", "rcd") // TMPDIR may be long too
		if err != nil {
			return none, err
		}
		defer func() { _ = os.RemoveAll(short) }()
		link := filepath.Join(short, "d")
		if err := os.Symlink(filepath.Dir(path), link); err != nil {
			return none, err
		}
		path = filepath.Join(link, filepath.Base(path))
	}
	return use(&net.UnixAddr{Name: path, Net: "unix"})
}
