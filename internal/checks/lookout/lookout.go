// Package lookout notices the edits that are made outside rcd to files which have a check's result, so that nobody is
// shown that result as if it still held.
//
// It watches the folders of each session whose result stands, and compares the files when the kernel reports a change.
// So showing a result costs nothing while they are quiet. Where they cannot be watched, each showing compares them.
package lookout

import (
	"cmp"
	"context"
	"sync"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/dirwatch"
	"rcd/internal/base/lifetime"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// The counters. docs/counters.md lists them.
const (
	countUnwatched   = "checks_unwatched"
	countUnconfirmed = "checks_unconfirmed"
)

const (
	// maxAtOnce bounds the comparisons on one machine.
	maxAtOnce = 4
	// patience is how long an answer waits for comparisons. A result that still has none is not shown as standing.
	patience = 3 * time.Second
)

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
	Tree() (worktree.Tree, error)
}

// Sessions finds sessions, and makes none of them recent.
type Sessions interface {
	Recent() []Session
	Walk(ctx context.Context, filter journal.Filter, visit func(Session)) error
}

// A Lookout has a post for each result that stands, of the sessions that have changed or been shown under this daemon.
type Lookout struct {
	sessions Sessions
	life     *lifetime.Lifetime
	counters *counter.Set
	places   chan struct{}

	// mu is taken under a session's lock, so no session changes while it is held.
	mu    sync.Mutex
	posts map[string]*post
	// watcher is nil while no post has folders.
	watcher *dirwatch.Watcher
}

// A claim is a result that stands, as a session's record has it.
type claim struct {
	// state is the fingerprint of the files that were checked, and dir where they are.
	state, dir   string
	round, edits int
}

// claimOf returns the zero claim unless the record has a result that only an edit outside rcd could have overtaken.
func claimOf(r *session.Record) claim {
	k := r.Check
	if !k.Judged() || k.Result.Stale || k.Before == "" || k.Compared != r.Edits || k.Due != "" {
		return claim{}
	}
	if r.InTurn() || r.Job != "" || !r.Listed() {
		return claim{}
	}
	return claim{state: k.Before, dir: r.Dir, round: k.Round, edits: r.Edits}
}

// A post guards one claim. The Lookout's lock guards all that follows turn.
type post struct {
	claim
	id string
	// turn is held for a comparison.
	turn chan struct{}

	// next closes at the end of the comparison that is called for and has not begun, if there is one.
	next chan struct{}
	// folders is nil unless they are watched. refused says that they cannot be.
	folders *folders
	refused bool
	// watched says that the files matched when they were last compared, and that any change since has set stirred.
	watched, stirred bool
	// differs says that they did not match.
	differs bool
}

// New returns a Lookout with no posts.
func New(sessions Sessions, life *lifetime.Lifetime, counters *counter.Set) *Lookout {
	counters.Declare(countUnwatched, countUnconfirmed)
	return &Lookout{
		sessions: sessions, life: life, counters: counters, places: make(chan struct{}, maxAtOnce),
		posts: map[string]*post{},
	}
}

// Follow begins or ends the watch over a session, as its committed record asks. It does not wait.
func (l *Lookout) Follow(s Session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followLocked(s)
}

func (l *Lookout) followLocked(s Session) {
	r := s.Record()
	now := claimOf(r)
	if p := l.posts[r.ID]; p != nil {
		if p.claim == now {
			return
		}
		delete(l.posts, r.ID)
		l.unwatchLocked(p)
	}
	if now != (claim{}) {
		l.posts[r.ID] = &post{claim: now, id: r.ID, turn: make(chan struct{}, 1)}
		l.doubtLocked(l.posts[r.ID])
	}
}

// Glance is for a session that a feed shows. It does not wait, since the feed will bring any correction.
func (l *Lookout) Glance(s Session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followLocked(s)
	l.doubtLocked(l.posts[s.Record().ID])
}

// GlanceAtRecent is Glance for the sessions that a feed begins with.
func (l *Lookout) GlanceAtRecent() {
	for _, s := range l.sessions.Recent() {
		l.Glance(s)
	}
}

// Confirm corrects the results in views that are about to be sent as an answer, and returns views.
func (l *Lookout) Confirm(ctx context.Context, views []protocol.Session) []protocol.Session {
	type doubt struct {
		view     *protocol.Session
		post     *post
		compared <-chan struct{}
	}
	var doubts []doubt
	l.drain()
	for i, view := range views {
		if !showsResult(view) {
			continue
		}
		if p, compared := l.doubt(ctx, view.ID); compared != nil {
			doubts = append(doubts, doubt{&views[i], p, compared})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, d := range doubts {
		select {
		case <-d.compared:
		case <-ctx.Done():
		}
		check := *d.view.Check // other answers share the original
		select {
		case <-d.compared:
			l.mu.Lock()
			check.Stale = d.post.differs
			l.mu.Unlock()
		default:
			l.counters.Inc(countUnconfirmed)
			check.Stale, check.Comparing = true, true
		}
		d.view.Check = &check
	}
	return views
}

func showsResult(view protocol.Session) bool {
	k := view.Check
	return k != nil && !k.Stale && (k.State == protocol.CheckPassed || k.State == protocol.CheckFailed)
}

// doubt is doubtLocked for a session that may have no post yet.
func (l *Lookout) doubt(ctx context.Context, id string) (_ *post, compared <-chan struct{}) {
	l.mu.Lock()
	p := l.posts[id]
	l.mu.Unlock()
	if p == nil {
		l.visit(ctx, id, l.Follow)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	p = cmp.Or(p, l.posts[id])
	return p, l.doubtLocked(p)
}

// visit calls use with a session, unless that has been purged or cannot be read.
func (l *Lookout) visit(ctx context.Context, id string, use func(Session)) {
	_ = l.sessions.Walk(ctx, journal.Named(id), func(s Session) {
		if s.Record().ID == id {
			use(s)
		}
	})
}
