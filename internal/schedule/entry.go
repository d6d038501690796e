package schedule

import (
	"fmt"
	"slices"
	"time"

	"rcd/internal/protocol"
)

const (
	// keptRuns bounds a schedule's history, and keptQuiet the sessions of its runs that changed nothing.
	keptRuns  = 20
	keptQuiet = 5
	// clockError is how far the clock may be put back with no time run again. Past it, the clock was wrong before.
	clockError = 24 * time.Hour
	// alarmEvery tells of each refused night, and not of each refused minute.
	alarmEvery = 12 * time.Hour
)

// An entry is one schedule. Its JSON is a stored format.
type entry struct {
	ID     string                  `json:"id"`
	Cron   string                  `json:"cron,omitempty"`
	At     time.Time               `json:"at,omitzero"`
	New    protocol.NewSessionArgs `json:"new"`
	By     protocol.Actor          `json:"by"`
	Paused bool                    `json:"paused,omitempty"`
	// Into is the branch that the runs land in. A base that is no branch would leave that to the checkout.
	Into string `json:"into,omitempty"`
	// Since is the instant up to which its times have been dealt with.
	Since time.Time `json:"since,omitzero"`
	Runs  []run     `json:"runs,omitempty"`
	// Quiet holds the sessions of the runs that changed nothing, oldest first.
	Quiet []string `json:"quiet,omitempty"`
	// Trouble says why it starts no sessions, until it has started one or a person has dealt with it.
	Trouble string `json:"trouble,omitempty"`
	// Alarmed is when the trouble was last worth a notification. It is zero while a start is still being tried.
	Alarmed time.Time `json:"alarmed,omitzero"`
}

// alarm makes the trouble news, unless it has lately been.
func (e *entry) alarm() {
	if time.Since(e.Alarmed) > alarmEvery {
		e.Alarmed = time.Now().UTC()
	}
}

func (e *entry) clearTrouble() { e.Trouble, e.Alarmed = "", time.Time{} }

// A run is stored before its session is started. It holds nothing that was said in the session, so that a purge or
// history_days leaves no copy here.
type run struct {
	// Call is the id of the command that starts its session, which can therefore be repeated after a crash.
	Call    string              `json:"call"`
	At      time.Time           `json:"at"`
	Outcome protocol.RunOutcome `json:"outcome"`
	Session string              `json:"session,omitempty"`
	// Refusal goes with RunRefused. Times goes with RunSkipped, and counts the skips in a row.
	Refusal string `json:"refusal,omitempty"`
	Times   int    `json:"times,omitempty"`
}

// pending reports whether the run's session has yet to be started.
func (r run) pending() bool { return r.Outcome == protocol.RunWorking && r.Session == "" }

func (e entry) clone() entry {
	e.Runs, e.Quiet = slices.Clone(e.Runs), slices.Clone(e.Quiet)
	return e
}

// next returns the schedule's first time that has not been dealt with, or zero. It may have passed.
func (e *entry) next(zone *time.Location) time.Time {
	switch {
	case e.Paused:
		return time.Time{}
	case e.Cron != "":
		return e.after(e.Since, zone)
	case e.finished():
		return time.Time{}
	}
	return e.At.In(zone)
}

// after returns the cron expression's first time after an instant. The expression was checked when it was read.
func (e *entry) after(instant time.Time, zone *time.Location) time.Time {
	r, _, err := parseCron(e.Cron)
	if err != nil {
		return time.Time{}
	}
	return r.next(instant, zone)
}

// finished reports whether the only time of a schedule has come.
func (e *entry) finished() bool { return e.Cron == "" && !e.Since.IsZero() }

// A tick is what a schedule has done about the time.
type tick struct {
	// skipped is set if a run was due while the last was at work. missed is set if several were due.
	skipped, missed bool
}

// tick adds one run for all the times that have come. now is in the machine's zone.
func (e *entry) tick(now time.Time, atWork func(session string) bool) (t tick) {
	if e.Cron != "" && e.Since.Sub(now) > clockError {
		e.Since = now.UTC()
	}
	due := e.next(now.Location())
	if due.IsZero() || due.After(now) {
		return t
	}
	e.Since = now.UTC()
	t.missed = e.Cron != "" && !e.after(due, now.Location()).After(now)
	t.skipped = e.busy(atWork)
	next := run{Call: fmt.Sprintf("schedule/%s/%d", e.ID, due.Unix()), At: now.UTC(), Outcome: protocol.RunWorking}
	if t.skipped {
		next.Outcome, next.Times = protocol.RunSkipped, 1
	}
	e.add(next)
	return t
}

// last returns the latest run that has a session or is about to, or nil.
func (e *entry) last() *run {
	for i, r := range slices.Backward(e.Runs) {
		if r.Session != "" || r.pending() {
			return &e.Runs[i]
		}
	}
	return nil
}

// busy reports whether the last run is still at work.
func (e *entry) busy(atWork func(session string) bool) bool {
	last := e.last()
	return last != nil && (last.pending() || atWork(last.Session))
}

// add puts a run in the history. Skips in a row share one place, so that they cannot push out the run they wait for.
func (e *entry) add(next run) {
	if n := len(e.Runs); n > 0 && next.Outcome == protocol.RunSkipped && e.Runs[n-1].Outcome == protocol.RunSkipped {
		next.Times += e.Runs[n-1].Times
		e.Runs = e.Runs[:n-1]
	}
	e.Runs = append(e.Runs, next)
	e.Runs = e.Runs[max(0, len(e.Runs)-keptRuns):]
}

// find returns the run that a call starts, or nil.
func (e *entry) find(call string) *run {
	if i := slices.IndexFunc(e.Runs, func(r run) bool { return r.Call == call }); i >= 0 {
		return &e.Runs[i]
	}
	return nil
}

// noteOutcomes takes over what has come of the runs that were at work.
func (e *entry) noteOutcomes(outcomeOf func(session string) protocol.RunOutcome) {
	for i, r := range e.Runs {
		if r.Outcome != protocol.RunWorking || r.pending() {
			continue
		}
		e.Runs[i].Outcome = outcomeOf(r.Session)
		if e.Runs[i].Outcome == protocol.RunUnchanged {
			e.Quiet = append(e.Quiet, r.Session)
		}
	}
}
