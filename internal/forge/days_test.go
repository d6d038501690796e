package forge

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/session"
	"rcd/internal/worktree"
)

// pollsIn lets time pass, and counts the polls during it.
func (g *rig) pollsIn(d time.Duration) int {
	time.Sleep(d)
	synctest.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	n := len(g.polls)
	g.polls = nil
	return n
}

func (g *rig) set(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

func within(t *testing.T, what string, got, least, most int) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: %d, want %d to %d", what, got, least, most)
	}
}

func TestOnlyAnOpenPullRequestIsPolledAndEverLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		g := newRig()
		g.run(t)
		within(t, "polls with no pull request", g.pollsIn(7*day), 0, 0)
		g.link(t)
		within(t, "polls in the first minute", g.pollsIn(time.Minute), 6, 7)
		within(t, "polls in the first hour", g.pollsIn(time.Hour), 15, 22)
		commits := g.commits
		within(t, "polls in a quiet day", g.pollsIn(day), 96, 97)
		within(t, "writes in that day", g.commits-commits, 0, 0)

		g.set(func() { g.running = `{"status": "queued"}` })
		g.change(t, func(c *session.Change) { c.Edits++ })
		within(t, "polls just after a turn or a push", g.pollsIn(shortestPause), 1, 2)
		g.pollsIn(time.Hour)
		within(t, "polls in an hour of running checks", g.pollsIn(time.Hour), 60, 61)
		g.pollsIn(longestJob)
		within(t, "polls in an hour of checks that never end", g.pollsIn(time.Hour), 4, 5)

		g.change(t, func(c *session.Change) { c.Trash = &session.Trash{} })
		within(t, "polls in the trash", g.pollsIn(day), 0, 0)
		g.set(func() { g.state = "closed" })
		g.change(t, func(c *session.Change) { c.Trash = nil })
		within(t, "polls once it is restored and found closed", g.pollsIn(7*day), 1, 1)
		if g.Record().WatchesPull() {
			t.Error("a closed pull request keeps its session in memory")
		}
	})
}

func TestARateLimitIsWaitedOutAndShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig()
		g.limited = true
		g.link(t)
		g.run(t)
		within(t, "polls until the limit", g.pollsIn(time.Minute), 1, 1)
		g.change(t, func(c *session.Change) { c.Edits++ })
		within(t, "polls during the limit", g.pollsIn(58*time.Minute), 0, 0)
		if got := g.View().PullRequest.Summary; got != "#7 open when last seen" {
			t.Errorf("the summary is %q", got)
		}
		within(t, "polls at its end", g.pollsIn(time.Minute), 1, 1)
		if got := g.View().PullRequest.Trouble; got != "" {
			t.Errorf("the trouble stays: %q", got)
		}
	})
}

func TestTheWaitForANewPullRequestsChecksIsBounded(t *testing.T) {
	for _, want := range []struct {
		checks, news string
		after        time.Duration
	}{
		{"", "no check has started", checksStart},
		{`{"status": "completed", "conclusion": "cancelled"}`, "not all of its checks", checksStart},
		{`{"status": "queued"}`, "not all of its checks", patience},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := newRig()
			g.running = want.checks
			g.change(t, func(c *session.Change) {
				c.Tree = &worktree.Tree{}
				applyPublication(c, publication{address: "https://forge.test/acme/app/pull/7"})
			})
			g.run(t)
			g.pollsIn(want.after)
			if p := g.View().PullRequest; !p.Awaited || p.Mending || p.News != nil {
				t.Errorf("with the checks %s, the wait ended early: %+v", want.checks, p)
			}
			g.pollsIn(runningPause)
			if p := g.View().PullRequest; p.Awaited || p.News == nil || !strings.Contains(p.News.Text, want.news) {
				t.Errorf("with the checks %s, the news is %+v", want.checks, p.News)
			}
		})
	}
}
