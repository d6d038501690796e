package schedule

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
)

const (
	// lookEvery bounds a wait, since timers stand still while the machine sleeps, and know nothing of a clock or a
	// time zone that has been changed.
	lookEvery = time.Minute
	// startPatience is how long a start is tried again while the daemon is in no state for it, as on a full disk.
	startPatience = time.Hour
)

// Run starts and judges the runs until ctx ends.
func (b *Book) Run(ctx context.Context) {
	if b.unusable != nil {
		return
	}
	var judging sync.WaitGroup
	defer judging.Wait()
	judging.Go(func() { b.sessions.judgeAll(ctx, b.nudge) })
	for ctx.Err() == nil {
		var alarm <-chan time.Time
		if wait, needed := b.pass(ctx); needed {
			alarm = time.After(wait)
		}
		select {
		case <-alarm:
		case <-b.wake:
		case <-ctx.Done():
		}
	}
}

// pass does all that is due. It returns how long to wait for the next, which is not needed if no time is to come.
func (b *Book) pass(ctx context.Context) (wait time.Duration, needed bool) {
	if err := b.advance(); err != nil {
		b.board.Set(gate.Finding(problemCode, protocol.LevelError, err, ""))
		return lookEvery, true
	}
	b.board.Clear(problemCode)
	for _, e := range b.all() {
		if last := e.last(); last != nil && last.pending() {
			_, _ = b.start(ctx, e, *last) // the history has the refusal
		}
	}
	for _, e := range b.all() {
		b.tidy(ctx, e)
	}

	wait, zone := lookEvery, b.zone()
	for _, e := range b.all() {
		if next := e.next(zone); !next.IsZero() {
			wait, needed = min(wait, time.Until(next)), true
		}
		needed = needed || slices.ContainsFunc(e.Runs, run.pending)
	}
	return wait, needed
}

// advance brings the histories up to date, and adds the runs whose time has come.
func (b *Book) advance() error {
	var ticks []tick
	err := b.change(func(entries []entry) ([]entry, error) {
		now := time.Now().In(b.zone())
		for i := range entries {
			e := &entries[i]
			e.noteOutcomes(b.sessions.outcome)
			b.pauseIfRevoked(e)
			ticks = append(ticks, e.tick(now, b.sessions.atWork))
		}
		return entries, nil
	})
	if err != nil {
		return err
	}
	for _, t := range ticks {
		if t.skipped {
			b.counters.Inc(countRunsSkipped)
		}
		if t.missed {
			b.counters.Inc(countRunsMissed)
		}
	}
	return nil
}

// pauseIfRevoked keeps a device that has been locked out from going on running agents through its schedules.
func (b *Book) pauseIfRevoked(e *entry) {
	if e.By.Device == "" || e.Paused || e.finished() || b.paired(e.By.Device) {
		return
	}
	e.Paused = true
	e.Trouble = "A schedule is paused, because the device that set it is no longer paired."
	e.alarm()
}

// start gives a pending run its session. It is safe to repeat, even at the same time.
func (b *Book) start(ctx context.Context, e entry, r run) (protocol.Created, error) {
	for _, earlier := range slices.Backward(e.Runs) {
		if earlier.Session != "" {
			b.sessions.rest(ctx, earlier.Session)
			break
		}
	}
	created, refusal := b.sessions.start(ctx, r.Call, e)
	if refusal != nil && (ctx.Err() != nil || isClosing(refusal)) {
		return created, refusal // the next daemon starts it
	}
	final := refusal != nil && (!isPassing(refusal) || time.Since(r.At) > startPatience)
	noted := false
	err := b.changeOne(e.ID, func(e *entry) error {
		stored := e.find(r.Call)
		noted = stored != nil && stored.pending()
		if !noted {
			return nil
		}
		stored.Session = created.ID
		if refusal == nil {
			e.clearTrouble()
		} else {
			e.Trouble = "A schedule could not start its session: " + protocol.Reason(refusal)
		}
		if final {
			stored.Outcome, stored.Refusal = protocol.RunRefused, protocol.Reason(refusal)
			e.alarm()
		}
		return nil
	})
	// After an error the run stays pending, and the next pass gets the same answer from the receipt.
	if err == nil && noted && final {
		b.counters.Inc(countRunsRefused)
	}
	return created, refusal
}

func isClosing(err error) bool {
	refusal, ok := errors.AsType[*protocol.Error](err)
	return ok && refusal == server.ErrClosing
}

// isPassing reports whether a refusal came of the daemon's own state. Such a one has no receipt.
func isPassing(err error) bool {
	refusal, ok := errors.AsType[*protocol.Error](err)
	return ok && (refusal.Code == protocol.CodeStorage || refusal.Code == protocol.CodeUnavailable)
}

// tidy lets go of the oldest sessions that changed nothing.
func (b *Book) tidy(ctx context.Context, e entry) {
	for _, session := range e.Quiet[:max(0, len(e.Quiet)-keptQuiet)] {
		removed, err := b.sessions.discard(ctx, session)
		if removed {
			b.counters.Inc(countRunsTidied)
		}
		if ctx.Err() != nil || isPassing(err) {
			return
		}
		_ = b.changeOne(e.ID, func(e *entry) error { // if this fails, the next pass finds the session gone
			e.Quiet = slices.DeleteFunc(e.Quiet, func(id string) bool { return id == session })
			return nil
		})
	}
}
