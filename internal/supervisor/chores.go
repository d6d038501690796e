package supervisor

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"rcd/internal/base/awake"
	"rcd/internal/base/beat"
	"rcd/internal/base/footprint"
	"rcd/internal/protocol"
	"rcd/internal/state/config"
)

const (
	// keysEvery is how often the key file is read, and sleep is noticed.
	keysEvery = 2 * time.Second
	// refreshEvery is well inside the shortest TTL of the pointer.
	refreshEvery = 30 * time.Second
)

// chores does the daemon's frequent work.
func (d *Daemon) chores() {
	keys, refresh := beat.Next(keysEvery), beat.Next(refreshEvery)
	ttl := d.ttl()
	var memory footprint.Trimmer
	for {
		select {
		case <-d.life.Work.Done():
			return
		case <-refresh:
			refresh = beat.Next(refreshEvery)
			d.refreshPointer()
			d.news.machineChanged() // a branch or an agent may have come or gone
		case <-d.nudge:
			if now := d.ttl(); now != ttl {
				ttl = now
				d.refreshPointer()
			}
			for _, s := range d.sessions.running() {
				s.ring()
			}
		case <-keys:
			keys = beat.Next(keysEvery)
			d.readKeys()
			for _, s := range d.sessions.recent() {
				s.endLimit()
			}
			seq, _ := d.store.Head()
			memory.TrimAtRest(seq + d.search.Uses())
		}
		d.shells.SetTTL(ttl)
		for _, s := range d.sessions.running() {
			s.tend(ttl)
		}
	}
}

func (d *Daemon) wakeChores() {
	select {
	case d.nudge <- struct{}{}:
	default:
	}
}

// tend brings a running session up to date with what changes outside its record.
func (s *runner) tend(ttl time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handle != nil {
		s.handle.SetTTL(ttl)
	}
	_ = s.renewKeysLocked() // tried again next time
	s.publishLocked()
}

// keepAwake holds off idle sleep while any agent is in a turn, which includes waiting for a verdict, and if
// so configured, while the machine is on mains power.
func (d *Daemon) keepAwake() {
	busy := func() bool {
		return slices.ContainsFunc(d.sessions.recent(), func(s *runner) bool {
			view := s.View()
			return view != nil && (view.State == protocol.Working || view.State == protocol.Waiting)
		})
	}
	watch := awake.Watch{Busy: busy, Changed: d.news.next, Hold: func(ctx context.Context) {
		if err := awake.Hold(ctx, d.keys.WithoutKeys()); err != nil {
			d.Counters.Inc(countKeepAwakeFailed)
			d.Log.Debug("hold off sleep", zap.Error(err))
		}
	}}
	if d.Config.KeepAwake.When == config.AwakeOnMains {
		watch.OnMains = awake.OnMains
	}
	if d.Config.KeepAwake.When != config.AwakeNever {
		watch.Run(d.life.Work)
	}
}
