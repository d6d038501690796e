// Package mirror pictures a session's web pages in a headless browser on the machine, and passes taps on to them. It is
// for a device that cannot be given the real page, as through a relay that may carry only ciphertext.
//
// The page is an agent's code. So each viewer of each session gets a browser of its own, with an empty profile and a
// fence around its network. None of this is offered to agents.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rcd/internal/ports"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/config"
)

// The counters. docs/counters.md lists them.
const (
	countStarts  = "page_browser_starts"
	countFailed  = "page_pictures_failed"
	countEvicted = "page_browsers_evicted"
	countFenced  = "page_connections_refused"
	countSkipped = "page_events_skipped"
)

const (
	// maxMirrors bounds the browsers, each of which takes some hundred megabytes.
	maxMirrors = 2
	// idleLimit is how long after its last picture a browser is ended.
	idleLimit = 5 * time.Minute
	// showWithin covers the wait for a turn, a browser's start, the page's load and its picture.
	showWithin = time.Minute

	maxPath              = 4 << 10
	minScreen, maxScreen = 200, 1400
)

var errTooSlow = errors.New("the page did not answer within a minute")

// Options is what Mirrors works with.
type Options struct {
	Ports   *ports.Ports
	Browser config.Browser
	// Environ returns an environment with no keys. AgentMarker is the entry that gives a process an agent's rights.
	Environ     func() []string
	AgentMarker string
	// Origins returns the addresses at which devices reach this machine now.
	Origins func() []string
}

// Mirrors holds the browsers that are running.
type Mirrors struct {
	Options
	// turn is held while a picture is made or a browser is ended. One at a time spares the machine.
	turn chan struct{}
	// running is guarded by turn. The least recently used is first.
	running []*held
}

// A held is a mirror, and whose it is.
type held struct {
	*mirror
	sessionID, device string
	// used receives after each picture.
	used chan struct{}
}

// Register adds the op.
func Register(s *server.Server, o Options) {
	o.Ports.Counters.Declare(countStarts, countFailed, countEvicted, countFenced, countSkipped)
	m := &Mirrors{Options: o, turn: make(chan struct{}, 1)}
	_ = os.RemoveAll(m.profiles()) // what a crash has left
	server.HandleSession(s, protocol.ShowPage, server.Aside, o.Ports.Sessions.Resolve, m.show)
}

func (m *Mirrors) profiles() string { return filepath.Join(m.Ports.Paths.State, "pages") }

func (m *Mirrors) relayHosts() (hosts []string) {
	for _, origin := range m.Origins() {
		if address, err := url.Parse(origin); err == nil {
			hosts = append(hosts, strings.ToLower(address.Hostname()))
		}
	}
	return hosts
}

func (m *Mirrors) show(call *server.Call, s ports.Session, args protocol.PageArgs) (none protocol.Page, _ error) {
	args, err := checked(args)
	if err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeoutCause(call.Ctx, showWithin, errTooSlow)
	defer cancel()
	if err := m.Ports.Check(ctx, s.Record().ID, args.Port); err != nil {
		return none, err
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return none, protocol.Errorf(protocol.CodeUnavailable, "the machine is busy with other pages").Fix("try again")
	}
	h, err := m.mirrorFor(ctx, call.Actor, s, args.Port)
	if err != nil {
		m.Ports.Counters.Inc(countFailed)
		return none, err
	}
	page, err := h.show(ctx, args)
	if err != nil {
		m.Ports.Counters.Inc(countFailed)
		m.endLocked(h) // its page may have crashed, or be in an endless loop
		return none, protocol.Errorf(protocol.CodeFailed, "the page could not be pictured: %v", err).
			Fix("load it again, which starts a new browser")
	}
	select {
	case h.used <- struct{}{}:
	default:
	}
	return page, nil
}

// checked returns the arguments with their defaults, and the screen within bounds.
func checked(args protocol.PageArgs) (protocol.PageArgs, error) {
	args.Path = cmp.Or(args.Path, "/")
	args.Width, args.Height = min(max(args.Width, minScreen), maxScreen), min(max(args.Height, minScreen), maxScreen)
	// With its slash, nothing in a path can change the host before it.
	if args.Path[0] != '/' || len(args.Path) > maxPath {
		return args, protocol.Errorf(protocol.CodeInvalid, "a path starts with / and has at most %d KiB", maxPath>>10).
			Fix("write one such as /settings")
	}
	if tap := args.Tap; tap != nil && (min(tap.X, tap.Y) < 0 || max(tap.X, tap.Y) > 1) {
		return args, protocol.Errorf(protocol.CodeInvalid, "the tap is outside the picture").
			Fix("give its place as fractions from 0 to 1")
	}
	return args, nil
}

// mirrorFor returns a viewer's browser for a session, which it starts if need be. The caller has the turn.
func (m *Mirrors) mirrorFor(ctx context.Context, by protocol.Actor, s ports.Session, port int) (*held, error) {
	id := s.Record().ID
	theirs := func(h *held) bool { return h.sessionID == id && h.device == by.Device }
	if i := slices.IndexFunc(m.running, theirs); i >= 0 {
		h := m.running[i]
		select {
		case <-h.tab.gone:
			m.endLocked(h)
		default:
			m.running = append(slices.Delete(m.running, i, i+1), h)
			return h, nil
		}
	}
	err := s.Update(func(c *session.Change) error {
		c.Audit("show_page", by, strconv.Itoa(port))
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(m.running) == maxMirrors {
		m.Ports.Counters.Inc(countEvicted)
		m.endLocked(m.running[0])
	}
	started, err := m.start(ctx, id)
	if err != nil {
		return nil, err
	}
	h := &held{mirror: started, sessionID: id, device: by.Device, used: make(chan struct{}, 1)}
	m.running = append(m.running, h)
	m.Ports.Life.Go(func() {
		awaitDisuse(m.Ports.Life.Work, h.tab.gone, h.used, func() bool { return m.Ports.HasProcesses(s.Record()) })
		m.turn <- struct{}{}
		defer func() { <-m.turn }()
		m.endLocked(h)
	})
	return h, nil
}

// awaitDisuse returns when a browser has been idle for too long or has gone, its session has stopped, or ctx has ended.
func awaitDisuse(ctx context.Context, gone, used <-chan struct{}, sessionRuns func() bool) {
	idle := time.NewTimer(idleLimit)
	defer idle.Stop()
	for sessionRuns() {
		select {
		case <-time.After(time.Second):
		case <-used:
			idle.Reset(idleLimit)
		case <-idle.C:
			return
		case <-gone:
			return
		case <-ctx.Done():
			return
		}
	}
}

// endLocked ends a browser, unless that has been done. The caller has the turn.
func (m *Mirrors) endLocked(h *held) {
	if i := slices.Index(m.running, h); i >= 0 {
		h.end()
		m.running = slices.Delete(m.running, i, i+1)
	}
}
