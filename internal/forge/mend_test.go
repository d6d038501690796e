package forge

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/session"
)

// A world plays a person, an agent and CI against the moves, and notes what happened unasked.
type world struct {
	t *testing.T
	*rig
	random  *rand.Rand
	allowed int
	// head and checks are what the forge would say now.
	head   int
	checks protocol.PullChecks
	// sent holds the commits whose failures went unasked. tainted is set while a push would not be the fix alone.
	sent    map[string]bool
	tainted bool
	moves   map[move]int
}

func (w *world) endTurn(c *session.Change) {
	if len(c.Queue) == 0 {
		return
	}
	outcome := []protocol.Outcome{protocol.TurnDone, protocol.TurnDone, protocol.TurnInterrupted}[w.random.IntN(3)]
	w.tainted = w.tainted || c.Queue[0].By != mender || outcome != protocol.TurnDone
	c.Queue, c.LastTurn = c.Queue[1:], &protocol.LastTurn{At: c.Now, Outcome: outcome}
	c.Spent.Calls++
}

func (w *world) happen(c *session.Change) {
	switch w.random.IntN(12) {
	case 0:
		c.Enqueue("a person's prompt", nil, protocol.Actor{Name: "someone"})
	case 1:
		w.allowed = w.random.IntN(6)
	case 2:
		w.head, w.checks = w.head+1, protocol.PullChecks{Running: 1}
	case 3:
		w.checks = protocol.PullChecks{Passed: 1}
	case 4, 5:
		w.checks = protocol.PullChecks{Failed: 1, Failures: []protocol.PullCheck{{ID: w.random.Int64()}}}
	case 6, 7, 8:
		storeChecks(c.Pull, fmt.Sprint(w.head), w.checks)
	default:
		w.endTurn(c)
	}
}

func (w *world) act(c *session.Change) {
	c.State = c.DeriveState()
	next, why := situation{c.Record, c.View(c.Clock), w.allowed, c.Now}.next()
	w.moves[next]++
	switch p := c.Pull; next {
	case wait:
	case begin:
		if w.sent[p.Head] || len(w.sent) >= w.allowed || len(c.Queue) > 0 || p.Checks.Failed == 0 {
			w.t.Fatalf("failures were sent with %d tries allowed, after %v: %+v", w.allowed, w.sent, p)
		}
		w.sent[p.Head], w.tainted = true, false
		applyBegin(c, "mend it")
	case push:
		if w.tainted || w.allowed == 0 || len(c.Queue) > 0 {
			w.t.Fatalf("a fix was pushed that is a person's to review: %+v", p)
		}
		w.head, w.checks, w.tainted = w.head+1, protocol.PullChecks{}, true
		applyPush(c, "fix")
	default:
		if next == cheer && (p.Head == p.Tried || p.Checks.Passed == 0) {
			w.t.Fatalf("a fix was said to pass: %+v", p)
		}
		applyEnding(c, next, why)
	}
}

// Each step starts from the stored record alone, as it would after a crash.
func TestSoakRandomDaysMendOnlyWhatIsAllowedAndOnlyOnce(t *testing.T) {
	moves := map[move]int{}
	seeds := uint64(25)
	if os.Getenv("RCD_SOAK") == "1" {
		seeds = 500
	}
	for seed := range seeds {
		w := &world{t: t, rig: newRig(), random: rand.New(rand.NewPCG(seed, 0)), sent: map[string]bool{}, moves: moves}
		w.change(t, func(c *session.Change) { adopt(c, "https://forge.test/acme/app/pull/7", "work") })
		for range 80 {
			w.change(t, w.happen)
			w.change(t, w.act)
		}
		r := w.Record()
		late := situation{r, w.View(), w.allowed, time.Now().Add(2 * patience)}
		if next, _ := late.next(); r.Pull.Mend != nil && len(r.Queue) == 0 && next == wait {
			t.Fatalf("with seed %d, a try never ends: %+v", seed, r.Pull)
		}
	}
	for _, each := range []move{begin, push, alarm, hold, cheer, drop} {
		if moves[each] == 0 {
			t.Errorf("move %d was never made", each)
		}
	}
}

func TestAStrangersPullRequestIsNeverMendedUnasked(t *testing.T) {
	pull := &session.Pull{Foreign: true}
	pull.Branch, pull.Head, pull.Checks = "work", "a", protocol.PullChecks{Failed: 1}
	s := situation{&session.Record{}, &protocol.Session{State: protocol.Idle}, 3, time.Now()}
	s.Pull = pull
	if next, why := s.next(); next != alarm || !strings.Contains(why, "no write access") {
		t.Errorf("the move is %d, since %s", next, why)
	}
	pull.Foreign = false
	if next, why := s.next(); next != begin {
		t.Errorf("for a colleague's, the move is %d, since %s", next, why)
	}
}

func TestConfiguresCI(t *testing.T) {
	for path, want := range map[string]bool{
		".github/workflows/ci.yml": true, ".GitHub/actions/x/run.sh": true, "tools/ci/run": true, ".github": true,
		"tools/setup/action.yaml": true, "Jenkinsfile.release": true, ".gitlab-ci.yml": true, ".rcd.toml": true,
		"src/circle.go": false, "docs/github.md": false, "src/action.ts": false, "app_test.go": false,
	} {
		if got := configuresCI(path); got != want {
			t.Errorf("%s: %v, want %v", path, got, want)
		}
	}
}
