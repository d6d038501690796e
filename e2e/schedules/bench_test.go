package schedules

import (
	"strconv"
	"testing"
	"time"

	"rcd/e2e/harness/measure"
	"rcd/internal/protocol"
)

// BenchmarkIdleWithSchedules is the daemon's use of the processor while no schedule is due.
func BenchmarkIdleWithSchedules(b *testing.B) {
	for _, count := range []int{0, 50} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			m := measure.Machine(b)
			m.Start()
			m.AwaitBridge(protocol.BridgeConnected)
			for range count {
				add(m, "--cron", notSoon(), "the task")
			}
			time.Sleep(measure.Settling)
			before := measure.CPUTime(m, m.PID())
			for b.Loop() {
				time.Sleep(time.Minute) // how often the schedules are looked at
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*float64(measure.CPUTime(m, m.PID())-before)/float64(b.Elapsed()), "CPU-%")
		})
	}
}
