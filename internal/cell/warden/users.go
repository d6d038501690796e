package warden

import (
	"sync"
	"time"

	"rcd/internal/cell"
)

const (
	// linger keeps an unused cell for the next of a run of commands.
	linger = time.Second
	// reservationLife is how long a cell waits for a program that the daemon is about to start.
	reservationLife = time.Minute
)

// users counts what needs the cell, and ends it when nothing has for a while.
type users struct {
	end func()

	mu       sync.Mutex
	present  int
	reserved int
	closed   bool
	idle     *time.Timer
}

func newUsers(end func()) *users {
	u := &users{end: end}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.idle = time.AfterFunc(reservationLife, u.expire)
	return u
}

// visit keeps the cell until leave is called. It fails if the cell is ending.
func (u *users) visit() (leave func(), _ error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		return nil, cell.ErrNotRunning
	}
	u.present++
	return u.leave, nil
}

func (u *users) leave() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.present--
	if u.reserved > 0 {
		u.idle.Reset(reservationLife)
	} else {
		u.idle.Reset(linger)
	}
}

// reserve and takeReservation are called during a visit.
func (u *users) reserve() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.reserved++
}

func (u *users) takeReservation() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.reserved = max(0, u.reserved-1)
}

func (u *users) expire() {
	u.mu.Lock()
	u.reserved = 0
	u.mu.Unlock()
	u.endIfUnused()
}

func (u *users) endIfUnused() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.present+u.reserved == 0 {
		u.closed = true
		u.end()
	}
}

// turnAway refuses every later visit.
func (u *users) turnAway() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closed = true
}
