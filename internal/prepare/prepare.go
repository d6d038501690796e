// Package prepare gets a session ready while a person still types its prompt, so that Start has little left to do.
//
// A connection has one preparation, which grows in two steps:
//
//  1. The base's files are written at once. That needs no name, and runs nothing of the repository's or the agent's.
//  2. Where code may run early, a provisional session is begun once its name and the other choices have rested.
//     It cannot be begun sooner, since its setup and its agent see its folder and its branch, which have that name.
//
// The connection's next Start takes what still fits. Whatever does not is undone, and Start goes the ordinary way.
package prepare

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/draft"
	"rcd/internal/protocol"
	"rcd/internal/worktree"
)

const (
	// maxAtOnce bounds the preparations that hold anything. A further one waits for its turn.
	maxAtOnce = 4
	// lifeSpan is how long a preparation outlasts the last request for it.
	lifeSpan = 10 * time.Minute
	// rest is how long the choices must stay the same before a session is begun. Keystrokes are closer together.
	rest = time.Second
	// settle is how long git distrusts a new checkout, which makes a warm-up before then useless.
	settle = time.Second
)

// A preparation ends with one of the first four counters.
const (
	countUsed      = "preparations_used"
	countAbandoned = "preparations_abandoned"
	countStale     = "preparations_stale"
	countUnready   = "preparations_unready"
	countFailed    = "preparations_failed"
)

// Files are a base's files, written ahead. worktree.Spare describes the methods.
type Files interface {
	Create(context.Context, worktree.Tree) error
	Used() bool
	Discard() error
}

// A begun is a provisional session.
type begun interface {
	// fits reports whether it is, even now, what an ordinary start of wanted would make.
	fits(ctx context.Context, wanted draft.Draft) bool
	// warmUp does some of the first turn's work.
	warmUp(context.Context) error
	session() Session
}

// A maker does the two steps. Each leaves nothing on failure.
type maker interface {
	// writeFiles may have none to write. mayBegin says whether the second step is allowed, even after a failure.
	writeFiles(context.Context, protocol.NewSessionArgs) (_ Files, mayBegin bool, _ error)
	begin(context.Context, protocol.NewSessionArgs, Files) (begun, error)
}

// An owner identifies a connection.
type owner any

// Preparations holds them all.
type Preparations struct {
	maker    maker
	counters *counter.Set
	log      *zap.Logger
	// turns holds a token for each preparation that may hold anything.
	turns   chan struct{}
	working sync.WaitGroup

	// mu is never held while anything is made or undone.
	mu     sync.Mutex
	closed bool
	// open has those that no Start has claimed and nothing has ended, and all has those that are not yet gone.
	open map[owner]*preparation
	all  []*preparation
}

func newPreparations(m maker, counters *counter.Set, log *zap.Logger) *Preparations {
	counters.Declare(countUsed, countAbandoned, countStale, countUnready, countFailed)
	return &Preparations{
		maker: m, counters: counters, log: log,
		turns: make(chan struct{}, maxAtOnce), open: map[owner]*preparation{},
	}
}

// ask makes the owner's preparation one for args. It returns at once.
func (ps *Preparations) ask(by owner, args protocol.NewSessionArgs) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.open[by]
	if p != nil && !p.servesLocked(args) {
		ps.endLocked(p, countStale)
		p = nil
	}
	switch {
	case ps.closed || !preparable(args):
	case p != nil:
		p.renewLocked(args)
	default:
		p = newPreparation(ps, by, args)
		ps.open[by] = p
		ps.all = append(ps.all, p)
		ps.working.Go(p.run)
	}
}

// abandon ends the owner's preparation, if it has one.
func (ps *Preparations) abandon(by owner) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.open[by]; p != nil {
		ps.endLocked(p, countAbandoned)
	}
}

// endLocked has a preparation undo what it still holds. outcome is the counter that is raised after that.
func (ps *Preparations) endLocked(p *preparation, outcome string) {
	if p.outcome != "" {
		return
	}
	if ps.open[p.owner] == p {
		delete(ps.open, p.owner)
	}
	p.outcome = outcome
	p.expiry.Stop()
	p.cancel()
}

// clear ends the open preparations that picks chooses, and waits until those are gone, and any that had ended before.
func (ps *Preparations) clear(ctx context.Context, outcome string, picks func(*preparation) bool) {
	ps.mu.Lock()
	picked := slices.DeleteFunc(slices.Clone(ps.all), func(p *preparation) bool {
		inUse := ps.open[p.owner] != p && p.outcome == ""
		return inUse || !picks(p)
	})
	for _, p := range picked {
		ps.endLocked(p, outcome)
	}
	ps.mu.Unlock()
	for _, p := range picked {
		select {
		case <-p.gone:
		case <-ctx.Done():
		}
	}
}

// AbandonAll returns when nothing is left of any preparation that no Start has claimed.
func (ps *Preparations) AbandonAll(ctx context.Context) {
	ps.clear(ctx, countAbandoned, func(*preparation) bool { return true })
}

// Close abandons every preparation and takes no more. await returns once they are gone, and no Start holds any.
func (ps *Preparations) Close() (await func()) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.closed = true
	for _, p := range ps.open {
		ps.endLocked(p, countAbandoned)
	}
	return ps.working.Wait
}
