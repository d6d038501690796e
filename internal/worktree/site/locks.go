package site

import (
	"context"
	"sync"
)

// keyedLocks is a lock for each key that is in use. The zero value is ready.
type keyedLocks struct {
	mu sync.Mutex
	// held maps each locked key to a channel that closes when it is unlocked.
	held map[string]chan struct{}
}

// lock waits for key. The function that it returns is safe to repeat.
func (l *keyedLocks) lock(ctx context.Context, key string) (unlock func(), err error) {
	for {
		released, won := l.claim(key)
		if won {
			return sync.OnceFunc(func() { l.release(key) }), nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (l *keyedLocks) claim(key string) (released <-chan struct{}, won bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if held := l.held[key]; held != nil {
		return held, false
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	l.held[key] = make(chan struct{})
	return nil, true
}

func (l *keyedLocks) release(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.held[key])
	delete(l.held, key)
}

// storeLocks has a lock for each store.
var storeLocks keyedLocks

// repoLocks has a lock for each repository, since git's worktree commands
// read each other's half-made folders when they overlap.
var repoLocks keyedLocks

// LockRepo waits for the repository. The function that it returns is safe to repeat.
func (s Site) LockRepo(ctx context.Context) (unlock func(), err error) {
	return repoLocks.lock(ctx, s.GitDir)
}

// privateLocks has a lock for each confined session's private repository.
var privateLocks keyedLocks

// LockPrivate waits for that. No other lock is taken after this one.
func (s Site) LockPrivate(ctx context.Context) (unlock func(), err error) {
	return privateLocks.lock(ctx, s.Path)
}

// LockStore waits for the session's store. The repository's lock is never taken after this one.
func (s Site) LockStore(ctx context.Context) (unlock func(), err error) {
	return storeLocks.lock(ctx, s.Store)
}
