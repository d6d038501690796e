package soak

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/measure"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/state/statefile"
)

// A gauge measures something that a leak would raise.
type gauge struct {
	name string
	read func(*harness.Machine) int64
	// It may rise by slack, and by perRound for what is meant to be kept.
	slack, perRound int64
}

func gauges() []gauge {
	const kib, mib = 1 << 10, 1 << 20
	all := []gauge{
		{name: "goroutines", read: func(m *harness.Machine) int64 { return int64(m.Status().Goroutines) }},
		{name: "descriptors", read: func(m *harness.Machine) int64 {
			return entries(fmt.Sprintf("/proc/%d/fd", m.PID()))
		}},
		{name: "processes", read: processesAndZombies},
		// The runtime keeps the most goroutines that it has had, and one round is too little to warm caches up.
		{name: "heap", slack: int64(harness.Rounds(1024, 512)) * kib, read: func(m *harness.Machine) int64 {
			return int64(m.Status().HeapBytes)
		}},
		{name: "runs", read: func(m *harness.Machine) int64 { return entries(m.Paths.Runs()) }},
		{name: "worktrees", read: func(m *harness.Machine) int64 { return entries(m.Repo + "/.git/worktrees") }},
		{name: "spool", slack: holder.SegmentSize + kib, read: func(m *harness.Machine) int64 {
			return bytesUnder(m.Paths.Runs())
		}},
		// The log rotates only after more rounds than a soak has.
		{name: "logs", slack: 8 * kib, perRound: 16 * kib, read: func(m *harness.Machine) int64 {
			return bytesUnder(filepath.Dir(m.Paths.Log())) + bytesUnder(m.Dir+"/output")
		}},
		// The journal grows by the driver's turns and the receipts. It must reuse the pages of each purged flood.
		{name: "journal", slack: 2 * mib, perRound: 16 * kib, read: func(m *harness.Machine) int64 {
			return bytesUnder(m.Paths.Journal())
		}},
		{name: "WAL past 4 MiB", slack: mib, read: func(m *harness.Machine) int64 {
			return max(0, bytesUnder(m.Paths.Journal()+"-wal")-4*mib)
		}},
	}
	if harness.Rounds(0, 1) == 0 {
		return all // a short run is over before the process's size has settled
	}
	// SQLite's memory is outside Go's heap.
	return append(all, gauge{name: "anonymous memory", slack: 4 * mib, read: func(m *harness.Machine) int64 {
		return int64(measure.MemoryMiB(m, "Anonymous", m.PID()) * mib)
	}})
}

// A level holds a reading of each gauge, by name.
type level map[string]int64

// restingLevel returns the lowest readings while a daemon settles.
func restingLevel(m *harness.Machine) level {
	lowest, pace := level{}, time.Tick(100*time.Millisecond)
	for range harness.Rounds(10, 100) {
		for _, g := range gauges() {
			if now := g.read(m); now <= lowest[g.name] || !lowest.has(g) {
				lowest[g.name] = now
			}
		}
		<-pace
	}
	return lowest
}

func (l level) has(g gauge) bool {
	_, found := l[g.name]
	return found
}

// awaitLevel waits for every gauge to come back to where it was so many rounds ago.
func awaitLevel(m *harness.Machine, before level, rounds int) {
	// It is read in the same way as before, so that the table compares like with like.
	after := restingLevel(m)
	deadline, pace := time.Now().Add(harness.Patience), time.Tick(100*time.Millisecond)
	var table strings.Builder
	for _, g := range gauges() {
		now, limit := after[g.name], before[g.name]+g.slack+g.perRound*int64(rounds)
		for now > limit && time.Now().Before(deadline) {
			<-pace
			now = g.read(m)
		}
		if now > limit {
			m.T.Errorf("%s rose from %d to %d in %d rounds, past %d", g.name, before[g.name], now, rounds, limit)
		}
		fmt.Fprintf(&table, "\n%-18s %9d %9d", g.name, before[g.name], now)
	}
	m.T.Logf("after warming up, and %d rounds later:%s", rounds, &table)
}

// awaitNoTemporaryFile wants none at all: files left by a crash would already be part of the resting level.
func awaitNoTemporaryFile(m *harness.Machine) {
	defer func() {
		if left, _ := os.ReadDir(m.Env["TMPDIR"]); len(left) > 0 {
			m.T.Log("in TMPDIR:", left)
		}
	}()
	harness.Eventually(m.T, "the temporary files to go", func() bool {
		return entries(m.Env["TMPDIR"]) == 0 && len(statefile.Drafts(m.Paths.Pointer())) == 0
	})
}

func entries(dir string) int64 {
	list, _ := os.ReadDir(dir)
	return int64(len(list))
}

// bytesUnder skips what is deleted while it looks.
func bytesUnder(root string) (total int64) {
	_ = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	})
	return total
}

func processesAndZombies(m *harness.Machine) int64 {
	count := len(m.Processes())
	all, _ := os.ReadDir("/proc")
	for _, entry := range all {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && harness.Parent(pid) == m.PID() && !harness.Alive(pid) {
			count++
		}
	}
	return int64(count)
}
