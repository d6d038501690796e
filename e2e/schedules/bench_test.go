package schedules

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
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

// addMany adds schedules, each with a prompt of 2 kB.
func addMany(m *harness.Machine, count int, args protocol.AddScheduleArgs) {
	prompt := strings.Repeat("Look into this. ", 125)
	args.New = protocol.NewSessionArgs{Dir: m.Repo, Agent: harness.Fake, Prompt: prompt}
	for range count {
		harness.Call(m, protocol.AddSchedule, args)
	}
}

// BenchmarkTenfoldSchedulesKept adds the schedules, and lists them twenty times.
func BenchmarkTenfoldSchedulesKept(b *testing.B) {
	measure.Tenfold(b, 5, func(b *testing.B, count int) (*harness.Machine, func()) {
		m := measure.Machine(b)
		m.Start()
		return m, func() {
			addMany(m, count, protocol.AddScheduleArgs{Cron: notSoon()})
			for range 20 {
				expect.Equal(b, "schedules", len(schedules(m)), count)
			}
		}
	})
}

func unjudged(s protocol.Schedule) bool {
	return len(s.Runs) == 0 || s.Runs[0].Outcome == protocol.RunWorking
}

// BenchmarkTenfoldSchedulesDue has them all come due at once, until each run has been judged.
func BenchmarkTenfoldSchedulesDue(b *testing.B) {
	measure.Tenfold(b, 3, func(b *testing.B, count int) (*harness.Machine, func()) {
		m := measure.Machine(b)
		m.Start()
		due := time.Now().Add(3*time.Second + time.Duration(count)*200*time.Millisecond)
		addMany(m, count, protocol.AddScheduleArgs{At: due.Format(time.RFC3339Nano)})
		if time.Until(due) < time.Second {
			b.Fatal("the machine is too busy: the runs could begin before the measurement")
		}
		return m, func() {
			for slices.ContainsFunc(schedules(m), unjudged) {
				time.Sleep(time.Second) // seldom, since each look costs the daemon something
			}
			for _, s := range schedules(m) {
				expect.Equal(b, "the outcome", s.Runs[0].Outcome, protocol.RunUnchanged)
			}
		}
	})
}
