// Package preview shows the pages that a session's servers serve, in a browser that can reach the embedded relay.
//
// A previewed page is an agent's code, so each preview has an origin of its own, which is never the app's. A person
// asks for a link, the link buys one browser a pass, and the pass is a cookie that the server never sees. All of it is
// in memory, and ends with the daemon.
package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"unicode"

	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/protocol"
	"rcd/internal/relay/wire"
	"rcd/internal/remote/door"
	"rcd/internal/server"
	"rcd/internal/session"
)

// The counters. docs/counters.md lists them.
const (
	countUnavailable    = "previews_unavailable"
	countEvicted        = "preview_evictions"
	countLinksRefused   = "preview_links_refused"
	countNoPass         = "preview_strangers_refused"
	countForeign        = "preview_foreign_refused"
	countWorkers        = "preview_workers_refused"
	countCookiesDropped = "preview_cookies_dropped"
	countConnections    = "preview_connections_refused"
	countServerFailures = "preview_server_failures"
)

const (
	// maxPreviews bounds the listeners, and the programs that hold their tunnels.
	maxPreviews = 16
	maxPath     = 2048
)

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
}

// Ports knows which ports are a session's own.
type Ports interface {
	Check(ctx context.Context, sessionID string, port int) error
	Dial(ctx context.Context, sessionID string, port int) (net.Conn, error)
}

// Reach knows how devices get to the machine.
type Reach interface {
	PreviewAddress(origin string, atDesk bool) (address, whyNot string)
	OpenDoor(ctx context.Context, address string) (*door.Door, error)
	Paired(device string) bool
}

// Options is what Previews works with.
type Options struct {
	// Find returns the listed session that a client has named.
	Find     func(name string) (Session, error)
	Ports    Ports
	Reach    Reach
	Counters *counter.Set
	Log      *zap.Logger
}

// Previews holds the previews that are open. With none it has no listener, goroutine or timer.
type Previews struct {
	Options
	life context.Context
	end  context.CancelFunc
	// sockets has a place for each connection from a browser, to any preview.
	sockets chan struct{}

	// opening lets one link be made at a time. It is held while a tunnel opens, so no ending may take it.
	opening sync.Mutex
	mu      sync.Mutex
	open    []*preview
}

// New returns a Previews with none open.
func New(o Options) *Previews {
	o.Counters.Declare(countUnavailable, countEvicted, countLinksRefused, countNoPass, countForeign, countWorkers,
		countCookiesDropped, countConnections, countServerFailures)
	ps := &Previews{Options: o, sockets: make(chan struct{}, maxSockets)}
	ps.life, ps.end = context.WithCancel(context.Background())
	return ps
}

// Register adds the op.
func (ps *Previews) Register(s *server.Server) {
	server.HandleSession(s, protocol.OpenPreview, server.Aside, ps.Find, ps.handleOpen)
}

func (ps *Previews) handleOpen(call *server.Call, s Session, args protocol.PreviewArgs) (protocol.PreviewLink, error) {
	var none protocol.PreviewLink
	args, err := normalize(args)
	if err != nil {
		return none, err
	}
	id := s.Record().ID
	if err := ps.Ports.Check(call.Ctx, id, args.Port); err != nil {
		return none, err
	}
	address, whyNot := ps.Reach.PreviewAddress(args.Origin, call.Actor.Device == "")
	if whyNot != "" {
		ps.Counters.Inc(countUnavailable)
		return protocol.PreviewLink{WhyNot: whyNot}, nil
	}
	err = s.Update(func(c *session.Change) error {
		c.AuditPreview(fmt.Sprintf("port %d through %s", args.Port, address), call.Actor)
		return nil
	})
	if err != nil {
		return none, err
	}
	url, err := ps.makeLink(subject{id, args.Port, address}, call.Actor.Device, args.Path)
	return protocol.PreviewLink{URL: url}, err
}

func normalize(args protocol.PreviewArgs) (_ protocol.PreviewArgs, err error) {
	args.Path = cmp.Or(args.Path, "/")
	switch {
	case args.Port < 1 || args.Port > 65535:
		return args, protocol.Errorf(protocol.CodeInvalid, "%d is not a port", args.Port).
			Fix("give one from 1 to 65535")
	case len(args.Path) > maxPath:
		return args, protocol.Errorf(protocol.CodeTooLarge, "the path is over %d bytes", maxPath).
			Fix("open a shorter one, and go on from there")
	case !strings.HasPrefix(args.Path, "/") || strings.ContainsFunc(args.Path, unicode.IsControl):
		return args, protocol.Errorf(protocol.CodeInvalid, "the path must start with / and have no control character").
			Fix("write it like /shop?page=2")
	case args.Origin == "":
		return args, nil
	}
	args.Origin, err = wire.Origin(args.Origin)
	if err != nil {
		return args, protocol.Errorf(protocol.CodeInvalid, "%v", err).Fix("give one of this machine's addresses")
	}
	return args, nil
}

// makeLink returns a link for a device, or for the desk if that is empty. It opens the preview if it is not open.
func (ps *Previews) makeLink(what subject, device, path string) (url string, _ error) {
	ps.opening.Lock()
	defer ps.opening.Unlock()
	p, token, isNew := ps.issue(what, device, path)
	// A revocation from now on finds the link. One that came before is found here.
	if device != "" && !ps.Reach.Paired(device) {
		p.passes.revoke(func(holder string) bool { return holder == device })
	}
	if isNew {
		if err := ps.start(p); err != nil {
			return "", err
		}
	}
	if !p.passes.isOpen(token) {
		return "", errEnded
	}
	return p.door.Origin + pathOpen + "#" + token, nil
}

var errEnded = protocol.Errorf(protocol.CodeUnavailable, "the preview was ended while it was opening").
	Fix("open it again")

// issue makes a link's token in the subject's preview. A new preview is listed before it has a door, so that the end of
// its session or device also ends the wait for a tunnel.
func (ps *Previews) issue(what subject, device, path string) (_ *preview, token string, isNew bool) {
	for _, p := range ps.where(func(p *preview) bool { return p.subject == what }) {
		if token, ok := p.passes.issue(device, path); ok {
			return p, token, false
		}
	}
	p := newPreview(ps, what)
	token, _ = p.passes.issue(device, path) // fails only once the daemon is ending, and then so does the door
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.open = append(ps.open, p)
	return p, token, true
}

// start gives a new preview its door, and serves it.
func (ps *Previews) start(p *preview) (err error) {
	p.door, err = ps.openDoor(p)
	if err != nil {
		p.finish()
		return err
	}
	go p.run()
	if !p.door.AwaitReachable(pathOpen) {
		ps.Counters.Inc("round_trips_failed")
	}
	return nil
}

// openDoor makes room where it must, by ending the preview that has gone unused for longest.
func (ps *Previews) openDoor(p *preview) (*door.Door, error) {
	awaitAll(ps.where(func(other *preview) bool { return other != p && other.life.Err() != nil }))
	if others := ps.where(func(other *preview) bool { return other != p }); len(others) >= maxPreviews {
		ps.evict(others)
	}
	for p.life.Err() == nil {
		d, err := ps.Reach.OpenDoor(p.life, p.address)
		rivals := ps.where(func(other *preview) bool { return other != p && other.address == p.address })
		if !errors.Is(err, door.ErrNoneFree) || len(rivals) == 0 {
			return d, err
		}
		ps.evict(rivals)
	}
	return nil, errEnded
}

func (ps *Previews) evict(among []*preview) {
	oldest := slices.MinFunc(among, func(a, b *preview) int { return a.passes.lastUse().Compare(b.passes.lastUse()) })
	ps.Counters.Inc(countEvicted)
	oldest.end()
	<-oldest.gone
}

// EndSession ends a session's previews, with their connections. await returns once their doors are gone too.
func (ps *Previews) EndSession(id string) (await func()) {
	found := ps.where(func(p *preview) bool { return p.session == id })
	for _, p := range found {
		p.end()
	}
	return func() { awaitAll(found) }
}

// EndDevice ends the links and passes that a device asked for, with their connections. Those made at the desk end too,
// since nobody knows which device opened them.
func (ps *Previews) EndDevice(id string) {
	for _, p := range ps.where(nil) {
		p.passes.revoke(func(holder string) bool { return holder == id || holder == "" })
	}
}

// Close ends every preview, and returns once nothing of them is left. None can be opened afterwards.
func (ps *Previews) Close() {
	ps.end()
	awaitAll(ps.where(nil))
}

// where returns the previews that match, or all of them for nil.
func (ps *Previews) where(matches func(*preview) bool) []*preview {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ps.open), func(p *preview) bool { return matches != nil && !matches(p) })
}

func (ps *Previews) forget(p *preview) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.open = slices.DeleteFunc(ps.open, func(other *preview) bool { return other == p })
}

func awaitAll(previews []*preview) {
	for _, p := range previews {
		<-p.gone
	}
}
