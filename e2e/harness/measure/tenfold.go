package measure

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
)

// clockTick is the unit of the times in /proc/PID/stat.
const clockTick = 10 * time.Millisecond

// Tenfold measures a job at its usual size and at ten times that, each on a Machine of its own. prepare returns the
// job, which must leave the daemon running. The time is the processor's, which suffers far less than the clock's from
// other work. The memory is what rcd's processes have when the job ends, before they give any back.
func Tenfold(b *testing.B, usual int, prepare func(b *testing.B, size int) (m *harness.Machine, job func())) {
	var usualTime time.Duration
	for _, size := range []int{usual, 10 * usual} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			var took time.Duration
			var before, after float64
			for range b.N {
				m, job := prepare(b, size)
				began := ownTime(m)
				before = ownMemoryMiB(m)
				job()
				took = ownTime(m) - began
				after = ownMemoryMiB(m)
				m.Shutdown()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds()*1000, "CPU-ms")
			b.ReportMetric(after, "anon-MiB")
			b.ReportMetric(after-before, "gained-MiB")
			if size == usual {
				usualTime = took
			} else if usualTime > 0 {
				b.ReportMetric(float64(took)/float64(usualTime), "times-the-CPU")
			}
		})
	}
}

// ownProcesses returns the daemon, its holders, and any others that run its program.
func ownProcesses(m *harness.Machine) (pids []int) {
	program, err := filepath.EvalSymlinks(m.Bin + "/rcd")
	harness.Check(m.T, err)
	for _, process := range m.Processes() {
		if runs, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", process.PID)); runs == program {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func ownMemoryMiB(m *harness.Machine) float64 {
	pids := ownProcesses(m)
	if len(pids) == 0 {
		return 0
	}
	return MemoryMiB(m, "Anonymous", pids...)
}

// ownTime is the processor time of ownProcesses, and of their children that have ended, such as git.
func ownTime(m *harness.Machine) (total time.Duration) {
	const childrenUser, childrenSystem = 13, 14 // counted from the field after the program's name
	for _, pid := range ownProcesses(m) {
		total += CPUTime(m, pid)
		stat := m.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		for _, field := range []int{childrenUser, childrenSystem} {
			ticks, err := strconv.Atoi(fields[field])
			harness.Check(m.T, err)
			total += time.Duration(ticks) * clockTick
		}
	}
	return total
}
