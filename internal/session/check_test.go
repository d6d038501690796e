package session

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

func checkedRig(t *testing.T) *rig {
	r := newRig(t)
	r.env.HasCheck = func(*Record) bool { return true }
	return r
}

func TestASessionWorksOnUntilItsCheckHasEnded(t *testing.T) {
	r := checkedRig(t)
	r.start()
	r.prompt("first")
	r.report(agent.TurnEnd{Outcome: protocol.TurnDone})
	expect(t, "settled as the turn ends", r.view().Settled(), false)
	r.do(func(c *Change) { c.OrderStop(StopIdle) })
	expect(t, "checking after an idle stop", r.record.Checking(), true)
	r.do(func(c *Change) { c.OrderStop(StopShutdown) })
	expect(t, "checking after a shutdown", r.record.Checking(), false)
	expect(t, "result", r.view().Check.State, protocol.CheckUnknown)
}

func TestAResultIsStaleForGoodIfTheFilesChangedUnderIt(t *testing.T) {
	for _, test := range []struct {
		before, after, later string
		stale                bool
	}{
		{"a", "a", "a", false}, {"a", "a", "b", true}, {"a", "a", "", true},
		{"a", "b", "a", true}, {"a", "b", "b", true}, {"", "", "", true},
	} {
		r := checkedRig(t)
		r.do(func(c *Change) {
			c.Checks().Conclude(protocol.Check{State: protocol.CheckPassed}, test.before, test.after)
			c.Edits++
			c.Checks().Compare(test.later, c.Edits)
		})
		expect(t, fmt.Sprint("stale with ", test), r.view().Check.Stale, test.stale)
	}
}

func TestFilesAreBeingComparedUntilTheTallyHasReadThem(t *testing.T) {
	for name, begin := range map[string]func(Checks){
		"passed": func(k Checks) { k.Conclude(protocol.Check{State: protocol.CheckPassed}, "a", "a") },
		"spared": func(k Checks) { k.Spare("a", k.Edits) },
	} {
		r := checkedRig(t)
		r.do(func(c *Change) { begin(c.Checks()) })
		for _, state := range []string{"a", "b", "a"} {
			r.do(func(c *Change) { c.Edits++ })
			expect(t, name+": comparing", r.view().Check.Comparing, true)
			r.do(func(c *Change) {
				c.Tallied = c.Edits
				c.Checks().Compare(state, c.Edits)
			})
			check := r.view().Check
			expect(t, name+": comparing after the tally", check != nil && check.Comparing, false)
			expect(t, name+": stale at "+state, check != nil && check.Stale, state != "a")
		}
	}
}

func TestExpiredHistoryTakesTheOutputOfACheckAlong(t *testing.T) {
	r := checkedRig(t)
	r.do(func(c *Change) {
		c.Checks().Conclude(protocol.Check{State: protocol.CheckFailed, Item: "i", Ending: "private"}, "a", "a")
		c.ExpireHistory()
	})
	expect(t, "ending and item", r.view().Check.Ending+r.view().Check.Item, "")
}

// A checkedDay is a day on which turns change files, and a checker and a tally act at random moments.
type checkedDay struct {
	*day
	// files is the state that they are in, and judged the one that the last result was on.
	files, judged string
	// owed is set from a turn that went well until a check has ended, or somebody has called it off.
	owed bool
	// look is a tally that has read the files, and has not been recorded yet.
	look func(*Change)
}

func TestRandomDaysNeverShowUncheckedFilesAsChecked(t *testing.T) {
	vouched := 0
	for seed := range uint64(40) {
		d := checkedDay{files: "start", day: &day{
			rig: checkedRig(t), random: rand.New(rand.NewPCG(seed, 1)), prompts: map[string]string{},
			cancelled: map[string]bool{}, requests: map[string]string{}, deadlines: map[string]time.Duration{},
			allowed: map[string]bool{}, undelivered: map[string]bool{},
		}}
		for step := range 120 {
			d.stepWithChecks()
			view := d.view()
			fresh := view.Check != nil && view.Check.State == protocol.CheckPassed && !view.Check.Stale
			if fresh && d.judged != d.files {
				t.Fatalf("seed %d, step %d: the result on %s is shown for %s", seed, step, d.judged, d.files)
			}
			if d.owed && view.Settled() {
				t.Fatalf("seed %d, step %d: settled, though a check is owed", seed, step)
			}
			if fresh {
				vouched++
			}
		}
	}
	if vouched < 50 {
		t.Errorf("the days were too quiet: a result stood at %d steps", vouched)
	}
}

func (d *checkedDay) stepWithChecks() {
	before := d.record
	switch choice := d.random.IntN(8); {
	case choice < 4 && before.Checking():
		d.judged, d.owed = d.files, false
		d.must(func(c *Change) { c.Checks().Conclude(protocol.Check{State: protocol.CheckPassed}, d.files, d.files) })
	case choice == 4 && d.look != nil:
		d.must(d.look)
		d.look = nil
	case choice == 4 && !before.InTurn():
		files := d.files
		d.look = func(c *Change) { c.Checks().Compare(files, before.Edits) }
	case choice == 5 && before.InTurn():
		d.files = pick(d.day, []string{"start", "one", "two"})
	case choice == 6 && before.InTurn() && before.Live() && len(before.Run.Approvals) == 0:
		d.agentReports(agent.TurnEnd{Outcome: protocol.TurnDone})
		d.owed = d.record.LastTurn.Outcome == protocol.TurnDone
	default:
		d.step()
		d.owed = d.owed && d.record.Check.Due != ""
	}
}
