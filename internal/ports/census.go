package ports

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/ports/sockets"
	"rcd/internal/proctree"
)

const (
	maxProgramName = 40
	// strangerLooks is how often a socket must seem to be no session's before that is believed. One look can miss a
	// server that is just forking into the background.
	strangerLooks = 2
)

// A claim says whose a listening socket is.
type claim struct {
	sockets.Socket
	// session is empty unless every process that holds the socket is that one session's.
	session   string
	program   string
	processes []proctree.Process
	// holder is the descriptor by which processes[0] holds the socket.
	holder   sockets.Holder
	looks    int
	lookedAt time.Time
}

// A rigour is how old a census's findings may be.
type rigour time.Duration

const (
	remembered rigour = math.MaxInt64
	// lately is for a second look before a refusal, which a page can cause as often as it likes.
	lately        = rigour(time.Second)
	afresh rigour = 0
)

// A census finds the owners of sockets. That means reading every descriptor on the machine, so it remembers each answer
// for as long as the socket lasts.
type census struct {
	owners func() owners

	// listings counts those that have begun.
	listings atomic.Uint64

	mu    sync.Mutex
	known map[string]claim
	// latest holds the claims of the last listing that succeeded, and latestListing is that one's number.
	latest        []claim
	latestListing uint64
}

// look returns a claim for each socket of a listing that began after the call. A page opens hundreds of connections at
// once, and each is checked twice, so callers that have waited for the same listing to end share the next.
func (c *census) look(how rigour, list func() ([]sockets.Socket, error)) ([]claim, error) {
	begunBefore := c.listings.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if how != remembered || c.latestListing <= begunBefore {
		number := c.listings.Add(1)
		all, err := list()
		if err != nil {
			return nil, err
		}
		c.latest, c.latestListing = c.takeLocked(all, how), number
	}
	return slices.Clone(c.latest), nil
}

// takeLocked returns a claim for each of the sockets.
func (c *census) takeLocked(all []sockets.Socket, how rigour) []claim {
	var claims []claim
	var unsure []sockets.Socket
	for _, socket := range all {
		if old := c.known[socket.ID]; old.standsFor(socket) && rigour(time.Since(old.lookedAt)) < how {
			claims = append(claims, old)
		} else {
			unsure = append(unsure, socket)
		}
	}
	if len(unsure) > 0 {
		holders, owners := sockets.Holders(unsure), c.owners()
		for _, socket := range unsure {
			found := examine(socket, holders[socket.ID], owners)
			found.looks, found.lookedAt = c.known[socket.ID].looks+1, time.Now()
			claims = append(claims, found)
		}
	}
	c.known = make(map[string]claim, len(claims))
	for _, one := range claims {
		c.known[one.ID] = one
	}
	return claims
}

// standsFor reports whether an earlier claim is still true of a socket.
func (c claim) standsFor(socket sockets.Socket) bool {
	if c.session == "" {
		return c.looks >= strangerLooks
	}
	return socket.HeldBy(c.holder) && c.processes[0].Alive()
}

func examine(socket sockets.Socket, holders []sockets.Holder, owners owners) claim {
	found := claim{Socket: socket}
	for _, holder := range holders {
		process, _ := proctree.Find(holder.PID)
		owner := owners.of(holder.PID)
		switch {
		case !process.Alive():
			continue
		case owner == "", found.session != "" && found.session != owner:
			return claim{Socket: socket}
		case found.session == "":
			found.session, found.holder, found.program = owner, holder, programOf(holder.PID)
		}
		found.processes = append(found.processes, process)
	}
	return found
}

func programOf(pid int) string {
	// Linux marks a program whose file has been replaced, as a rebuild does.
	path := strings.TrimSuffix(proctree.Executable(pid), " (deleted)")
	return plain.Short(filepath.Base(path), maxProgramName)
}
