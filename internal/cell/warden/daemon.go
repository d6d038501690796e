package warden

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"rcd/internal/cell"
	"rcd/internal/cell/gateway"
)

const (
	// maxRemembered bounds the allowed hosts that are kept for a time with no daemon, and maxUntold the events.
	maxRemembered = 256
	maxUntold     = 32
	sendPatience  = 5 * time.Second
)

var errCrowded = fmt.Errorf("%d other hosts wait for the user's verdict; try again later", cell.MaxAsks)

// A daemonLink puts questions to the daemon, and holds them while there is none.
type daemonLink struct {
	mu   sync.Mutex
	conn *net.UnixConn
	asks map[string]*ask
	// remembered stands in for the daemon. While there is one, it is asked each time, so a withdrawal holds at once.
	remembered map[string]cell.Verdict
	untold     []cell.Event
}

type ask struct {
	answered chan struct{} // closed once verdict is set
	verdict  cell.Verdict
}

func newDaemonLink() *daemonLink {
	return &daemonLink{asks: map[string]*ask{}, remembered: map[string]cell.Verdict{}}
}

// ask implements the field of gateway.Gateway.
func (d *daemonLink) ask(ctx context.Context, h gateway.Host) (none gateway.Rule, _ error) {
	a, err := d.open(h.String())
	if err != nil {
		return none, err
	}
	select {
	case <-a.answered:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if !a.verdict.Allowed {
		return none, gateway.ErrDenied
	}
	return gateway.Rule{Host: h, Private: a.verdict.Private}, nil
}

func (d *daemonLink) open(host string) (*ask, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if waiting := d.asks[host]; waiting != nil {
		return waiting, nil
	}
	a := &ask{answered: make(chan struct{})}
	switch last, known := d.remembered[host]; {
	case known && (d.conn == nil || len(d.asks) >= cell.MaxAsks):
		a.verdict = last
		close(a.answered)
	case len(d.asks) >= cell.MaxAsks:
		d.reportLocked(cell.Event{Kind: cell.Crowded, Host: host})
		return nil, errCrowded
	default:
		d.asks[host] = a
		d.sendLocked(cell.Event{Kind: cell.Asks, Host: host})
	}
	return a, nil
}

// report tells the daemon of an event, now or when there is one.
func (d *daemonLink) report(event cell.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reportLocked(event)
}

func (d *daemonLink) reportLocked(event cell.Event) {
	if sent := d.sendLocked(event); !sent && len(d.untold) < maxUntold {
		d.untold = append(d.untold, event)
	}
}

func (d *daemonLink) sendLocked(event cell.Event) (sent bool) {
	if d.conn == nil {
		return false
	}
	_ = d.conn.SetWriteDeadline(time.Now().Add(sendPatience))
	if cell.Send(d.conn, event) != nil {
		_ = d.conn.Close()
		return false
	}
	return true
}

// serve makes a connection the daemon's, and returns when it has ended.
func (d *daemonLink) serve(conn *net.UnixConn) {
	d.attach(conn)
	defer d.detach(conn)
	for {
		var verdict cell.Verdict
		if _, err := cell.Receive(conn, &verdict); err != nil {
			return
		}
		d.mu.Lock()
		d.settleLocked(verdict)
		d.mu.Unlock()
	}
}

func (d *daemonLink) attach(conn *net.UnixConn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conn != nil {
		_ = d.conn.Close()
	}
	d.conn = conn
	for _, event := range d.untold {
		d.sendLocked(event)
	}
	d.untold = nil
	for host := range d.asks {
		d.sendLocked(cell.Event{Kind: cell.Asks, Host: host})
	}
}

func (d *daemonLink) detach(conn *net.UnixConn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conn != conn {
		return
	}
	d.conn = nil
	for host := range d.asks {
		if last, known := d.remembered[host]; known {
			d.settleLocked(last)
		}
	}
}

func (d *daemonLink) settleLocked(verdict cell.Verdict) {
	delete(d.remembered, verdict.Host)
	if verdict.Allowed && len(d.remembered) < maxRemembered {
		d.remembered[verdict.Host] = verdict
	}
	if a := d.asks[verdict.Host]; a != nil {
		delete(d.asks, verdict.Host)
		a.verdict = verdict
		close(a.answered)
	}
}
