package host

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/protocol"
	"rcd/internal/term/hub"
	"rcd/internal/term/vt"
)

const (
	// typingLasts is how long after a key somebody counts as being at the desk. It allows for reading a diff.
	typingLasts = time.Minute
	// restAfter is the silence after which a program that rcd cannot follow may have finished with its files.
	restAfter = 2 * time.Second
)

// desk implements agent.Desk.
type desk struct {
	*hub.Hub
	holds holds
	// warning is set before the program starts, if nothing keeps it from rcd's secret files.
	warning string

	mu  sync.Mutex
	out io.Writer
}

func (d *desk) Report(events ...agent.Event) {
	if len(events) == 0 {
		return
	}
	if slices.Contains(events, agent.Event(agent.PromptReturned{})) {
		d.holds.offer("")
	}
	line, err := hosted.Encode(events...)
	if err != nil {
		lost := "Some of the agent's work is not shown: " + err.Error()
		line, _ = hosted.Encode(agent.Notice{Level: protocol.LevelWarning, Text: lost})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	_, _ = d.out.Write(append(line, '\n')) // it fails only once the holder has gone
}

func (d *desk) Look() (shown agent.Screen, changed <-chan struct{}) {
	changed = d.Hub.Look(func(screen *vt.Terminal, lastKey time.Time) {
		shown.Rows, shown.Plain = screen.Text()
		shown.TakesPaste, shown.LastKey = screen.TakesPaste(), lastKey
	})
	return shown, changed
}

func (d *desk) presence() (_ agent.Presence, typingEnds time.Duration) {
	attached, lastKey := d.Desk()
	typingEnds = typingLasts - time.Since(lastKey)
	return agent.Presence{Attached: attached, Typing: attached && typingEnds > 0}, typingEnds
}

// watchPresence reports each change at the desk. It calls arrived when the desk has a terminal.
func (d *desk) watchPresence(ctx context.Context, arrived func()) {
	var reported agent.Presence
	for {
		now, typingEnds := d.presence()
		if now.Attached {
			arrived()
		}
		if now != reported {
			reported = now
			d.Report(now)
		}
		var lapse <-chan time.Time
		if now.Typing {
			lapse = time.After(typingEnds)
		}
		select {
		case <-d.DeskChanged:
		case <-lapse:
		case <-ctx.Done():
			return
		}
	}
}

// watchRests reports each time that the screen comes to rest, which is all that shows of an unshared program's work.
func (d *desk) watchRests(ctx context.Context) {
	nextChange := func() <-chan struct{} { return d.Hub.Look(func(*vt.Terminal, time.Time) {}) }
	for busy := false; ; {
		changed := nextChange()
		select {
		case <-time.After(restAfter):
		case <-ctx.Done():
			return
		}
		select {
		case <-changed:
			busy = true
			continue
		default:
		}
		if busy {
			d.Report(agent.Rested{})
		}
		select {
		case <-changed:
			busy = true
		case <-ctx.Done():
			return
		}
	}
}
