package holder

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// A holder's sockets are plain files. With package net, it could not start before the rest of the program is
// initialised; rcd/cmd/rcd/early says why it does.

// Inherit takes what the daemon gives a holder of any kind: its lock, its listening socket, and instructions for spec.
func Inherit(spec any) (listener *os.File, _ error) {
	const lockFD, socketFD = 3, 4
	address, err := syscall.Getsockname(socketFD)
	if _, isUnix := address.(*syscall.SockaddrUnix); err != nil || !isUnix {
		return nil, errors.New("only the daemon starts a holder")
	}
	syscall.CloseOnExec(lockFD)
	syscall.CloseOnExec(socketFD)
	if err := json.NewDecoder(os.Stdin).Decode(spec); err != nil {
		return nil, fmt.Errorf("read the holder's instructions: %w", err)
	}
	return pollable(socketFD)
}

// pollable returns a socket that has deadlines, and whose waits take no thread.
func pollable(fd int) (*os.File, error) {
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

func acceptOn(listener *os.File) (*os.File, error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	var accepted int
	var acceptErr error
	err = raw.Read(func(fd uintptr) (done bool) {
		syscall.ForkLock.RLock() // an agent that inherited the connection could answer its own requests
		defer syscall.ForkLock.RUnlock()
		accepted, _, acceptErr = syscall.Accept(int(fd))
		if acceptErr == nil {
			syscall.CloseOnExec(accepted)
		}
		return !errors.Is(acceptErr, syscall.EAGAIN)
	})
	if err = errors.Join(err, acceptErr); err != nil {
		return nil, err
	}
	return pollable(accepted)
}

// sendDescriptor passes a descriptor to the other end, with an empty line to carry it.
func sendDescriptor(socket *os.File, descriptor int) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Write(func(fd uintptr) (done bool) {
		sendErr = syscall.Sendmsg(int(fd), []byte("\n"), syscall.UnixRights(descriptor), nil, 0)
		return !errors.Is(sendErr, syscall.EAGAIN) && !errors.Is(sendErr, syscall.EINTR)
	})
	return errors.Join(err, sendErr)
}
