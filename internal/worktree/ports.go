package worktree

import (
	"errors"
	"fmt"
	"syscall"
)

// Sessions get their ports from below every system's ephemeral range.
const (
	lowestPort = 20000
	portsEach  = 10
	portRanges = 1000
)

// Ports is a range of ports, named by its first. Zero is no range.
type Ports int

// FreePorts returns the first range that is not taken and in which nothing listens, if there is one.
func FreePorts(taken map[Ports]bool) Ports {
	for i := range portRanges {
		if p := Ports(lowestPort + i*portsEach); !taken[p] && p.free() {
			return p
		}
	}
	return 0
}

func (p Ports) free() bool {
	for port := int(p); port < int(p)+portsEach; port++ {
		if inUse(syscall.AF_INET, &syscall.SockaddrInet4{Port: port}) ||
			inUse(syscall.AF_INET6, &syscall.SockaddrInet6{Port: port}) {
			return false
		}
	}
	return true
}

// inUse binds the wildcard address, which conflicts with a server on any address. It does not use net.Listen: that
// sets SO_REUSEADDR, with which macOS lets a wildcard and a particular address share a port, and listening would have
// its firewall ask the user.
func inUse(family int, wildcard syscall.Sockaddr) bool {
	syscall.ForkLock.RLock() // a child that started meanwhile would keep the port
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false // the system lacks this family
	}
	defer func() { _ = syscall.Close(socket) }()
	return errors.Is(syscall.Bind(socket, wildcard), syscall.EADDRINUSE)
}

// All lists the range's ports.
func (p Ports) All() (ports []int) {
	for i := 0; p != 0 && i < portsEach; i++ {
		ports = append(ports, int(p)+i)
	}
	return ports
}

// Env announces the range to an agent or a setup command. Most dev servers honour PORT.
func (p Ports) Env() []string {
	if p == 0 {
		return nil
	}
	return []string{
		fmt.Sprint("PORT=", p), fmt.Sprint("RCD_PORT_FIRST=", p), fmt.Sprint("RCD_PORT_LAST=", p+portsEach-1),
	}
}
