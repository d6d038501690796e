// Package confine decides what each confined session is given, starts its cell when a process needs that, and puts the
// cell's questions to a person. Package cell is the sandbox itself.
package confine

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"rcd/internal/agent/registry"
	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/cell"
	"rcd/internal/cell/layer"
	"rcd/internal/journal/store"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/remote/policy"
	"rcd/internal/session"
	"rcd/internal/state/attachment"
	"rcd/internal/state/config"
	"rcd/internal/state/home"
	"rcd/internal/state/keyfile"
)

// The counters. docs/counters.md lists them.
const (
	countFailed     = "sandboxes_failed"
	countRefused    = "confined_connections_refused"
	countLimited    = "confined_limits_reached"
	countLoginKept  = "confined_logins_not_taken"
	countUnfollowed = "confined_links_unfollowed"
)

// endGrace lets a warden write a login back, and the kernel flush the layer.
const endGrace = 30 * time.Second

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
}

// Sessions finds sessions.
type Sessions interface {
	Resolve(name string) (Session, error)
	// Around returns the session, in the trash or not, whose worktree holds a folder. It is nil if there is none.
	Around(dir string) (Session, error)
	// Recent includes every session that has an agent.
	Recent() []Session
	// NextChange returns a channel that closes when any session has changed.
	NextChange() <-chan struct{}
}

// Options is what Cells works with.
type Options struct {
	Sessions    Sessions
	Config      config.Confine
	Paths       home.Paths
	Agents      registry.Registry
	Keys        *keyfile.Ring
	Store       *store.Store
	Attachments *attachment.Store
	Life        *lifetime.Lifetime
	Counters    *counter.Set
	// Changed is called when Confining may have changed.
	Changed func()
}

// Cells holds what the daemon knows of the sandboxes.
type Cells struct {
	Options
	support support

	mu sync.Mutex
	// opening has the layers whose cell is being checked or started, each with a channel that closes when it has been.
	opening map[layer.Layer]chan struct{}
	watches map[layer.Layer]*watch
}

// New makes this process able to start programs in confined worktrees.
func New(o Options) *Cells {
	o.Counters.Declare(countFailed, countRefused, countLimited, countLoginKept, countUnfollowed)
	c := &Cells{Options: o, opening: map[layer.Layer]chan struct{}{}, watches: map[layer.Layer]*watch{}}
	proctree.ConfineWith(c.enter)
	return c
}

// Run takes up the cells that an earlier daemon started, and finds out whether new ones can be.
func (c *Cells) Run() {
	for _, s := range c.Sessions.Recent() {
		if l, confined := layerOf(s.Record()); confined {
			c.ensureWatched(l, s)
		}
	}
	_ = c.support.check(c.Life.Work)
	c.Changed()
}

// EndAll ends every cell, for a daemon that is to leave no process.
func (c *Cells) EndAll() { proctree.End(nil, c.marker(), endGrace, nil) }

func (c *Cells) marker() string { return "RCD_CELLS=" + c.Paths.State }

func layerOf(r *session.Record) (layer.Layer, bool) {
	if r.Tree == nil {
		return layer.Layer{}, false
	}
	return r.Tree.Layer()
}

// Admit marks a new session's draft as confined, if that is wanted or required. It fails if it cannot be.
func (c *Cells) Admit(r *session.Record, wanted bool) error {
	limits, _ := policy.Load() // a broken one refuses the session at the gate
	switch {
	case !wanted && !limits.Confined:
		return nil
	case r.Import != "":
		return protocol.Errorf(protocol.CodeInvalid, "an imported conversation cannot be confined").
			Fix("import it as it is, or start a new confined session")
	case r.Mode != protocol.ModeWorktree:
		const format = "a confined session needs worktree mode, and %s is in %s mode"
		return protocol.Errorf(protocol.CodeInvalid, format, r.Workspace, r.Mode).
			Fix("on the machine, run rcd --mode worktree there").Offer(protocol.StepAtMachine)
	}
	r.Confinement = &session.Confinement{}
	return c.checkSupport()
}

func (c *Cells) checkSupport() error {
	if c.support.known() == nil {
		return nil
	}
	defer c.Changed()
	return c.support.check(c.Life.Work)
}

// Prepare makes a session's cell ready for its agent, and returns the folder for the files that rcd writes for that.
// A cell that nothing uses is started anew if the session would now be given something else.
func (c *Cells) Prepare(r *session.Record) (folder string, _ error) {
	if !r.Confined() {
		return c.Paths.State, nil
	}
	l, confined := layerOf(r)
	if !confined {
		return "", protocol.Errorf(protocol.CodeFailed, "the session is confined, but %s is not", r.Dir).
			Fix("start a new session").Offer(protocol.StepNewSession)
	}
	s, err := c.sessionOf(l)
	if err != nil {
		return "", err
	}
	spec, err := c.plan(r)
	if err != nil {
		return "", err
	}
	return l.Shown(), c.open(l, s, &spec, false)
}

// enter implements proctree.Confiner.
func (c *Cells) enter(l layer.Layer, dir string, env []string) (enter, allowed []string, _ error) {
	s, err := c.sessionOf(l)
	if err == nil {
		err = c.open(l, s, nil, true)
	}
	if err != nil {
		return nil, nil, err
	}
	return []string{cell.EnterCommand, dir}, c.habitatOf(s.Record()).environ(env), nil
}

func (c *Cells) sessionOf(l layer.Layer) (Session, error) {
	s, err := c.Sessions.Around(l.Worktree())
	if s == nil && err == nil {
		err = protocol.Errorf(protocol.CodeNotFound, "no session has the confined worktree %s", l.Worktree()).
			Fix("on the machine, run: rcd repair").Offer(protocol.StepAtMachine)
	}
	return s, err
}

// open returns when a layer's cell runs and has passed its probe. wanted is nil if any cell will do.
func (c *Cells) open(l layer.Layer, s Session, wanted *cell.Spec, reserve bool) error {
	defer c.takeTurn(l)()
	var fingerprint string
	if wanted != nil {
		fingerprint = wanted.Fingerprint()
	}
	err := cell.Check(l, reserve, fingerprint)
	if errors.Is(err, cell.ErrNotRunning) {
		err = c.start(s.Record(), wanted, reserve)
	}
	if err == nil {
		c.ensureWatched(l, s)
		return nil
	}
	c.Counters.Inc(countFailed)
	if _, worded := errors.AsType[*protocol.Error](err); worded {
		return err
	}
	return protocol.Errorf(protocol.CodeUnavailable, "the session's sandbox cannot be used: %v", err).
		Fix("nothing runs there without it; run: rcd doctor").Offer(protocol.StepDoctor)
}

func (c *Cells) takeTurn(l layer.Layer) (done func()) {
	for {
		c.mu.Lock()
		busy := c.opening[l]
		if busy == nil {
			c.opening[l] = make(chan struct{})
		}
		c.mu.Unlock()
		if busy == nil {
			break
		}
		<-busy
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.opening[l])
		delete(c.opening, l)
	}
}

func (c *Cells) start(r *session.Record, spec *cell.Spec, reserve bool) error {
	if spec == nil {
		planned, err := c.plan(r)
		if err != nil {
			return err
		}
		spec = &planned
	}
	// The warden reaches hosts as the daemon would.
	env := slices.DeleteFunc(c.Keys.WithKeys(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return !strings.HasSuffix(name, "_PROXY") && name != "GORACE"
	})
	warden, err := cell.Start(*spec, append(env, c.marker(), "HOME="+os.Getenv("HOME")))
	if err != nil {
		return err
	}
	err = cell.Check(spec.Layer, reserve, "")
	if err == nil {
		return nil
	}
	warden.Wait(endGrace)
	defer c.Changed()
	return cmp.Or(c.support.check(c.Life.Work), err) // the machine may have changed, and that has the better remedy
}

// KeysFor returns those of the key file's variables that a session's agent may have.
func (c *Cells) KeysFor(r *session.Record) map[string]string {
	all := c.Keys.Keys()
	if !r.Confined() {
		return all
	}
	allowed, h := map[string]string{}, c.habitatOf(r)
	for name, value := range all {
		if h.passes(name, value) {
			allowed[name] = value
		}
	}
	return allowed
}
