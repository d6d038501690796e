package harness

import (
	"context"
	"testing"
	"time"
)

// Patience is how long any wait lasts. Only a failing test spends it.
const Patience = time.Minute

const shortestPause, longestPause = 5 * time.Millisecond, 200 * time.Millisecond

// Eventually waits for a condition that no event announces, such as a file's existence.
func Eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	if !poll(met) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func poll(met func() bool) bool {
	deadline := time.After(Patience)
	for {
		began := time.Now()
		if met() {
			return true
		}
		// A look that starts a process would otherwise take a whole core from the work that it waits for.
		pause := min(max(shortestPause, 2*time.Since(began)), longestPause)
		select {
		case <-time.After(pause):
		case <-deadline:
			return false
		}
	}
}

// Receive waits for a value from events.
func Receive[T any](t testing.TB, what string, events <-chan T) (event T) {
	t.Helper()
	select {
	case event = <-events:
	case <-time.After(Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return event
}

func (m *Machine) patient() (context.Context, context.CancelFunc) {
	return context.WithTimeout(m.T.Context(), Patience)
}
