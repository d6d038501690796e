package supervisor

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
)

const watchFeed = "watch"

// A watcher is what one client has yet to be told of the machine and its sessions.
type watcher struct {
	protocol.WatchArgs
	registry *sessionRegistry
	conn     *server.Conn
	// changed holds the sessions whose views are due. The registry's lock guards it.
	changed []*runner
	// sending keeps a session's older view from following its newer one.
	sending sync.Mutex

	// Only the feed's goroutine uses these.
	begun      bool
	machine    protocol.Machine
	machineRev uint64
}

func (g *sessionRegistry) watch(call *server.Call, args protocol.WatchArgs) (none protocol.None, _ error) {
	conn, err := call.Conn()
	if err != nil {
		return none, err
	}
	conn.EndFeed(watchFeed)
	w := &watcher{WatchArgs: args, registry: g, conn: conn}
	g.mu.Lock()
	g.watchers[conn] = w
	g.mu.Unlock()
	g.d.ports.Nudge()
	g.d.lookout.GlanceAtRecent()
	conn.OnClose(watchFeed, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.watchers, conn)
	})
	call.After(func() { conn.StartFeed(watchFeed, w.look) })
	return none, nil
}

func (g *sessionRegistry) watched() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.watchers) > 0
}

func (g *sessionRegistry) watchOlder(call *server.Call, args protocol.OlderSessions) (protocol.OlderSessions, error) {
	conn, _ := call.Conn() // with none there is no watcher
	g.mu.Lock()
	w := g.watchers[conn]
	g.mu.Unlock()
	if w == nil || args.Older.IsZero() {
		return protocol.OlderSessions{}, protocol.Errorf(protocol.CodeInvalid, "older sessions are part of a watch").
			Fix("watch the recent ones first, and pass on the time that synced gives as older")
	}
	page, older, err := g.d.store.Rested(args.Older, protocol.RecentSessions)
	if err != nil {
		return protocol.OlderSessions{}, g.d.store.Refusal(err)
	}
	return protocol.OlderSessions{Older: older}, g.walk(call.Ctx, page, w.show)
}

// storeView replaces what clients see of a session, and makes it due for every watcher.
func (g *sessionRegistry) storeView(s *runner, view *protocol.Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s.view.Store(view)
	g.noteViewLocked(s)
}

func (g *sessionRegistry) noteViewLocked(s *runner) {
	g.viewRev++
	s.viewRev = g.viewRev
	if !s.kept || s.View() == nil {
		g.lostRev = g.viewRev
	}
	for _, w := range g.watchers {
		if w.wants(s) && !slices.Contains(w.changed, s) {
			w.changed = append(w.changed, s)
		}
	}
}

func (w *watcher) wants(s *runner) bool { return w.Session == "" || w.Session == s.id }

// look is the watcher's server.Look.
func (w *watcher) look(ctx context.Context) <-chan struct{} {
	g := w.registry
	changed := g.d.news.next()
	if rev := g.d.news.machineRevision(); !w.begun || rev != w.machineRev {
		w.machineRev = rev
		w.sendMachine()
	}
	if !w.begun {
		w.begun = true
		synced, lacking := w.begin()
		err := w.firstPass(ctx, synced.Partial, lacking)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			w.conn.Fail(err) // a short list must not pass for the whole
			return nil
		}
		w.conn.Send(protocol.Message{Type: protocol.TypeSynced, Synced: &synced})
	}
	g.mu.Lock()
	due := w.changed
	w.changed = nil
	g.mu.Unlock()
	for _, s := range due {
		w.send(s, true)
	}
	return changed
}

func (w *watcher) sendMachine() {
	machine := w.registry.d.machine()
	if reflect.DeepEqual(machine, w.machine) {
		return
	}
	w.machine = machine
	machine.Now = time.Now()
	w.conn.Send(protocol.Message{Type: protocol.TypeMachine, Machine: &machine})
}

// begin starts to collect changes, and returns the kept sessions that the client lacks. A client that comes back
// gives the mark of its last visit, and gets only what has changed since. Nothing remembers which sessions were
// removed or let go, so a mark from before that starts afresh, as one from another daemon does.
func (w *watcher) begin() (synced protocol.Synced, lacking []*runner) {
	g := w.registry
	daemon := fmt.Sprint(g.d.started.UnixNano(), ".")
	number, thisDaemon := strings.CutPrefix(w.Since, daemon)
	since, err := strconv.ParseUint(number, 10, 64)

	g.mu.Lock()
	defer g.mu.Unlock()
	w.changed = nil
	synced.Mark = fmt.Sprint(daemon, g.viewRev)
	synced.Partial = thisDaemon && err == nil && g.lostRev <= since && since <= g.viewRev
	if w.Recent && w.Session == "" {
		synced.Older = g.horizon
	}
	known := func(s *runner) bool { return synced.Partial && s.viewRev <= since }
	return synced, slices.DeleteFunc(slices.Clone(g.kept), known)
}

// firstPass sends what the client lacks of the sessions that it asked for.
func (w *watcher) firstPass(ctx context.Context, partial bool, lacking []*runner) (err error) {
	switch {
	case partial, w.Recent && w.Session == "":
		slices.SortStableFunc(lacking, func(a, b *runner) int { return protocol.AskingFirst(a.View(), b.View()) })
	case w.Session == "":
		return w.registry.walk(ctx, journal.All(), w.show)
	default:
		lacking, err = w.registry.candidates(w.Session)
	}
	for _, s := range lacking {
		w.show(s)
	}
	return err
}

func (w *watcher) show(s *runner) {
	w.registry.d.lookout.Glance(s)
	w.send(s, false)
}

// send sends a session's view. If it has none, orRemoval tells the client so.
func (w *watcher) send(s *runner, orRemoval bool) {
	w.sending.Lock()
	defer w.sending.Unlock()
	switch view := s.View(); {
	case !w.wants(s):
	case view != nil:
		w.conn.Send(protocol.Message{Type: protocol.TypeSession, Session: view})
	case orRemoval:
		w.conn.Send(protocol.Message{Type: protocol.TypeRemoved, Removed: s.id})
	}
}
