package worktree

import (
	"context"
	"fmt"
	"net"

	"rcd/internal/protocol"
)

// Sessions get their ports from below every system's ephemeral range.
const (
	lowestPort = 20000
	portsEach  = 10
	portRanges = 1000
)

// Ports is a range of ports, named by its first.
type Ports int

// FreePorts returns the first range that is not taken and in which nothing listens.
func FreePorts(ctx context.Context, taken map[Ports]bool) (Ports, error) {
	for i := range portRanges {
		if p := Ports(lowestPort + i*portsEach); !taken[p] && p.free(ctx) {
			return p, nil
		}
	}
	return 0, protocol.Errorf(protocol.CodeLimit, "all %d port ranges belong to sessions or are in use", portRanges).
		Fix("remove sessions and purge them from the trash")
}

func (p Ports) free(ctx context.Context) bool {
	for port := p; port < p+portsEach; port++ {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return false
		}
		_ = listener.Close()
	}
	return true
}

// Env announces the range to an agent or a setup command. Most dev servers honour PORT.
func (p Ports) Env() []string {
	return []string{fmt.Sprint("PORT=", p), fmt.Sprint("RCD_PORT_FIRST=", p), fmt.Sprint("RCD_PORT_LAST=", p+portsEach-1)}
}
