package host

import (
	"strings"
	"sync"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/base/awake"
	"rcd/internal/base/plain"
	"rcd/internal/base/unixsock"
)

const (
	// maxHeldPrompt is far more than a checkpoint's label shows, so that a key in that is whole when it is masked.
	maxHeldPrompt = 4 << 10
	// markedStart is how much of the phone's prompt is compared, to know it again in a hook.
	markedStart = 24
)

// holds keeps prompts from the agent while the daemon takes their checkpoints.
type holds struct {
	daemonListens func() bool

	mu sync.Mutex
	// made and released are the numbers of the last hold, and of the last that the daemon has finished with.
	made, released int
	// notes came with the last release.
	notes hosted.Notes
	// changed closes when released does. It is nil while nothing waits.
	changed chan struct{}
	// offered is the start of the phone's prompt, which has its checkpoint already, until the agent comes to it.
	offered string
}

func listensAt(socket string) func() bool {
	return func() bool {
		conn, err := unixsock.Dial(socket)
		return err == nil && conn.Close() == nil
	}
}

// BeforeTurn implements agent.Desk. With no daemon it does not wait, and the next one finds the hold's time up.
func (d *desk) BeforeTurn(prompt string) (note string) {
	number, isTyped := d.holds.begin(prompt)
	if !isTyped {
		return ""
	}
	var limit time.Duration
	if d.holds.daemonListens() {
		limit = agent.MaxHold
	}
	// Until is read before the timer starts, so the agent is never let go ahead of it unless the daemon says so.
	d.Report(agent.Held{Number: number, Prompt: plain.Head(prompt, maxHeldPrompt), Until: awake.Now() + limit})
	notes := d.holds.await(number, time.After(limit))
	if notes.Count > 0 {
		d.Report(agent.NotesTold{Count: notes.Count})
	}
	return notes.Text
}

func (h *holds) begin(prompt string) (number int, isTyped bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.offered != "" && strings.Contains(startOf(prompt), h.offered) {
		h.offered = ""
		return 0, false
	}
	h.made++
	return h.made, true
}

// await returns the notes that came with the hold's own release.
func (h *holds) await(number int, timeUp <-chan time.Time) (notes hosted.Notes) {
	for {
		h.mu.Lock()
		if h.changed == nil {
			h.changed = make(chan struct{})
		}
		isOver, changed := h.released >= number, h.changed
		if h.released == number {
			notes = h.notes
		}
		h.mu.Unlock()
		if isOver {
			return notes
		}
		select {
		case <-changed:
		case <-timeUp:
			return notes
		}
	}
}

// release ends a hold, and all before it.
func (h *holds) release(number int, notes hosted.Notes) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if number <= h.released {
		return
	}
	h.released, h.notes = number, notes
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// offer notes the phone's prompt, or with no text that it has gone back to the queue.
func (h *holds) offer(prompt string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.offered = plain.Head(startOf(prompt), markedStart)
}

// startOf leaves out white space, which the agents change.
func startOf(prompt string) string {
	return strings.Join(strings.Fields(plain.Head(prompt, maxHeldPrompt)), "")
}
