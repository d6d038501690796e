package hub

import (
	"bytes"
	"slices"
	"time"

	"rcd/internal/frame"
	"rcd/internal/term/vt"
)

const (
	// A client is skipped ahead once more than smallBacklog has waited for it for lagLimit, or at once past maxBacklog.
	// So a burst reaches a quick client whole, and a flood is never far ahead of a slow one.
	smallBacklog = 16 << 10
	lagLimit     = 200 * time.Millisecond
	maxBacklog   = 1 << 20
	// briefHistory is the scrollback that comes with a skip. It takes 0.13 s at 250 kB/s.
	briefHistory = 32 << 10
	// sendSize is small, since output that has been taken from a backlog can no longer be skipped.
	sendSize = 8 << 10
)

// A client is one view of the terminal. The hub's lock guards its fields.
type client struct {
	hub   *Hub
	wants vt.Size
	// history is how much scrollback comes with the screen that is due, or zero if none is.
	history int
	backlog bytes.Buffer
	// lagging is when the backlog last rose past smallBacklog, or zero while it is below.
	lagging time.Time
	gone    bool
	// raw marks the desk's client, which gets the program's own bytes.
	raw bool
	// dismissal, if set, is the payload of an Exit frame that ends this client alone.
	dismissal []byte
	// resumed is open from the program's suspension until the desk lets it go on. toldSuspended is set once it knows.
	resumed       chan struct{}
	toldSuspended bool
}

// Serve is one client's connection. size is the payload of its first frame.
func (h *Hub) Serve(frames *frame.Conn, size []byte) {
	wants, err := parseSize(size)
	if err != nil {
		return
	}
	c := &client{hub: h, wants: wants, history: vt.MaxHistory}
	h.change(func() { h.clients = append(h.clients, c) })
	c.serve(frames)
}

func (c *client) serve(frames *frame.Conn) {
	left := make(chan struct{})
	defer close(left)
	defer c.leave()
	go func() {
		defer c.leave()
		c.listen(frames, left)
	}()
	for more := true; more; {
		more = c.sendNext(frames)
	}
}

func parseSize(payload []byte) (vt.Size, error) {
	cols, rows, err := frame.ParseSize(payload)
	return vt.Size{Cols: cols, Rows: rows}.Bounded(), err
}

func (c *client) leave() {
	h := c.hub
	h.change(func() {
		c.gone = true
		c.leaveDeskLocked()
		h.clients = slices.DeleteFunc(h.clients, func(other *client) bool { return other == c })
	})
}

// listen takes keys and sizes until the connection ends.
func (c *client) listen(frames *frame.Conn, left <-chan struct{}) {
	h := c.hub
	for kind, payload, err := frames.Read(); err == nil; kind, payload, err = frames.Read() {
		if wants, err := parseSize(payload); kind == frame.Resize && err == nil {
			h.change(func() { c.wants = wants })
		}
		switch kind {
		case frame.Ping:
			_ = frames.Write(kind, payload) // a failure shows to the reader
		case frame.Signal:
			h.change(c.resumeLocked)
		case frame.Stdin:
			c.press(payload, left)
		default:
		}
	}
}

func (c *client) press(keys []byte, left <-chan struct{}) {
	h := c.hub
	h.keyboard.Lock()
	defer h.keyboard.Unlock()
	if c.types(keys) {
		h.change(c.noteKeyLocked)
	}
	select {
	case h.keys <- bytes.Clone(keys):
	case <-left:
	}
}

func (c *client) queueLocked(shown []byte) {
	if c.history > 0 {
		return // the screen that is due will have it
	}
	c.backlog.Write(shown)
	c.checkLagLocked()
}

func (c *client) checkLagLocked() {
	switch size := c.backlog.Len(); {
	case size <= smallBacklog, c.raw && size <= maxBacklog: // a skip would cost the desk its scrollback
		c.lagging = time.Time{}
	case c.lagging.IsZero() && size <= maxBacklog:
		c.lagging = time.Now()
	case size > maxBacklog || time.Since(c.lagging) > lagLimit:
		c.hub.count(&c.hub.Skips)
		c.redrawLocked(briefHistory)
	}
}

// redrawLocked replaces the backlog with a screen, which is taken when the client is ready for it.
func (c *client) redrawLocked(history int) {
	c.history = max(c.history, history)
	c.backlog = bytes.Buffer{}
	c.lagging = time.Time{}
}

// sendNext waits for something to send, sends it, and reports whether there may be more.
func (c *client) sendNext(frames *frame.Conn) bool {
	h := c.hub
	h.mu.Lock()
	for !c.gone && !h.finished && c.history == 0 && c.backlog.Len() == 0 && !c.hasDeskNewsLocked() {
		c.restLocked()
		h.changed.Wait()
	}
	c.checkLagLocked()
	gone, size, output := c.gone, h.screen.Size(), bytes.Clone(c.backlog.Next(sendSize))
	var drawing []byte
	if c.history > 0 {
		drawing, c.history = h.screen.Snapshot(c.history), 0
	}
	if drawing != nil && c.raw {
		drawing = append(drawing, h.screen.Extras()...)
	}
	lastKind, last := frame.Exit, h.farewell
	if drawing == nil && len(output) == 0 && c.hasDeskNewsLocked() {
		lastKind, last = c.takeDeskNewsLocked()
	}
	h.mu.Unlock()

	switch {
	case gone:
		return false
	case drawing != nil:
		return frames.WriteScreen(size.Cols, size.Rows, drawing) == nil
	case len(output) > 0:
		return frames.Write(frame.Stdout, output) == nil
	}
	err := frames.Write(lastKind, last)
	return err == nil && lastKind != frame.Exit
}

// restLocked gives back the memory of a backlog that has been sent.
func (c *client) restLocked() {
	if c.backlog.Cap() > smallBacklog {
		c.backlog = bytes.Buffer{}
	}
}
