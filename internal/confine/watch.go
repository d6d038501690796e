package confine

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"

	"rcd/internal/cell"
	"rcd/internal/cell/gateway"
	"rcd/internal/cell/layer"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

// maxBlockedNotices bounds what one cell can put in a transcript by trying addresses.
const maxBlockedNotices = 8

// A watch is the daemon's connection to one cell's warden.
type watch struct {
	cells   *Cells
	session Session
	conn    *net.UnixConn
	init    proctree.Process

	mu sync.Mutex
	// told holds the hosts and files that the transcript has a notice about.
	told []string
}

// Network returns the first process of a session's cell, and so its network, if one is running.
func (c *Cells) Network(sessionID string) (layer.Layer, proctree.Process, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for l, w := range c.watches {
		if w.session.Record().ID == sessionID {
			return l, w.init, true
		}
	}
	return layer.Layer{}, proctree.Process{}, false
}

func (c *Cells) ensureWatched(l layer.Layer, s Session) {
	c.mu.Lock()
	current := c.watches[l]
	c.mu.Unlock()
	if current != nil && current.init.Alive() {
		return
	}
	conn, reply, _, err := cell.Ask(l, cell.Request{Op: cell.OpWatch})
	if err != nil {
		return // with no cell there is nothing to watch
	}
	w := &watch{cells: c, session: s, conn: conn, init: reply.Init}
	c.mu.Lock()
	c.watches[l] = w
	c.mu.Unlock()
	started := c.Life.TryGo(func() {
		w.serve()
		c.forget(l, w)
		if c.Life.Life.Err() == nil && !reply.Init.Alive() {
			reply.Warden.Wait(endGrace)
		}
	})
	if !started {
		_ = conn.Close()
		c.forget(l, w)
	}
}

func (c *Cells) forget(l layer.Layer, w *watch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watches[l] == w {
		delete(c.watches, l)
	}
}

// serve returns when the cell or the daemon has ended.
func (w *watch) serve() {
	ctx, cancel := context.WithCancel(w.cells.Life.Life)
	var answering sync.WaitGroup
	defer answering.Wait()
	defer cancel()
	context.AfterFunc(ctx, func() { _ = w.conn.Close() })
	for {
		var event cell.Event
		if _, err := cell.Receive(w.conn, &event); err != nil {
			return
		}
		switch event.Kind {
		case cell.Asks:
			answering.Go(func() { w.answer(ctx, event.Host) }) // the warden bounds how many
		case cell.Blocked:
			w.blocked(event.Host)
		case cell.Crowded:
			w.cells.Counters.Inc(countRefused)
			w.warnOnce(string(event.Kind), fmt.Sprintf("A connection to %s was refused, since %d other hosts wait for "+
				"your verdict. Answer those, and have the agent try again.", event.Host, cell.MaxAsks))
		case cell.LoginTooLarge:
			w.cells.Counters.Inc(countLoginKept)
			w.warn(fmt.Sprintf("%s is over %d MiB, so the session does not get the login in it. Log in afresh on "+
				"the machine.", event.Text, cell.MaxLogin>>20))
		case cell.Limited:
			w.cells.Counters.Inc(countLimited)
			w.warn(event.Text)
		case cell.LoginKept:
			w.cells.Counters.Inc(countLoginKept)
			w.warnOnce(event.Text, fmt.Sprintf("The session changed more than the tokens in %s. "+
				"That part was undone, and your own file does not have it.", event.Text))
		}
	}
}

func (w *watch) answer(ctx context.Context, host string) {
	verdict := w.judge(ctx, host)
	if ctx.Err() != nil {
		return // the next daemon is asked again
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = cell.Send(w.conn, verdict)
}

func (w *watch) judge(ctx context.Context, host string) cell.Verdict {
	c, verdict := w.cells, cell.Verdict{Host: host}
	h, _ := gateway.ParseHost(host) // the warden has spelled it
	_, listed := gateway.Find(c.listed(), h)
	_, unneeded := gateway.Find(rules(c.habitatOf(w.session.Record()).Unneeded, false), h)
	switch {
	case listed:
		verdict.Allowed, verdict.Private = true, true
	case h.Private():
		w.blocked(host)
	case c.allowed(w.session.Record(), host):
		verdict.Allowed = true
	case unneeded || slices.Contains(w.session.Record().HostVerdicts().Denied, host):
		c.Counters.Inc(countRefused)
	default:
		verdict.Allowed = w.ask(ctx, host)
	}
	return verdict
}

// ask waits for the verdict on a host's card. It outlasts the connection that caused it, since programs try again.
func (w *watch) ask(ctx context.Context, host string) (allowed bool) {
	c, s := w.cells, w.session
	_ = s.Update(func(change *session.Change) error { // if that fails, there is no card and no leave
		change.Confining().AskAboutHost(host)
		return nil
	})
	for {
		changed := c.Sessions.NextChange()
		if !s.Record().AsksAboutHost(host) {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
	if c.allowed(s.Record(), host) {
		return true
	}
	c.Counters.Inc(countRefused)
	_ = s.Update(func(change *session.Change) error {
		change.Confining().NoteRefused(host)
		return nil
	})
	return false
}

func (w *watch) blocked(host string) {
	w.cells.Counters.Inc(countRefused)
	w.warnOnce(host, fmt.Sprintf("A connection to %s was refused. A confined session reaches this machine and "+
		"private addresses only if confine.hosts in config.toml lists them.", host))
}

func (w *watch) warnOnce(subject, text string) {
	w.mu.Lock()
	fresh := !slices.Contains(w.told, subject) && len(w.told) < maxBlockedNotices
	if fresh {
		w.told = append(w.told, subject)
	}
	w.mu.Unlock()
	if fresh {
		w.warn(text)
	}
}

func (w *watch) warn(text string) {
	_ = w.session.Update(func(c *session.Change) error { // the counter has it in any case
		c.Notice(protocol.LevelWarning, text)
		return nil
	})
}
