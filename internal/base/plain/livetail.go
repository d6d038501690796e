package plain

import "time"

// A LiveTail is a Tail that can be shown while it grows.
type LiveTail struct {
	Tail
	grew chan struct{}
}

// NewLiveTail returns one that keeps limit bytes.
func NewLiveTail(limit int) *LiveTail {
	return &LiveTail{Tail: Tail{Limit: limit}, grew: make(chan struct{}, 1)}
}

func (t *LiveTail) Write(p []byte) (int, error) {
	n, err := t.Tail.Write(p)
	select {
	case t.grew <- struct{}{}:
	default:
	}
	return n, err
}

// Follow calls show after the text has grown, with at least pause between two calls, until done is closed.
func (t *LiveTail) Follow(done <-chan struct{}, pause time.Duration, show func()) {
	for {
		select {
		case <-t.grew:
		case <-done:
			return
		}
		show()
		select {
		case <-time.After(pause):
		case <-done:
			return
		}
	}
}
