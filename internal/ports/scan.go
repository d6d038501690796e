package ports

import (
	"context"
	"slices"
	"time"

	"rcd/internal/ports/sockets"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

// Run keeps the sessions' views up to date until the daemon ends. It scans only while a client is watching and some
// session has a process. Otherwise it sleeps with no timer, and the views list no ports.
func (p *Ports) Run() {
	ctx := p.Life.Work
	for ctx.Err() == nil {
		var due <-chan time.Time
		nudged := p.nudged
		var found map[string][]protocol.Listener
		if active := p.active(); len(active) > 0 {
			found = p.scan(ctx, active)
			due, nudged = time.After(sockets.Pace), nil
		}
		p.show(found)
		select {
		case <-due:
		case <-nudged:
		case <-ctx.Done():
		}
	}
}

// Nudge says that a client may have begun to watch, or a session to run something. It does not wait.
func (p *Ports) Nudge() {
	select {
	case p.nudged <- struct{}{}:
	default:
	}
}

// Shown returns a session's ports for its view. It does not wait.
func (p *Ports) Shown(r *session.Record) []protocol.Listener {
	if !p.HasProcesses(r) {
		return nil
	}
	p.Nudge()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shown[r.ID]
}

// active returns the ids of the sessions that are worth a scan.
func (p *Ports) active() (ids []string) {
	if !p.Watched() {
		return nil
	}
	for _, s := range p.Sessions.Recent() {
		if r := s.Record(); p.HasProcesses(r) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

func (p *Ports) scan(ctx context.Context, active []string) map[string][]protocol.Listener {
	found, taken := map[string][]protocol.Listener{}, map[*census][]claim{}
	for _, id := range active {
		n := p.networkOf(id)
		claims, looked := taken[n.census]
		if !looked {
			var err error
			claims, err = n.claims(ctx, remembered)
			if err != nil {
				p.Counters.Inc(countScanFailed)
			}
			taken[n.census] = claims
		}
		if listening := listenersOf(id, claims); len(listening) > 0 {
			found[id] = p.bounded(listening)
		}
	}
	return found
}

// show replaces what is shown, and refreshes the views that this changes.
func (p *Ports) show(found map[string][]protocol.Listener) {
	p.mu.Lock()
	old := p.shown
	p.shown = found
	p.mu.Unlock()
	if len(old) == 0 && len(found) == 0 {
		return
	}
	for _, s := range p.Sessions.Recent() {
		if id := s.Record().ID; !slices.Equal(old[id], found[id]) {
			s.Refresh()
		}
	}
}
