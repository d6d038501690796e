package bridge

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/protocol"
)

func TestDaysOfSleepAndOutagesLeaveNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		r := start(t, func(int) (Conn, error) {
			if down.Load() {
				return nil, errDown
			}
			return lasting(time.Hour)
		}, nil)
		expect := func(after time.Duration, want protocol.BridgeState) {
			t.Helper()
			if state, _ := r.after(after); state != want {
				t.Fatalf("%v later the link is %s, want %s", after, state, want)
			}
		}
		const days = 7
		var goroutines [days]int
		for day := range days {
			expect(150*time.Minute, protocol.BridgeConnected)
			down.Store(true)
			expect(2*time.Hour, protocol.BridgeFailed)
			down.Store(false)
			r.slept.Add(int64(19 * time.Hour))
			expect(clockTick, protocol.BridgeConnected)
			goroutines[day] = runtime.NumGoroutine()
		}
		// The count is of the whole process, so a few may come and go. A leak adds one a day.
		if wakes := r.counters.Snapshot()["bridge_wakes"]; wakes != days || goroutines[days-1] > goroutines[0]+days/2 {
			t.Errorf("%d wakes in %d days, with goroutines %v", wakes, days, goroutines)
		}
	})
}
