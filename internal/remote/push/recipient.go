package push

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"rcd/internal/protocol"
)

// maxAttempts, with the delays below, tries one notification for about a quarter of an hour.
const (
	maxAttempts = 11
	firstRetry  = time.Second
	lastRetry   = 5 * time.Minute
)

// A recipient is a device, or notify_command. The Notifier's lock guards it.
type recipient struct {
	// Subscription is nil for notify_command. It is replaced, never changed.
	Subscription *protocol.PushSubscription `json:"subscription,omitempty"`
	// Since is the time before which nothing is sent. It spares a new recipient the backlog, and keeps an
	// old session's notifications from coming again when that session is next used.
	Since time.Time `json:"since"`
	// Told holds, by tag, the matters that are still open and need no further notification.
	Told map[string]telling `json:"told"`

	held     map[string]time.Time // when each hold began, by tag
	attempts int
	delays   *backoff.ExponentialBackOff
	retryAt  time.Time
}

type telling struct {
	Kind    protocol.NotifyKind `json:"kind"`
	Session string              `json:"session"`
	At      time.Time           `json:"at"`
	// Shown is set while a notification with this tag may be on the recipient's screen.
	Shown bool `json:"shown,omitempty"`
}

func newRecipient() *recipient {
	return &recipient{Since: time.Now().UTC(), Told: map[string]telling{}}
}

// serve keeps one recipient up to date, so that a slow one delays no other.
func (n *Notifier) serve(id string, r *recipient) {
	n.mu.Lock()
	defer n.mu.Unlock()
	r.held = map[string]time.Time{}
	r.delays = backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstRetry), backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(0.2), backoff.WithMaxInterval(lastRetry), backoff.WithMaxElapsedTime(0))
	for n.ctx.Err() == nil && n.Recipients[id] == r {
		note, due := n.nextLocked(id, r)
		if note != nil && time.Now().Before(r.retryAt) {
			note, due = nil, r.retryAt
		}
		s, changed := r.Subscription, n.changed
		n.mu.Unlock()
		var err error
		if note != nil {
			err = n.attempt(n.ctx, id, s, *note)
		} else {
			await(n.ctx, changed, due)
		}
		n.mu.Lock()
		if note != nil && (err == nil || n.ctx.Err() == nil) && !n.retryLocked(id, r, *note, err) {
			r.tell(*note, err == nil)
			n.concludeLocked(id, s, *note, err)
		}
	}
}

func await(ctx context.Context, changed <-chan struct{}, due time.Time) {
	var timeout <-chan time.Time
	if !due.IsZero() {
		timeout = time.After(time.Until(due))
	}
	select {
	case <-changed:
	case <-timeout:
	case <-ctx.Done():
	}
}

// nextLocked returns the next notification to send. If none is due, it returns the time at which one that
// is being held back will be, if there is one.
func (n *Notifier) nextLocked(id string, r *recipient) (_ *protocol.Notification, due time.Time) {
	if !r.Since.After(n.horizon) && n.horizon.Before(time.Now()) {
		r.Since = n.horizon.Add(time.Nanosecond)
	}
	maps.DeleteFunc(r.held, func(tag string, _ time.Time) bool { return n.matters[tag].Tag == "" })
	for _, m := range slices.SortedFunc(maps.Values(n.matters), func(a, b matter) int { return a.At.Compare(b.At) }) {
		if !r.isNews(m) {
			continue
		}
		began, holding := r.held[m.Tag]
		switch look := n.lastLookLocked(m.Session); {
		case !r.wants(m.Kind):
			r.tell(m, false)
			n.recordLocked(id, m, held, "this kind is turned off")
		case holding && m.Approval == "" && look.After(began) && look.After(m.At):
			r.tell(m, false)
			n.recordLocked(id, m, held, "a person has seen it")
		case slices.Contains(n.typing, m.Session):
			if !holding {
				r.held[m.Tag] = time.Now()
				n.recordLocked(id, m, held, "a person is typing at the session's desk")
			}
		case time.Since(look) < lookLasts:
			if end := look.Add(lookLasts); due.IsZero() || end.Before(due) {
				due = end
			}
			if !holding {
				r.held[m.Tag] = time.Now()
				n.recordLocked(id, m, held, "a person is looking at the session")
			}
		default:
			return shortened(m), due
		}
	}
	for tag, told := range r.Told {
		if _, open := n.matters[tag]; open {
			continue
		}
		if aged := tag == told.Session && !told.At.After(n.horizon); told.Shown && !aged {
			switch note, by := n.settlement(tag, told); {
			case by == id: // the device that answered has closed its own notification
			case r.Subscription != nil && !replaces(r.Subscription):
				delete(r.Told, tag)
				n.recordLocked(id, note, held, "Safari would show it as a new notification")
			default:
				return &note, due
			}
		}
		delete(r.Told, tag)
	}
	r.attempts = 0
	return nil, due
}

// giveUpLocked records as given up the unsent matters from before horizon, since the daemon is about to
// stop reporting their sessions.
func (n *Notifier) giveUpLocked(id string, r *recipient, horizon time.Time) {
	for _, m := range n.matters {
		if m.Approval == "" && !m.At.After(horizon) && r.isNews(m) {
			r.tell(m, false)
			n.recordLocked(id, m, failed,
				fmt.Sprintf("%d later sessions ended before it was sent", protocol.RecentSessions))
		}
	}
}

func (r *recipient) wants(kind protocol.NotifyKind) bool {
	return r.Subscription == nil || kind == protocol.NotifyAlert || slices.Contains(r.Subscription.Choices.Kinds, kind)
}

// isNews reports whether m is still to be dealt with. An approval is news once, however
// old. A session's tag is used again, so its matters are told apart by their time.
func (r *recipient) isNews(m matter) bool {
	told, known := r.Told[m.Tag]
	switch {
	case m.Approval != "":
		return !known
	case known:
		return !told.At.Equal(m.At)
	default:
		return !m.At.Before(r.Since)
	}
}

// tell records that note needs no further attempt, and whether it was sent.
func (r *recipient) tell(note protocol.Notification, sent bool) {
	delete(r.held, note.Tag)
	if note.Event == protocol.NotifySettled {
		delete(r.Told, note.Tag)
	} else {
		r.Told[note.Tag] = telling{note.Kind, note.Session, note.At, sent || r.Told[note.Tag].Shown}
	}
}

// retryLocked schedules another attempt if one could succeed.
func (n *Notifier) retryLocked(id string, r *recipient, note protocol.Notification, err error) bool {
	passing, ok := errors.AsType[passingError](err)
	r.attempts++
	if !ok || r.attempts == maxAttempts {
		r.attempts = 0
		return false
	}
	if r.attempts == 1 {
		r.delays.Reset()
	}
	r.retryAt = time.Now().Add(min(max(r.delays.NextBackOff(), passing.after), lastRetry))
	n.recordLocked(id, note, retried, protocol.Reason(err))
	return true
}

// attempt sends once, if the recipient may still hear from this machine.
func (n *Notifier) attempt(
	ctx context.Context, id string, s *protocol.PushSubscription, note protocol.Notification,
) error {
	bridge, devices := n.Link()
	note.Machine = n.Machine
	switch {
	case s == nil && bridge.URL != "" && note.Kind == protocol.NotifyAlert:
		note.URL = bridge.URL + "#/" + n.Machine + "/alerts"
	case s == nil && bridge.URL != "":
		note.URL = bridge.URL + "#/" + n.Machine + "/session/" + note.Session + "/" + note.Approval
	case s == nil:
	case bridge.State == protocol.BridgeRefused:
		return errors.New("remote control is closed")
	case !slices.ContainsFunc(devices, func(d protocol.Device) bool { return d.ID == id }):
		return goneError("the device is no longer paired")
	case !s.Choices.Text:
		note = discreet(note)
	}
	return n.send(ctx, s, note)
}

// concludeLocked records the last attempt at a notification.
func (n *Notifier) concludeLocked(id string, s *protocol.PushSubscription, note protocol.Notification, err error) {
	switch _, gone := errors.AsType[goneError](err); {
	case gone:
		if r := n.Recipients[id]; r != nil && r.Subscription.Endpoint == s.Endpoint {
			delete(n.Recipients, id)
			n.wakeLocked()
		}
		n.recordLocked(id, note, dropped, protocol.Reason(err))
	case err != nil:
		n.recordLocked(id, note, failed, protocol.Reason(err))
	case s == nil:
		n.recordLocked(id, note, sent, "the command succeeded")
	default:
		n.recordLocked(id, note, sent, "the push service took it")
	}
}
