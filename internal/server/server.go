// Package server speaks the protocol with the daemon's clients. It decides who may use which op, runs each command
// that changes something at most once, and sends the feeds that clients have asked for.
//
// Every op has a handler, which takes a [Call]. A call comes from a connection, or from the daemon itself through
// [Do].
package server

import (
	"encoding/json"
	"sync"

	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/journal/store"
	"rcd/internal/protocol"
)

// The server's counters. docs/counters.md lists them.
const (
	countClientsRefused    = "clients_refused"
	countClientsSlow       = "clients_too_slow"
	countCommandsForbidden = "commands_forbidden"
	countCommandsMalformed = "commands_malformed"
	countCommandsRefused   = "commands_refused"
	countCommandsRepeated  = "commands_repeated"
	countCommandsStale     = "commands_stale"
)

// Sessions is what the server needs to know of the daemon's sessions.
type Sessions interface {
	// ID returns the id of the listed session that a client has named.
	ID(name string) (string, error)
	// Filer is called before a command runs. It returns a function that says, afterwards, which session the
	// command's receipt is to be stored under, if any. A receipt can quote its session, and must go when that is
	// erased; so if it has been erased meanwhile, the function may also reword the receipt.
	Filer(args json.RawMessage) func(*protocol.Receipt) (session string)
}

// Options is what a Server works with.
type Options struct {
	Store    *store.Store
	Life     *lifetime.Lifetime
	Sessions Sessions
	Log      *zap.Logger
	Counters *counter.Set
	// DeviceName, if set, returns a paired device's present name.
	DeviceName func(id string) string
	// AllowStreams, if set, is asked about all that a stream's client sends. Its error is then that of the Read.
	AllowStreams func() error
}

// A Server holds the ops. All are registered before the first connection.
type Server struct {
	Options
	ops     map[string]handler
	unshown unshownChanges

	// mu is never held while a handler runs.
	mu          sync.Mutex
	connections map[Peer]int
	// running holds the commands in progress, by id. Each channel closes when its command ends.
	running map[string]chan struct{}
}

// New returns a Server with the ops that need nothing but the journal.
func New(o Options) *Server {
	s := &Server{
		Options: o, ops: map[string]handler{}, connections: map[Peer]int{}, running: map[string]chan struct{}{},
	}
	o.Counters.Declare(countClientsRefused, countClientsSlow, countCommandsForbidden, countCommandsMalformed,
		countCommandsRefused, countCommandsRepeated, countCommandsStale)
	Handle(s, protocol.Ping, InOrder, func(_ *Call, none protocol.None) (protocol.None, error) { return none, nil })
	HandleSession(s, protocol.History, InOrder, s.Sessions.ID, s.History)
	Handle(s, protocol.Follow, InOrder, s.follow)
	Handle(s, protocol.Unfollow, InOrder, s.unfollow)
	Handle(s, protocol.ReadBody, InOrder, s.readBody)
	return s
}
