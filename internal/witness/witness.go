// Package witness tells paired devices when a process on the machine uses a person's rights to answer a request or to
// widen access, and names that process in the audit log.
//
// An agent's command can leave its process tree, as through the user's tmux, and then passes for a person. It can also
// attach as a terminal, so being attached excuses nothing. Only two callers go untold, since they were there before
// the agent: the daemon's own panel when it lets a device in, and the terminal in which the session concerned was
// begun.
package witness

import (
	"maps"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/journal"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/server"
)

// The counters. docs/counters.md lists them.
const (
	countRaised  = "alerts_raised"
	countDropped = "alerts_dropped"
	countUnsaved = "alerts_unsaved"
)

// maxExcuses bounds what is remembered of running processes. Past it, they are told of more often.
const maxExcuses = 1024

// A Journal holds the requests and the audit log.
type Journal interface {
	Item(id string) (*protocol.Item, error)
	Commit(*journal.Batch) error
}

// Options is what a Witness works with.
type Options struct {
	// File keeps the alerts across restarts.
	File     string
	Journal  Journal
	Log      *zap.Logger
	Counters *counter.Set
	// SessionID returns the id of the session that a client has named.
	SessionID func(name string) (string, error)
	// Workspaces returns the open folders, and Roots those whose repositories a device may open.
	Workspaces, Roots func() []string
	// AnyPaired reports whether there is a device to tell.
	AnyPaired func() bool
	// Changed is called after each new alert, with no lock held.
	Changed func()
}

// A Witness keeps the alerts of one daemon.
type Witness struct {
	Options

	mu      sync.Mutex
	alerts  []protocol.Alert // oldest first; replaced, never changed
	excused map[excuse]bool
}

// An excuse names a deed of one process that needs no further alert. So a person who works in rcd attach, or leaves a
// panel open, is told of once.
type excuse struct {
	process       proctree.Process
	session, what string
}

// begun is the what of an excuse that covers all that a terminal does in a session.
const begun = "began the session"

// New loads the alerts of earlier daemons.
func New(o Options) *Witness {
	o.Counters.Declare(countRaised, countDropped, countUnsaved)
	w := &Witness{Options: o, excused: map[excuse]bool{}}
	w.load()
	return w
}

// Watch returns what looks on at the commands of a process that has just connected.
func (w *Witness) Watch(pid int) server.Witness {
	who := identify(pid) // now, since it may be gone by the time that its command runs
	return func(call *server.Call, op string, args any) func(any, error) {
		if pid == os.Getpid() && (op == protocol.Pair.Name || op == protocol.ConfirmMove.Name) {
			return nil // the daemon's own panel
		}
		if args, ok := args.(protocol.NewSessionArgs); ok {
			if args.PermissionMode != "" {
				call.Actor.Program, call.Actor.Parent = who.program, who.parent
			}
			return func(result any, err error) { w.noteBeginner(who, result, err) }
		}
		judge := w.judgeOf(op, args)
		if judge == nil {
			return nil
		}
		call.Actor.Program, call.Actor.Parent = who.program, who.parent
		return func(result any, err error) {
			if d, done := judge(result, err); done {
				w.record(who, call.Actor, d)
			}
		}
	}
}

// noteBeginner lets the terminal in which a session was begun steer it untold.
func (w *Witness) noteBeginner(who caller, result any, err error) {
	if created, ok := result.(protocol.Created); ok && err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.excuseLocked(excuse{who.terminal, created.ID, begun})
	}
}

func (w *Witness) excuseLocked(e excuse) {
	maps.DeleteFunc(w.excused, func(old excuse, _ bool) bool { return !old.process.Alive() })
	if e.process.Alive() && len(w.excused) < maxExcuses {
		w.excused[e] = true
	}
}

// record puts a deed in the audit log, and raises an alert unless it is excused.
func (w *Witness) record(who caller, by protocol.Actor, d deed) {
	now := time.Now().UTC()
	if d.action != "" {
		entry := protocol.Decision{At: now, Action: d.action, By: &by, Subject: d.subject}
		if err := w.Journal.Commit(&journal.Batch{Decisions: []protocol.Decision{entry}, Sync: true}); err != nil {
			w.Log.Error("add to the audit log", zap.String("action", d.action), zap.Error(err)) // the journal counts it
		}
	}
	if d.what == "" || !w.AnyPaired() {
		return
	}
	e := excuse{who.process, d.session, d.what}
	w.mu.Lock()
	news := !w.excused[e] && !w.excused[excuse{who.terminal, d.session, begun}]
	if news {
		if d.repeats {
			w.excuseLocked(e)
		}
		w.raiseLocked(protocol.Alert{At: now, What: d.what, Session: d.session, Who: who.brief, By: by})
	}
	w.mu.Unlock()
	if news {
		w.Changed()
	}
}
