package e2e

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
	"rcd/internal/protocol"
)

// settling is how long the daemon is left alone before it counts as idle.
const settling = 6 * time.Second

// benchMachine runs a copy of rcd of its own, since PSS divides a file's pages
// among all the processes that map it.
func benchMachine(b *testing.B) *harness.Machine {
	m := harness.New(b)
	installCopy(m, m.Dir+"/installed/rcd")
	return m
}

// reportTimes replaces the mean with the median and the worst of the samples.
func reportTimes(b *testing.B, samples []time.Duration) {
	slices.Sort(samples)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(samples[len(samples)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(samples[len(samples)-1].Seconds()*1000, "max-ms")
}

func awaitConnected(m *harness.Machine) {
	m.AwaitMachine("the link", func(machine protocol.Machine) bool { return machine.Bridge.State == protocol.BridgeConnected })
}

// procNumber returns the number that follows label in a file of /proc.
func procNumber(m *harness.Machine, path, label string) float64 {
	_, rest, _ := strings.Cut(m.ReadFile(path), label)
	number, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	harness.Check(m.T, err)
	return number
}

// memoryMiB sums a line of smaps_rollup over the processes that still live.
func memoryMiB(m *harness.Machine, label string, pids ...int) (mib float64) {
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

// cpuTime reads a process's CPU clock, which includes the threads that have ended.
func cpuTime(m *harness.Machine, pid int) time.Duration {
	var used unix.Timespec
	harness.Check(m.T, unix.ClockGettime(^int32(pid)<<3|2, &used)) // the id that clock_getcpuclockid gives
	return time.Duration(used.Nano())
}

func BenchmarkSize(b *testing.B) {
	info, err := os.Stat(harness.Binary())
	harness.Check(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(info.Size())/(1<<20), "MiB")
}

// BenchmarkColdStart times exec to a connected link, with and without the first run's state to make.
func BenchmarkColdStart(b *testing.B) {
	for _, run := range []string{"first", "later"} {
		b.Run(run, func(b *testing.B) {
			m := benchMachine(b)
			m.Start()
			var samples []time.Duration
			for b.Loop() {
				m.Shutdown()
				if run == "first" {
					m.SetHome(filepath.Join(m.Dir, "state", strconv.Itoa(len(samples))))
				}
				began := time.Now()
				m.Start()
				awaitConnected(m)
				samples = append(samples, time.Since(began))
			}
			reportTimes(b, samples)
		})
	}
}

// BenchmarkIdle weighs a connected daemon with its embedded relay and no session.
func BenchmarkIdle(b *testing.B) {
	m := benchMachine(b)
	m.Start()
	awaitConnected(m)
	time.Sleep(settling)
	before := cpuTime(m, m.PID())
	for b.Loop() {
		time.Sleep(30 * time.Second) // the longest period of its timers
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(cpuTime(m, m.PID())-before)/float64(b.Elapsed()), "CPU-%")
	b.ReportMetric(memoryMiB(m, "Pss", m.PID()), "PSS-MiB")
	b.ReportMetric(memoryMiB(m, "Pss_Anon", m.PID()), "anon-MiB")
}

// BenchmarkMemoryPerSession divides what the daemon and the holders have
// gained by the number of Claude Code sessions, each idle after one turn.
func BenchmarkMemoryPerSession(b *testing.B) {
	for _, sessions := range []int{1, 8} {
		b.Run(strconv.Itoa(sessions), func(b *testing.B) {
			var gained float64
			for b.Loop() {
				m := benchMachine(b)
				m.UseClaude()
				m.Start()
				awaitConnected(m)
				time.Sleep(settling)
				own := []int{m.PID()}
				gained -= memoryMiB(m, "Pss", own...)
				for range sessions {
					id := m.NewSession(harness.Claude, "hello")
					expectOutcomes(b, m.AwaitTurns(id, 1), protocol.TurnDone)
					own = append(own, harness.Parent(m.Session(id).PID))
				}
				time.Sleep(settling)
				gained += memoryMiB(m, "Pss", own...)
				m.Shutdown()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(gained/float64(sessions*b.N), "PSS-MiB/session")
		})
	}
}

// fullMachine runs as many agents as rcd allows, each waiting on an approval.
func fullMachine(b *testing.B) (*harness.Machine, []protocol.Session) {
	m := benchMachine(b)
	m.Start()
	for range 32 {
		m.AwaitApproval(m.NewSession(harness.Fake, harness.Script(harness.Say("May I?"), harness.Bash("true"))))
	}
	return m, harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions
}

// BenchmarkLs times the whole process, with 32 sessions to list.
func BenchmarkLs(b *testing.B) {
	m, sessions := fullMachine(b)
	var samples []time.Duration
	for b.Loop() {
		began := time.Now()
		listed := m.Run("ls")
		samples = append(samples, time.Since(began))
		harness.Contains(b, listed, sessions[0].ID, sessions[31].ID)
	}
	reportTimes(b, samples)
}

// BenchmarkAdopt32 times exec, after a crash, to a list that has every agent and approval back.
func BenchmarkAdopt32(b *testing.B) {
	m, before := fullMachine(b)
	var samples []time.Duration
	for b.Loop() {
		m.Kill()
		began := time.Now()
		m.Start()
		after := harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions
		samples = append(samples, time.Since(began))
		if !slices.EqualFunc(before, after, func(a, b protocol.Session) bool { return a.PID == b.PID && len(b.Approvals) == 1 }) {
			b.Fatalf("not every session was adopted: %+v", after)
		}
	}
	reportTimes(b, samples)
}
