package prepare

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/workbench"
)

// typing is how long the person types. It covers the daemon's rest, a checkout and the start of Claude Code.
const typing = 8 * time.Second

// A way starts a session whose prompt has a name in it. It returns when the person tapped, and how to end the session.
type way func(name string) (tapped time.Time, end func())

func benchMachine(b *testing.B, settings string, files int) *harness.Machine {
	m := harness.New(b)
	m.UseClaude()
	m.UseSandbox()
	m.Configure(settings)
	workbench.GenerateRepository(m, files)
	m.Start()
	return m
}

// ending stops a session. Deleting waits until the end, since a file system is slow to reuse what was just freed.
func ending(m *harness.Machine, id string) func() {
	return func() {
		m.AwaitTurns(id, 1)
		m.Run("stop", id)
	}
}

func fromApp(m *harness.Machine, confined bool) way {
	return func(name string) (time.Time, func()) {
		p := newTypist(m, harness.Claude)
		p.args.Confined = confined
		p.types(name)
		time.Sleep(typing)
		tapped := time.Now()
		return tapped, ending(m, p.starts(name).ID)
	}
}

func fromCommand(m *harness.Machine) way {
	return func(name string) (time.Time, func()) {
		return time.Now(), ending(m, m.Run("new", "--agent", harness.Claude, name))
	}
}

func byHand(m *harness.Machine) way {
	return func(name string) (time.Time, func()) {
		claude := m.Program(harness.Claude, "-p", name)
		claude.Dir = m.Dir + "/" + name
		tapped := time.Now()
		m.Git(m.Repo, "worktree", "add", "-q", claude.Dir)
		harness.Check(m.T, claude.Run())
		return tapped, func() {}
	}
}

// BenchmarkStart takes from the tap on Start to the model's first request, with real Claude Code. The ways take turns.
// Each is also given as a multiple of git worktree add and bare Claude Code.
func BenchmarkStart(b *testing.B) {
	const rounds = 7
	for _, files := range []int{100, 10_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			m, early := benchMachine(b, "", files), benchMachine(b, startEarly, files)
			ways := []struct {
				name  string
				m     *harness.Machine
				start way
				times []time.Duration
			}{
				{name: "bare", m: m, start: byHand(m)},
				{name: "new", m: m, start: fromCommand(m)},
				{name: "default", m: m, start: fromApp(m, false)},
				{name: "early", m: early, start: fromApp(early, false)},
				{name: "confined", m: m, start: fromApp(m, true)},
			}
			for b.Loop() {
				for range rounds {
					for i, w := range ways {
						name := fmt.Sprint(w.name, "-", len(w.times), "-task")
						tapped, end := w.start(name)
						end()
						requests := w.m.Model.Requests()
						first := slices.IndexFunc(requests, func(r harness.Request) bool {
							return strings.Contains(r.Messages, name) && r.At.After(tapped)
						})
						ways[i].times = append(w.times, requests[first].At.Sub(tapped))
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			for _, w := range ways {
				b.ReportMetric(median(w.times), w.name+"-ms")
				b.ReportMetric(median(w.times)/median(ways[0].times), w.name+"-x")
			}
			used := m.Status().Counters["preparations_used"] + early.Status().Counters["preparations_used"]
			b.ReportMetric(float64(used)/float64(3*len(ways[0].times)), "share-used")
		})
	}
}

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2]) / float64(time.Millisecond)
}
