package checks

import (
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/measure"
	"rcd/internal/protocol"
)

// BenchmarkLsWithPassedChecks times the whole process with 32 results that stand, and then weighs the idle watch.
func BenchmarkLsWithPassedChecks(b *testing.B) {
	const sessions, rest = 32, 10 * time.Second
	p := project{measure.Machine(b)}
	p.CommitFiles(p.Repo, ".rcd.toml", `check = "true"`)
	p.Start()
	for range sessions {
		id := p.write("answer", "good")
		p.awaitCheck(id, protocol.CheckPassed, false)
		harness.Call(p.Machine, protocol.Stop, protocol.SessionArgs{Session: id})
	}
	time.Sleep(measure.Settling)
	var samples []time.Duration
	for b.Loop() {
		began := time.Now()
		listed := p.Run("ls")
		samples = append(samples, time.Since(began))
		expect.Equal(b, "passes", strings.Count(listed, "check passed"), sessions)
	}
	measure.ReportTimes(b, samples)
	before := measure.CPUTime(p.Machine, p.PID())
	time.Sleep(rest)
	b.ReportMetric(100*float64(measure.CPUTime(p.Machine, p.PID())-before)/float64(rest), "idle-CPU-%")
}
