package prepare

import (
	"context"

	"rcd/internal/draft"
	"rcd/internal/server"
)

// A Headstart is what has been prepared for a session. It has one of its two parts at most.
type Headstart struct {
	// Session is provisional, and now the caller's to show or to undo.
	Session Session
	// Files may yet turn out to be those of another commit.
	Files Files
	// Release is to be called once the start has succeeded or failed.
	Release func()
}

// Take returns what the caller's connection has prepared for wanted. It waits for a step that is under way, which the
// start would have to take too. When it returns, no other preparation has the name that wanted is to get.
func (ps *Preparations) Take(call *server.Call, wanted draft.Draft) Headstart {
	var by owner
	conn, err := call.Conn()
	origin := wanted.Origin
	if err == nil && origin.AtDesk == nil && origin.Fork == nil && origin.Then == nil {
		by = conn
	}
	return ps.take(call.Ctx, by, wanted)
}

func (ps *Preparations) take(ctx context.Context, by owner, wanted draft.Draft) Headstart {
	ahead := Headstart{Release: func() {}}
	if p := ps.claim(by, wanted); p != nil {
		ahead = p.handOver(ctx, wanted)
	}
	if ahead.Session == nil {
		ps.clear(ctx, countStale, func(p *preparation) bool { return p.slug == wanted.Record.Slug })
	}
	return ahead
}

// claim returns the owner's preparation if it has the same choices as wanted, and ends it if not.
func (ps *Preparations) claim(by owner, wanted draft.Draft) *preparation {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.open[by]
	if p == nil {
		return nil
	}
	if !p.servesLocked(wanted.Args) {
		ps.endLocked(p, countStale)
		return nil
	}
	delete(ps.open, by)
	close(p.claimed)
	return p
}

// handOver ends a claimed preparation, at once or by the Release of its files.
func (p *preparation) handOver(ctx context.Context, wanted draft.Draft) Headstart {
	nothing := Headstart{Release: func() {}}
	select {
	case <-p.paused:
	case <-ctx.Done():
		p.end(countAbandoned)
		return nothing
	}
	switch {
	case p.begun != nil && p.begun.fits(ctx, wanted):
		s := p.begun.session()
		p.begun = nil
		p.end(countUsed)
		return Headstart{Session: s, Release: nothing.Release}
	case p.begun != nil:
		p.end(countStale)
	case p.files != nil:
		return Headstart{Files: p.files, Release: p.releaseFiles}
	default:
		p.end(countUnready)
	}
	return nothing
}

func (p *preparation) releaseFiles() {
	if p.files.Used() {
		p.end(countUsed)
	} else {
		p.end(countStale)
	}
}

func (p *preparation) end(outcome string) {
	p.of.mu.Lock()
	defer p.of.mu.Unlock()
	p.of.endLocked(p, outcome)
}
