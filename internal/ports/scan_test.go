package ports

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/cell/layer"
	"rcd/internal/proctree"
	"rcd/internal/session"
)

type oneSession struct {
	Session
	Sessions
}

func (oneSession) Record() *session.Record { return &session.Record{ID: "a"} }
func (oneSession) Refresh()                {}
func (s oneSession) Recent() []Session     { return []Session{s} }

func TestNothingWakesUnlessAWatchedSessionHasProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watched, running atomic.Bool
		var wakes atomic.Int32
		p := New(Options{
			Sandbox:  func(string) (_ layer.Layer, _ proctree.Process, running bool) { return },
			Sessions: oneSession{}, Life: lifetime.New(), Counters: &counter.Set{},
			Watched: func() bool {
				wakes.Add(1)
				return watched.Load()
			},
			Markers: func(*session.Record) []string { return map[bool][]string{true: {"MARK=a"}}[running.Load()] },
		})
		go p.Run()
		defer p.Life.EndLife()
		for _, state := range [][2]bool{{false, false}, {true, false}, {true, true}, {false, true}} {
			watched.Store(state[0])
			running.Store(state[1])
			p.Nudge()
			time.Sleep(10 * time.Second)
			wakes.Store(0)
			time.Sleep(10 * time.Second)
			if woke := wakes.Load() > 0; woke != (state[0] && state[1]) {
				t.Errorf("watched and running are %v, and it woke %d times", state, wakes.Load())
			}
		}
	})
}
