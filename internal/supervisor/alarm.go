package supervisor

import (
	"time"

	"rcd/internal/awake"
	"rcd/internal/protocol"
)

const (
	// readyLimit is how long an agent may take to start.
	readyLimit = 2 * time.Minute
	// backgroundRecheck is how often an idle agent with background processes is looked at again.
	backgroundRecheck = time.Minute
)

// deadline returns the awake time at which something is next due, if anything is.
func (s *session) deadline() (due time.Duration, pending bool) {
	r, idle := s.record.Load(), s.d.Config.IdleTimeout.Duration
	switch {
	case r.Run == nil || r.Run.Stopping != "" || s.stopping || s.d.life.Err() != nil:
		return 0, false
	case len(r.Run.Approvals) > 0:
		for _, open := range r.Run.Approvals {
			if open.expires() && (!pending || open.Deadline < due) {
				due, pending = open.Deadline, true
			}
		}
		return due, pending
	case !r.Run.Ready:
		return r.Run.Since + readyLimit, true
	case len(r.Run.Switches) > 0: // it holds up the next prompt
		return max(r.Run.Since, r.Run.Switches[0].Sent) + readyLimit, !r.Run.InTurn
	}
	// A single-session daemon would end with its agent.
	return r.Run.Since + idle, r.State == protocol.Idle && idle > 0 && s.d.Single == nil
}

func (s *session) setAlarmLocked() {
	if s.alarm != nil {
		s.alarm.Stop()
		s.alarm = nil
	}
	if due, pending := s.deadline(); pending {
		if s.record.Load().State != protocol.Idle {
			s.notBefore = min(s.notBefore, awake.Now()+storageRetry)
		}
		s.alarm = time.AfterFunc(max(due, s.notBefore)-awake.Now(), s.ring)
	}
}

// ring does what is due. It is harmless when nothing is.
func (s *session) ring() {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.setAlarmLocked()
	due, pending := s.deadline()
	if !pending || s.handle == nil {
		return
	}
	switch r := s.record.Load(); {
	case len(r.Run.Approvals) > 0 && (due <= awake.Now() || s.d.nobodyCanAnswer()):
		if s.updateLocked(func(c *change) error { c.expireApprovals(); return nil }) != nil {
			s.notBefore = awake.Now() + storageRetry
		}
	case due > awake.Now():
	case !r.Run.Ready || len(r.Run.Switches) > 0:
		s.orderStopLocked(stopUnready, nil)
	case s.handle.HasBackground() || r.Run.backgroundWork() != "":
		s.notBefore = awake.Now() + min(backgroundRecheck, s.d.Config.IdleTimeout.Duration)
	default:
		s.orderStopLocked(stopIdle, nil)
	}
}
