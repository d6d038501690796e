package lsp

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"rcd/internal/cell/layer"
	"rcd/internal/protocol"
)

const (
	maxRestarts  = 3
	restartPause = 200 * time.Millisecond
	// startLimit and workLimit are long enough for a large project. A server that takes longer counts as hung.
	startLimit = time.Minute
	workLimit  = 5 * time.Minute
)

var (
	errStopped = errors.New("it was stopped")
	errBusy    = errors.New("it has not answered yet")
)

// An instance is one language's server for one directory, through its restarts:
//
//	starting ⇄ running → stopping → stopped
//	    ↓         ↓
//	      failed
//
// It writes no state but its own, so one that was replaced cannot disturb its successor.
type instance struct {
	definition
	m         *Manager
	dir       string
	workspace string
	env       []string
	life      context.Context
	stop      context.CancelFunc
	done      chan struct{}

	// The manager's lock guards the rest.
	state    protocol.ServerState
	client   *client
	pid      int
	restarts int
	cause    string
	changed  chan struct{} // closed and replaced with each change of state
	// busy is when the start or the work in progress began.
	busy     time.Time
	sessions set
	users    int
	used     time.Time
	idle     *time.Timer
}

func (i *instance) set(state protocol.ServerState, apply func()) {
	i.m.mu.Lock()
	defer i.m.mu.Unlock()
	if i.state != protocol.ServerStopping || state == protocol.ServerStopped {
		i.setLocked(state)
	}
	apply()
}

func (i *instance) setLocked(state protocol.ServerState) {
	i.state = state
	close(i.changed)
	i.changed = make(chan struct{})
}

func (i *instance) run() {
	runtime.LockOSThread() // Linux sends the parent-death signal when the spawning thread ends
	defer runtime.UnlockOSThread()
	for restarts := 0; ; restarts++ {
		cause := i.serve()
		if i.life.Err() != nil {
			return
		}
		if restarts == maxRestarts {
			i.m.Counters.Inc(countFailed)
			i.set(protocol.ServerFailed, func() { i.cause, i.pid = cause, 0 })
			i.m.Changed()
			<-i.life.Done()
			return
		}
		i.m.Counters.Inc(countRestarts)
		i.set(protocol.ServerStarting, func() { i.cause, i.pid, i.restarts = cause, 0, restarts+1 })
		select {
		case <-time.After(restartPause << restarts):
		case <-i.life.Done():
			return
		}
	}
}

// serve runs one process to its end, and says why that came.
func (i *instance) serve() (cause string) {
	if i.life.Err() != nil {
		return ""
	}
	if err := i.vet(i.dir, i.workspace); err != nil {
		return err.Error()
	}
	// Start in the workspace: in the worktree, a version manager's shim would obey files that an agent wrote.
	// A confined session's server starts in the worktree all the same, since that puts it in the sandbox.
	start := i.workspace
	if _, confined := layer.Of(i.dir); confined {
		start = i.dir
	}
	p, err := i.m.spawn(i.command, i.env, start)
	if err != nil {
		return err.Error()
	}
	i.set(protocol.ServerStarting, func() { i.pid = p.pid })
	c := newClient(i.definition, i.dir, i.workspace, p, i.m.Counters)
	go func() {
		select {
		case <-p.exited:
			c.abandon(errEnded)
		case <-i.life.Done():
			c.abandon(errStopped)
		case <-c.broken.Done():
		}
	}()
	ctx, cancel := context.WithTimeoutCause(c.broken, startLimit, fmt.Errorf("it did not start within %v", startLimit))
	defer cancel()
	err = c.initialize(ctx)
	if ctx.Err() != nil {
		c.abandon(context.Cause(ctx))
	} else if err != nil {
		c.abandon(err)
	} else {
		i.set(protocol.ServerRunning, func() { i.client, i.busy = c, time.Time{} })
	}
	<-c.broken.Done()
	why := context.Cause(c.broken)
	if errors.Is(why, errStopped) && err == nil {
		c.shutdown()
	}
	_ = c.conn.Close()
	ending := p.end()
	c.turn <- struct{}{} // wait for the work in progress to give up, and let no more begin
	c.sources.unwatch()
	i.set(protocol.ServerStarting, func() { i.client = nil })
	if errors.Is(why, errEnded) {
		return fmt.Sprintf("%v (%s)", why, ending)
	}
	return why.Error()
}

// await waits only for a server that is starting.
func (i *instance) await(ctx context.Context) (*client, error) {
	for {
		i.m.mu.Lock()
		state, c, changed, cause := i.state, i.client, i.changed, i.cause
		i.m.mu.Unlock()
		switch {
		case state == protocol.ServerFailed:
			return nil, fmt.Errorf("it failed, and was restarted %d times: %s", maxRestarts, cause)
		case state == protocol.ServerStopping || state == protocol.ServerStopped:
			return nil, errStopped
		case c != nil && c.broken.Err() == nil:
			return c, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, errBusy
		}
	}
}

// overdue reports whether the server has already kept a caller waiting for all of Patience.
func (i *instance) overdue() bool {
	i.m.mu.Lock()
	defer i.m.mu.Unlock()
	return i.state != protocol.ServerFailed && !i.busy.IsZero() && time.Since(i.busy) >= Patience
}

// use runs work once the server is free, and runs it again if the server crashes meanwhile. Work that has begun goes on
// after ctx ends, so that the server is left in a known state and the next caller can use the result.
func use[T any](ctx context.Context, i *instance, work func(context.Context, *client) (T, error)) (none T, _ error) {
	for {
		c, err := i.await(ctx)
		if err != nil {
			return none, err
		}
		select {
		case c.turn <- struct{}{}:
		case <-c.broken.Done():
			continue
		case <-ctx.Done():
			return none, errBusy
		}
		var result T
		var failure error
		done := make(chan struct{})
		go func() {
			defer close(done)
			defer func() { <-c.turn }()
			defer i.beginWork()()
			hung := time.AfterFunc(workLimit, func() {
				c.abandon(fmt.Errorf("it gave no answer within %v", workLimit))
			})
			defer hung.Stop()
			result, failure = work(c.broken, c)
		}()
		select {
		case <-done:
			if failure == nil || c.broken.Err() == nil {
				return result, failure
			}
		case <-ctx.Done():
			return none, errBusy
		}
	}
}

func (i *instance) beginWork() (end func()) {
	i.m.mu.Lock()
	defer i.m.mu.Unlock()
	i.busy = time.Now()
	return func() {
		i.m.mu.Lock()
		defer i.m.mu.Unlock()
		i.busy = time.Time{}
	}
}
