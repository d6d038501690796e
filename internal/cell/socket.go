package cell

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"rcd/internal/cell/layer"
)

// A socket stays in the network where it was made, whichever process has it. So one that the init has made lets a
// process outside listen or connect in the cell.

// Dial connects to a server in a cell.
func Dial(ctx context.Context, l layer.Layer, address netip.AddrPort) (net.Conn, error) {
	conn, _, files, err := Ask(l, Request{Op: OpSocket, IPv6: address.Addr().Is6()})
	if err != nil {
		return nil, err
	}
	_ = conn.Close()
	return Connect(ctx, files, address)
}

// Connect connects the socket that answered an OpSocket, and closes the files.
func Connect(ctx context.Context, files []*os.File, address netip.AddrPort) (net.Conn, error) {
	defer CloseAll(files)
	fd, err := only(files)
	if err != nil {
		return nil, err
	}
	// This ends a wait for a server whose queue of connections is full.
	defer context.AfterFunc(ctx, func() { _ = syscall.Shutdown(fd, syscall.SHUT_RDWR) })()
	err = syscall.EINTR
	for errors.Is(err, syscall.EINTR) {
		err = syscall.Connect(fd, sockaddr(address))
	}
	if err != nil {
		return nil, err
	}
	return net.FileConn(files[0])
}

// Listen makes a listener of the socket that answered an OpSocket, and closes the files.
func Listen(files []*os.File, address netip.AddrPort) (net.Listener, error) {
	defer CloseAll(files)
	fd, err := only(files)
	if err != nil {
		return nil, err
	}
	_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	if err := syscall.Bind(fd, sockaddr(address)); err != nil {
		return nil, err
	}
	if err := syscall.Listen(fd, syscall.SOMAXCONN); err != nil {
		return nil, err
	}
	return net.FileListener(files[0])
}

func only(files []*os.File) (int, error) {
	fds := descriptors(files)
	if len(fds) != 1 {
		return 0, errors.New("the sandbox gave no socket")
	}
	return fds[0], nil
}

func sockaddr(address netip.AddrPort) syscall.Sockaddr {
	if address.Addr().Is6() {
		return &syscall.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	}
	return &syscall.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
}
