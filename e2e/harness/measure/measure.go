// Package measure reads time and memory for benchmarks and soaks.
package measure

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rcd/e2e/harness"
)

// Settling is how long the daemon is left alone before it counts as idle.
const Settling = 6 * time.Second

// Machine runs a copy of rcd of its own, since PSS divides a file's pages
// among all the processes that map it.
func Machine(b *testing.B) *harness.Machine {
	m := harness.New(b)
	m.InstallCopy(m.Dir + "/installed/rcd")
	return m
}

// ReportTimes replaces the mean with the median and the worst of the samples.
func ReportTimes(b *testing.B, samples []time.Duration) {
	slices.Sort(samples)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(samples[len(samples)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(samples[len(samples)-1].Seconds()*1000, "max-ms")
}

// ReportSpread reports the median and the 95th percentile of one of the things that a benchmark compares.
func ReportSpread(b *testing.B, name string, samples []time.Duration) (medianMS float64) {
	slices.Sort(samples)
	medianMS = samples[len(samples)/2].Seconds() * 1000
	b.ReportMetric(medianMS, name+"-median-ms")
	b.ReportMetric(samples[len(samples)*95/100].Seconds()*1000, name+"-p95-ms")
	return medianMS
}

// CPUTime reads a process's CPU clock, which includes the threads that have ended.
func CPUTime(m *harness.Machine, pid int) time.Duration {
	var used unix.Timespec
	harness.Check(m.T, unix.ClockGettime(^int32(pid)<<3|2, &used)) // the id that clock_getcpuclockid gives
	return time.Duration(used.Nano())
}

// MemoryMiB sums a line of smaps_rollup over the processes that still live.
func MemoryMiB(m *harness.Machine, label string, pids ...int) (mib float64) {
	for _, pid := range pids {
		rollup, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "smaps_rollup"))
		if _, rest, found := strings.Cut(string(rollup), "\n"+label+":"); found {
			kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
			harness.Check(m.T, err)
			mib += kib / 1024
		}
	}
	if mib == 0 {
		m.T.Fatalf("processes %v have no %s", pids, label)
	}
	return mib
}

// ProcNumber returns the number that follows label in a file of /proc.
func ProcNumber(m *harness.Machine, path, label string) float64 {
	_, rest, _ := strings.Cut(m.ReadFile(path), label)
	number, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	harness.Check(m.T, err)
	return number
}
