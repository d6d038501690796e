package harness

import (
	"context"
	"testing"
	"time"
)

// Patience is how long any wait lasts. Only a failing test spends it.
const Patience = time.Minute

const pollEvery = 5 * time.Millisecond

// Eventually waits for a condition that no event announces, such as a file's existence.
func Eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	if !poll(met) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func poll(met func() bool) bool {
	deadline, tick := time.After(Patience), time.Tick(pollEvery)
	for !met() {
		select {
		case <-tick:
		case <-deadline:
			return false
		}
	}
	return true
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
