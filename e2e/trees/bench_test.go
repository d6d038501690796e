package trees

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/measure"
	"rcd/e2e/harness/workbench"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

// BenchmarkTenfoldFileSearch looks five times, by name and by contents, for what only one of the files has.
func BenchmarkTenfoldFileSearch(b *testing.B) {
	measure.Tenfold(b, 1000, func(b *testing.B, files int) (*harness.Machine, func()) {
		m := harness.New(b)
		workbench.GenerateRepository(m, files)
		m.CommitFiles(m.Repo, "src/zz/needle.txt", "a needle\n")
		m.Start()
		id := m.IdleSession().ID
		return m, func() {
			for _, contents := range slices.Repeat([]bool{false, true}, 5) {
				search := protocol.FileSearchArgs{Session: id, Query: "needle", Contents: contents}
				if found := harness.Call(m, protocol.SearchFiles, search); len(found.Matches) != 1 {
					b.Fatalf("found %+v", found)
				}
			}
		}
	})
}

// A contest times rcd against git. They take turns to go first, and the medians count.
type contest struct{ rcd, git []time.Duration }

func (c *contest) round(rcd, git func()) {
	timed := func(into *[]time.Duration, do func()) {
		start := time.Now()
		do()
		*into = append(*into, time.Since(start))
	}
	if len(c.rcd)%2 == 0 {
		defer timed(&c.git, git)
	} else {
		timed(&c.git, git)
	}
	timed(&c.rcd, rcd)
}

func (c *contest) report(b *testing.B) {
	median := func(times []time.Duration) float64 {
		return float64(slices.Sorted(slices.Values(times))[len(times)/2]) / float64(time.Millisecond)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(c.rcd), "rcd-ms")
	b.ReportMetric(median(c.git), "git-ms")
	b.ReportMetric(median(c.rcd)/median(c.git), "x-git")
}

func BenchmarkWorktree(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			m := harness.New(b)
			workbench.GenerateRepository(m, files)
			m.Start()
			b.Run("ready", func(b *testing.B) { benchmarkReady(b, m) })
			b.Run("review", func(b *testing.B) { benchmarkReview(b, m) })
		})
	}
}

// benchmarkReady times rcd new until the agent is idle, against git worktree add.
func benchmarkReady(b *testing.B, m *harness.Machine) {
	var c contest
	for b.Loop() {
		for range 5 {
			var w workbench.Bench
			bare := fmt.Sprint(m.Dir, "/bare", len(c.git))
			c.round(func() { w = workbench.Open(m) }, func() { m.Git(m.Repo, "worktree", "add", "-q", bare) })
			// Deleting waits until the end, since a file system is slow to reuse what was just freed.
			m.Run("stop", w.ID)
		}
	}
	c.report(b)
}

// benchmarkReview times the file list against the three git commands that give
// the same facts: what is uncommitted or new, the counts since the base, and the commits ahead.
func benchmarkReview(b *testing.B, m *harness.Machine) {
	w := workbench.Open(m)
	m.Shell(w.WorkDir, `for i in $(seq 0 9); do echo edit >>src/0/1/$i.txt; done; git commit -qam Work
		for i in $(seq 0 9); do echo edit >>src/0/2/$i.txt; echo new >src/0/3/new$i; done; rm src/0/4/0.txt
		sleep 1; git status`) // within a second of a checkout, git distrusts its index and reads every file
	connection := m.Dial()
	var c contest
	for b.Loop() {
		for range 15 {
			c.round(func() {
				review, err := client.Call(b.Context(), connection, protocol.GetReview,
					protocol.ReviewArgs{Session: w.ID})
				if err != nil || len(review.Files) != 31 {
					b.Fatalf("%d files, error %v", len(review.Files), err)
				}
			}, func() {
				m.Git(w.WorkDir, "--no-optional-locks", "status", "--porcelain=v2", "-z", "--untracked-files=all")
				m.Git(w.WorkDir, "diff", "--raw", "--numstat", "-M", "-z", "main")
				m.Git(w.WorkDir, "rev-list", "--left-right", "--count", "HEAD...main")
			})
		}
	}
	c.report(b)
}
