package supervisor

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"rcd/internal/protocol"
)

// A watcher is what one client has been told of the machine and its sessions.
type watcher struct {
	c    *connection
	only string
	// synced is sent at the end of the first look, and is nil afterwards.
	synced *protocol.Synced
	// sent has nil for a session of which the client has an older view.
	sent       map[string]*protocol.Session
	machine    protocol.Machine
	machineRev uint64
}

func (d *Daemon) watch(r *request, args protocol.WatchArgs) (none protocol.None, _ error) {
	r.conn.watching.end()
	w := &watcher{c: r.conn, only: args.Session}
	w.resume(args.Since)
	r.after = func() { r.conn.watching = r.conn.startFeed(w.look) }
	return none, nil
}

func (d *Daemon) storeView(s *session, view *protocol.Session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.viewRev++
	if s.viewRev = d.viewRev; view == nil {
		d.removalRev = d.viewRev
	}
	s.view.Store(view)
}

// resume notes what a client with that mark has. Nothing remembers which sessions
// were removed, so after a removal it starts afresh, as it does with another daemon.
func (w *watcher) resume(mark string) {
	d := w.c.d
	life := fmt.Sprint(d.started.UnixNano(), ".")
	number, thisLife := strings.CutPrefix(mark, life)
	since, err := strconv.ParseUint(number, 10, 64)
	d.mu.Lock()
	defer d.mu.Unlock()
	w.synced = &protocol.Synced{Mark: fmt.Sprint(life, d.viewRev), Partial: thisLife && err == nil && d.removalRev <= since && since <= d.viewRev}
	if !w.synced.Partial {
		return
	}
	w.sent = map[string]*protocol.Session{}
	for _, s := range d.sessions {
		if view := s.view.Load(); view != nil && !w.ignores(s) {
			if s.viewRev > since {
				view = nil
			}
			w.sent[s.id] = view
		}
	}
}

func (w *watcher) ignores(s *session) bool { return w.only != "" && w.only != s.id }

func (w *watcher) look(context.Context) <-chan struct{} {
	c, d := w.c, w.c.d
	rev, changed := d.changes()
	if w.synced != nil || rev != w.machineRev {
		if machine := d.machine(); !reflect.DeepEqual(machine, w.machine) {
			w.machine, machine.Now = machine, time.Now()
			c.send(protocol.Message{Type: protocol.TypeMachine, Machine: &machine})
		}
		w.machineRev = rev
	}
	listed := map[string]*protocol.Session{}
	for _, s := range slices.DeleteFunc(d.allSessions(), w.ignores) {
		if view := s.view.Load(); view != nil {
			if listed[s.id] = view; view != w.sent[s.id] {
				c.send(protocol.Message{Type: protocol.TypeSession, Session: view})
			}
		}
	}
	if w.synced != nil {
		c.send(protocol.Message{Type: protocol.TypeSynced, Synced: w.synced})
		w.synced = nil
	}
	for id := range w.sent {
		if listed[id] == nil {
			c.send(protocol.Message{Type: protocol.TypeRemoved, Removed: id})
		}
	}
	w.sent = listed
	return changed
}
