// Package hub joins the terminal of one program to those who show it. It keeps the screen, and the program never waits
// for a client. It runs in the process that owns the terminal.
package hub

import (
	"bytes"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rcd/internal/base/footprint"
	"rcd/internal/term/vt"
)

const (
	// readSize is as much as a terminal gives at once.
	readSize = 4 << 10
	// maxAnswers bounds the answers to queries that wait for a program which does not read.
	maxAnswers = 64
	// restAfter is the silence after which the memory of a burst of output is given back.
	restAfter = 3 * time.Second
)

// A Hub serves one terminal.
type Hub struct {
	// keys has no buffer, so that a program which does not read holds back the client that types.
	keys, answers chan []byte
	// keyboard is held by whoever sends on keys. It is taken before mu.
	keyboard sync.Mutex
	// Counted is signalled when one of the counts below it has risen. Skips counts the times that a slow client was
	// skipped ahead, and AnswersDropped the answers to queries that the program left no room for.
	Counted               chan struct{}
	Skips, AnswersDropped atomic.Uint64
	// DeskChanged is signalled when Desk may have something new to say.
	DeskChanged chan struct{}

	mu      sync.Mutex
	changed *sync.Cond
	screen  *vt.Terminal
	// resize tells the program of a new size. It does nothing until the program runs.
	resize  func(vt.Size)
	clients []*client
	// leader is the client whose size the terminal has, or nil.
	leader   *client
	finished bool
	// farewell is the payload of each client's last frame.
	farewell []byte
	// desk is the one client that gets the program's own bytes, or nil.
	desk *client
	// used is set once the program has written anything.
	used bool
	// lastKey is when anybody last typed, and lastDeskKey when the desk did.
	lastKey, lastDeskKey time.Time
	// news closes at the next output or key. It is nil while nobody looks.
	news chan struct{}
}

// New returns the hub of a terminal whose program has not started.
func New(size vt.Size) *Hub {
	h := &Hub{
		keys: make(chan []byte), answers: make(chan []byte, maxAnswers), Counted: make(chan struct{}, 1),
		DeskChanged: make(chan struct{}, 1), screen: vt.New(size), resize: func(vt.Size) {},
	}
	h.changed = sync.NewCond(&h.mu)
	return h
}

// Size returns the terminal's size.
func (h *Hub) Size() vt.Size {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.screen.Size()
}

// Connect begins to serve a program's terminal. drained closes when its output has ended.
func (h *Hub) Connect(terminal *os.File) (drained <-chan struct{}) {
	h.mu.Lock()
	h.resize = func(size vt.Size) { _ = setSize(terminal, size) }
	h.resize(h.screen.Size())
	h.mu.Unlock()
	done := make(chan struct{})
	go h.writeInput(terminal)
	go func() {
		defer close(done)
		rest := time.AfterFunc(restAfter, footprint.Trim)
		buffer := make([]byte, readSize)
		for n, err := terminal.Read(buffer); err == nil; n, err = terminal.Read(buffer) {
			h.Play(buffer[:n])
			rest.Reset(restAfter)
		}
	}()
	return done
}

// writeInput is the only writer to the program, so that an answer never lands inside a key's sequence.
func (h *Hub) writeInput(terminal io.Writer) {
	for {
		var input []byte
		select {
		case input = <-h.keys:
		case input = <-h.answers:
		}
		_, _ = terminal.Write(input) // it fails only once the program has gone
	}
}

// Play takes the program's output.
func (h *Hub) Play(output []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	shown, answers := h.screen.Write(output)
	if len(answers) > 0 && h.desk == nil { // the desk's own terminal answers what it is asked
		select {
		case h.answers <- bytes.Clone(answers):
		default:
			h.count(&h.AnswersDropped)
		}
	}
	for _, c := range h.clients {
		if c.raw {
			c.queueLocked(output)
		} else {
			c.queueLocked(shown)
		}
	}
	h.used = true
	h.announceLocked()
	h.changed.Broadcast()
}

func (h *Hub) count(counter *atomic.Uint64) {
	counter.Add(1)
	signal(h.Counted)
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Finish has every client sent the rest of the output, and then an Exit frame that holds farewell.
func (h *Hub) Finish(farewell []byte) {
	h.change(func() { h.finished, h.farewell = true, farewell })
}

// LastScreen returns the size, and what draws the screen with a little scrollback.
func (h *Hub) LastScreen() (vt.Size, []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.screen.Size(), h.screen.Snapshot(briefHistory)
}

// change applies a change, and then gives the terminal the size that is due.
func (h *Hub) change(apply func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.changed.Broadcast()
	apply()
	if !slices.Contains(h.clients, h.leader) {
		h.leader = h.desk
	}
	if len(h.clients) == 1 {
		h.leader = h.clients[0]
	}
	if h.leader == nil || h.leader.wants == h.screen.Size() {
		return
	}
	h.screen.Resize(h.leader.wants)
	h.resize(h.leader.wants)
	for _, c := range h.clients {
		if !c.raw { // the program redraws that one itself
			c.redrawLocked(vt.MaxHistory)
		}
	}
}
