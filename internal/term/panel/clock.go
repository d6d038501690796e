package panel

import (
	"context"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"rcd/internal/base/beat"
	"rcd/internal/protocol"
)

// sleepCheck is how soon the clock notices that the machine has slept, during which timers stand still.
const sleepCheck = 2 * time.Second

// A clock wakes the panel when time alone changes the screen, and not otherwise.
type clock struct {
	due    time.Time
	cancel context.CancelFunc
}

// set replaces the time to wake at. The zero time is never.
func (c *clock) set(ctx context.Context, due time.Time) tea.Cmd {
	if due.Equal(c.due) {
		return nil
	}
	if c.cancel != nil {
		c.cancel()
	}
	c.due = due
	if due.IsZero() {
		return nil
	}
	ctx, c.cancel = context.WithCancel(ctx)
	return func() tea.Msg {
		for left := time.Until(due); left > 0; left = time.Until(due) {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(left):
			case <-beat.Next(sleepCheck):
			}
		}
		return outcome(func() tea.Cmd {
			c.due = time.Time{} // so that the same time is set again, should the wall clock have gone back
			return nil
		})
	}
}

// nextChange returns when the panel next has something to do unprompted, or the zero time.
func (p *panel) nextChange() (first time.Time) {
	consider := func(at time.Time) {
		if at.After(p.now) && (first.IsZero() || at.Before(first)) {
			first = at.Round(0)
		}
	}
	consider(p.newsUntil)
	if p.pairing != nil {
		consider(p.pairing.Expires)
	} else {
		consider(p.pairAt)
	}
	if p.screen != nil || !p.listed {
		return first
	}
	for _, s := range p.sessions {
		// All sessions share the wall clock's own seconds and minutes, so that many cost no more repaints than one.
		_, step := elapsed(s, p.now)
		consider(p.now.Truncate(step).Add(step))
	}
	return first
}

// elapsed says for how long a session has been in its state, and how often to say it again. It counts seconds only
// where they are of interest, so that a panel at rest has nothing to draw.
func elapsed(s protocol.Session, now time.Time) (text string, step time.Duration) {
	seconds := int(max(0, now.Sub(s.Since).Seconds()))
	active := s.State == protocol.Working || s.State == protocol.Starting
	switch {
	case seconds < 60 && (active || s.State == protocol.Waiting):
		return fmt.Sprintf("%ds", seconds), time.Second
	case seconds < 60:
		return "<1m", time.Minute
	case seconds < 3600 && active:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60), time.Second
	case seconds < 3600:
		return fmt.Sprintf("%dm", seconds/60), time.Minute
	case seconds < 24*3600:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60), time.Minute
	}
	return fmt.Sprintf("%dd", seconds/(24*3600)), time.Hour
}
