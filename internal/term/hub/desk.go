package hub

import (
	"time"

	"rcd/internal/base/pattern"
	"rcd/internal/frame"
	"rcd/internal/term/vt"
)

// reports matches what a terminal sends with no key pressed: its focus, answers to queries, and a moving mouse.
var reports = pattern.Lazy(
	`^(\x1b\[([IO]|[?>]?[\d;]*([cRnt]|\$y)|\?\d+u|<35;\d+;\d+M)|\x1b[\]P_][^\a\x1b]*(\a|\x1b\\))+$`)

// ServeDesk is Serve for the terminal at which the program was started, or one that takes its place. That gets the
// program's own bytes and answers its queries, so there is one at a time: the last is sent an Exit that holds replaced.
func (h *Hub) ServeDesk(frames *frame.Conn, size, replaced []byte) {
	wants, err := parseSize(size)
	if err != nil {
		return
	}
	c := &client{hub: h, wants: wants, raw: true}
	h.change(func() {
		if h.used {
			c.history = vt.MaxHistory
		}
		if last := h.desk; last != nil {
			last.dismissal = replaced
			last.leaveDeskLocked()
		}
		h.clients = append(h.clients, c)
		h.desk, h.leader = c, c
	})
	signal(h.DeskChanged)
	c.serve(frames)
}

// Desk reports whether the desk has a terminal, and when somebody last typed there.
func (h *Hub) Desk() (attached bool, lastKey time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.desk != nil, h.lastDeskKey
}

// Suspend tells the desk that the program has stopped itself, as on Ctrl-Z. It returns when the desk wants the program
// back, or has gone.
func (h *Hub) Suspend() {
	resumed := make(chan struct{})
	h.change(func() {
		if h.desk == nil {
			close(resumed)
		} else {
			h.desk.resumed = resumed
		}
	})
	<-resumed
}

func (c *client) resumeLocked() {
	if c.resumed != nil {
		close(c.resumed)
		c.resumed, c.toldSuspended = nil, false
	}
}

func (c *client) leaveDeskLocked() {
	c.resumeLocked()
	if h := c.hub; h.desk == c {
		h.desk = nil
		signal(h.DeskChanged)
	}
}

func (c *client) hasDeskNewsLocked() bool {
	return c.dismissal != nil || c.resumed != nil && !c.toldSuspended
}

func (c *client) takeDeskNewsLocked() (frame.Type, []byte) {
	if c.dismissal != nil {
		return frame.Exit, c.dismissal
	}
	c.toldSuspended = true
	return frame.Signal, nil
}

func (c *client) types(keys []byte) bool {
	return frame.Types(keys) && (!c.raw || !reports().Match(keys))
}

func (c *client) noteKeyLocked() {
	h := c.hub
	h.leader, h.lastKey = c, time.Now()
	if c.raw {
		h.lastDeskKey = h.lastKey
		signal(h.DeskChanged)
	}
	h.announceLocked()
}
