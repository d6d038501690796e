package bridge

import (
	"context"
	"sync"
	"time"

	"rcd/internal/base/beat"
)

const (
	clockTick = 2 * time.Second
	// maxDrift is more than time synchronisation moves the wall clock in a tick.
	maxDrift = 5 * time.Second
	// frozenAfter is a gap between ticks that load alone does not explain.
	frozenAfter = 15 * time.Second
)

// A clock counts the time that this process was awake, and notices when it was
// not. In a suspend the monotonic clock stops while the wall clock runs. In a
// paused virtual machine or a stopped process both run, and ticks come late.
type clock struct {
	now  func() time.Time
	woke chan struct{}

	mu        sync.Mutex
	wall      time.Time
	monotonic time.Time
	total     time.Duration
}

func newClock(now func() time.Time) *clock {
	return &clock{now: now, woke: make(chan struct{}, 1), wall: now().Round(0), monotonic: time.Now()}
}

// awake returns the awake time since the clock was made.
func (c *clock) awake() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, monotonic := c.now().Round(0), time.Now()
	passed := monotonic.Sub(c.monotonic)
	if (wall.Sub(c.wall)-passed).Abs() > maxDrift || passed > frozenAfter {
		passed = min(passed, clockTick)
		select {
		case c.woke <- struct{}{}:
		default:
		}
	}
	c.wall, c.monotonic, c.total = wall, monotonic, c.total+passed
	return c.total
}

func (c *clock) watch(ctx context.Context) {
	for {
		select {
		case <-beat.Next(clockTick):
			c.awake()
		case <-ctx.Done():
			return
		}
	}
}

// untilWake returns a context that ends with errWoke after the next sleep.
func (c *clock) untilWake(parent context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-c.woke:
			cancel(errWoke)
		case <-ctx.Done():
		}
	}()
	release = func() {
		cancel(nil)
		<-done
	}
	return ctx, release
}
