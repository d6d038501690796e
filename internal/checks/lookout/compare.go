package lookout

import (
	"context"

	"rcd/internal/session"
	"rcd/internal/worktree"
)

// quiet reports whether the files are known to be those that were checked.
func (p *post) quiet() bool { return p.watched && !p.stirred }

// doubtLocked calls for a comparison unless the post is quiet or nil. compared closes when that has ended.
func (l *Lookout) doubtLocked(p *post) (compared <-chan struct{}) {
	if p == nil || p.quiet() {
		return nil
	}
	if p.next == nil {
		done := make(chan struct{})
		p.next = done
		l.life.TryGo(func() { // a daemon that is closing confirms nothing
			if l.takeTurn(l.life.Work, p) {
				close(done)
			}
		})
	}
	return p.next
}

// takeTurn waits for the post's last comparison and for a place on the machine, and then makes the next.
func (l *Lookout) takeTurn(ctx context.Context, p *post) (ended bool) {
	for _, queue := range []chan struct{}{p.turn, l.places} {
		select {
		case queue <- struct{}{}:
			defer func() { <-queue }()
		case <-ctx.Done():
			return false
		}
	}
	l.drain()
	l.mu.Lock()
	p.next = nil
	needed := l.posts[p.id] == p && !p.quiet()
	if needed {
		p.watched, p.stirred = false, false
	}
	l.mu.Unlock()
	if needed {
		l.visit(ctx, p.id, func(s Session) { l.compare(ctx, p, s) })
	}
	return ctx.Err() == nil
}

// compare holds the files against the claim. The watch begins first, so that no edit falls between the two.
func (l *Lookout) compare(ctx context.Context, p *post, s Session) {
	limited, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	state, watched := "", false
	if tree, err := s.Tree(); err == nil {
		watched = l.watch(limited, p, tree)
		state, _ = tree.Fingerprint(limited) // nothing vouches for files that cannot be read
	}
	if ctx.Err() != nil {
		return
	}
	l.mu.Lock()
	p.differs, p.watched = state != p.state, watched && state == p.state
	l.mu.Unlock()
	if state == p.state {
		return
	}
	// If the journal refuses this, the post stays, and each showing finds the difference again.
	_ = s.Update(func(c *session.Change) error {
		if claimOf(c.Record) == p.claim {
			c.Edits++ // so that the changes are counted again too
			c.Checks().Compare(state, c.Edits)
		}
		return nil
	})
}
