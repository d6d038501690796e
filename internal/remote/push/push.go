// Package push tells people of what waits on them: by Web Push to paired
// devices, and through the user's notify_command.
//
// It queues nothing. Each recipient compares what is open now with what it has
// been told, so a restart repeats no notification and a late retry is never stale.
package push

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"
	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/protocol"
	"rcd/internal/state/statefile"
)

const (
	version = 1
	// commandID stands for notify_command among the ids of devices.
	commandID = "notify_command"
)

// Options configures a Notifier.
type Options struct {
	File    string
	Machine string
	// Command is notify_command, which runs with Environ.
	Command []string
	Environ func() []string
	// Allowed lists the origins that need not be public or https.
	Allowed  []string
	Log      *zap.Logger
	Counters *counter.Set
	// Link returns the state of the bridge, and the devices that are paired now.
	Link func() (protocol.Bridge, []protocol.Device)
	// Approval looks up an approval that has closed. It may return nil.
	Approval func(id string) *protocol.Approval
	// Alerts returns the machine's alerts, oldest first. It is asked at each Observe.
	Alerts func() []protocol.Alert
	// Alarms returns the open matters that belong to no session. It is asked likewise.
	Alarms func() []protocol.Notification
}

// stored is the content of the Notifier's file. It holds no text from a session.
type stored struct {
	Version    int                   `json:"version"`
	PrivateKey string                `json:"private_key,omitempty"`
	PublicKey  string                `json:"public_key,omitempty"`
	Recipients map[string]*recipient `json:"recipients"`
	Recent     []entry               `json:"recent"`
}

// A Notifier sends every notification of one daemon.
type Notifier struct {
	Options
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	// send makes one attempt.
	send func(context.Context, *protocol.PushSubscription, protocol.Notification) error

	mu sync.Mutex
	stored
	// unusable is why the file could not be read. It is then left alone.
	unusable *protocol.Error
	matters  map[string]matter // by tag
	horizon  time.Time
	looks    map[any]look  // by client
	typing   []string      // the sessions at whose desk somebody types
	changed  chan struct{} // closed and replaced when a recipient may have work
}

// Start loads what was stored and begins to notify of sessions, which it takes as Observe does.
func Start(o Options, sessions []protocol.Session, horizon time.Time) *Notifier {
	n := &Notifier{
		Options: o,
		matters: o.openMatters(sessions),
		horizon: horizon,
		looks:   map[any]look{},
		typing:  typingAt(sessions),
		changed: make(chan struct{}),
	}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.send = n.deliver
	for _, name := range counterNames {
		n.Counters.Add(name, 0)
	}
	if err := statefile.ReadJSON(o.File, version, &n.stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.stored = stored{}
		n.unusable = protocol.Errorf(protocol.CodeStorage, "push notifications are off: %v", err).
			Fix("restore the file, or delete it; then run: rcd restart").Offer(protocol.StepAtMachine)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	recipients := map[string]*recipient{}
	for id, r := range n.Recipients {
		if r != nil && r.Told != nil && (r.Subscription != nil) == (id != commandID) {
			recipients[id] = r
		}
	}
	if len(o.Command) == 0 {
		delete(recipients, commandID)
	} else if recipients[commandID] == nil {
		recipients[commandID] = newRecipient()
	}
	n.Version, n.Recipients = version, recipients
	for id, r := range recipients {
		n.running.Go(func() { n.serve(id, r) })
	}
	return n
}

// Close ends every attempt. What it cuts short is sent by the next daemon.
func (n *Notifier) Close() {
	n.stop()
	n.running.Wait()
}

// Observe takes the sessions as they are now. Those that came to rest no later than horizon may be left out.
func (n *Notifier) Observe(sessions []protocol.Session, horizon time.Time) {
	matters := n.openMatters(sessions)
	n.mu.Lock()
	defer n.mu.Unlock()
	if horizon.After(n.horizon) && horizon.Before(time.Now()) {
		for id, r := range n.Recipients {
			n.giveUpLocked(id, r, horizon)
		}
	}
	n.matters, n.horizon = matters, horizon
	n.noteTypingLocked(sessions)
	n.wakeLocked()
}

func (n *Notifier) wakeLocked() {
	close(n.changed)
	n.changed = make(chan struct{})
}

func (n *Notifier) saveLocked() error {
	if n.unusable != nil {
		return n.unusable
	}
	err := statefile.WriteJSON(n.File, n.stored)
	if err != nil {
		n.Counters.Inc(countUnsaved)
	}
	return err
}

// State tells a device how to subscribe. The machine's key is made at the first asking.
func (n *Notifier) State(device string) (state protocol.PushState, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.PrivateKey == "" {
		n.PrivateKey, n.PublicKey, err = webpush.GenerateVAPIDKeys()
		if err == nil {
			err = n.saveLocked()
		}
		if err != nil {
			n.PrivateKey, n.PublicKey = "", ""
			return state, err
		}
	}
	if r := n.Recipients[device]; r != nil {
		state.Choices = &r.Subscription.Choices
	}
	state.PublicKey = n.PublicKey
	return state, nil
}

// Subscribe sets a device's address and choices.
func (n *Notifier) Subscribe(device string, s protocol.PushSubscription) error {
	if err := n.checkSubscription(s); err != nil {
		n.Counters.Inc(countRefused)
		return err
	}
	if _, err := n.State(device); err != nil {
		return err
	}
	s.Choices.Kinds = append([]protocol.NotifyKind{}, slices.Compact(slices.Sorted(slices.Values(s.Choices.Kinds)))...)
	n.mu.Lock()
	defer n.mu.Unlock()
	r := n.Recipients[device]
	if r == nil {
		r = newRecipient()
		n.Recipients[device] = r
		n.running.Go(func() { n.serve(device, r) })
	} else if r.Subscription.Endpoint != s.Endpoint {
		r.retryAt = time.Time{}
	}
	r.Subscription = &s
	n.wakeLocked()
	return n.saveLocked()
}

// Unsubscribe forgets a device's address.
func (n *Notifier) Unsubscribe(device string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.Recipients[device] == nil {
		return nil
	}
	delete(n.Recipients, device)
	n.wakeLocked()
	return n.saveLocked()
}

// Test sends a device one notification, with no retry.
func (n *Notifier) Test(ctx context.Context, device string) error {
	n.mu.Lock()
	var s *protocol.PushSubscription
	if r := n.Recipients[device]; r != nil {
		s = r.Subscription
	}
	n.mu.Unlock()
	if s == nil {
		return protocol.Errorf(protocol.CodeNotFound, "notifications are off for this device").Fix("turn them on first")
	}
	note := protocol.Notification{
		Event: protocol.NotifyTest,
		Tag:   "test",
		At:    time.Now().UTC(),
		Title: "rcd",
		Body:  "Notifications work.",
	}
	err := n.attempt(ctx, device, s, note)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.concludeLocked(device, s, note, err)
	return err
}
