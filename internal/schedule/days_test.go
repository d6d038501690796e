package schedule

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
)

// A world stands in for the daemon around a Book, and outlives it as the journal does.
type world struct {
	t    *testing.T
	file string
	book *Book
	// crash ends the Book, and ended closes once it has.
	crash context.CancelFunc
	ended chan struct{}

	mu sync.Mutex
	// receipts holds each call's session. A session is at work until its time in busyUntil.
	receipts  map[string]string
	busyUntil map[string]time.Time
	started   []time.Time
	discarded map[string]bool
	runsTake  time.Duration
	refusal   error
	// crashInStart has the daemon die in the next start: before the session is stored, or after.
	crashInStart string
	looks        int
}

func newWorld(t *testing.T) *world {
	w := &world{
		t: t, file: filepath.Join(t.TempDir(), "schedules.json"),
		receipts: map[string]string{}, busyUntil: map[string]time.Time{}, discarded: map[string]bool{},
	}
	w.boot()
	t.Cleanup(w.halt)
	return w
}

func (w *world) boot() {
	w.book = &Book{
		file: w.file, sessions: w, counters: &counter.Set{}, changed: func() {},
		board: &gate.Board{Log: zap.NewNop(), Changed: func() {}},
		zone: func() *time.Location {
			w.set(func() { w.looks++ })
			return time.UTC
		},
	}
	w.book.open()
	var ctx context.Context
	ctx, w.crash = context.WithCancel(context.Background())
	w.ended = make(chan struct{})
	go func() {
		defer close(w.ended)
		w.book.Run(ctx)
	}()
	synctest.Wait()
}

func (w *world) halt() {
	w.crash()
	<-w.ended
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) add(e entry) {
	if e.Cron != "" {
		e.Since = time.Now().UTC()
	}
	must(w.book.insert(e))(w.t)
	synctest.Wait()
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) wantStarted(want int) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.started) != want {
		w.t.Fatalf("sessions were started at %v, want %d", w.started, want)
	}
}

func (w *world) start(ctx context.Context, call string, _ entry) (protocol.Created, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	when := w.crashInStart
	w.crashInStart = ""
	if when != "" {
		w.crash()
	}
	if w.refusal != nil {
		return protocol.Created{}, w.refusal
	}
	if w.receipts[call] == "" && when != "before" {
		for id, until := range w.busyUntil {
			if until.After(time.Now()) {
				w.t.Errorf("%s was started while %s was at work", call, id)
			}
		}
		w.receipts[call] = fmt.Sprint("session", len(w.started))
		w.busyUntil[w.receipts[call]] = time.Now().Add(w.runsTake)
		w.started = append(w.started, time.Now())
	}
	if ctx.Err() != nil {
		return protocol.Created{}, server.ErrClosing
	}
	return protocol.Created{ID: w.receipts[call]}, nil
}

func (w *world) atWork(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.busyUntil[id].After(time.Now())
}

func (w *world) outcome(id string) protocol.RunOutcome {
	if w.atWork(id) {
		return protocol.RunWorking
	}
	return protocol.RunUnchanged
}

func (w *world) discard(_ context.Context, id string) (bool, error) {
	w.set(func() { w.discarded[id] = true })
	return true, nil
}

func (*world) judgeAll(context.Context, func()) {}
func (*world) rest(context.Context, string)     {}

const day = 24 * time.Hour

func TestRunsAreOnTimeAndAWeekAwayIsMadeUpOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.pass(17 * time.Second)
		w.add(entry{ID: "a", Cron: "30 2 * * *"})
		w.pass(3 * day)
		w.wantStarted(3)
		for _, at := range w.started {
			if at.UTC().Format(time.TimeOnly) != "02:30:00" {
				t.Errorf("a run began at %v", at)
			}
		}
		w.halt()
		w.pass(7 * day)
		w.boot()
		w.wantStarted(4)
		w.pass(day)
		w.wantStarted(5)
	})
}

func TestTheClockRestsWhenNoTimeIsToCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		passesIn := func(d time.Duration) int {
			w.set(func() { w.looks = 0 })
			w.pass(d)
			w.mu.Lock()
			defer w.mu.Unlock()
			return w.looks / 2 // each pass asks for the zone twice
		}
		w.add(entry{ID: "paused", Cron: "* * * * *", Paused: true})
		if n := passesIn(day); n != 0 {
			t.Errorf("%d passes with nothing to come", n)
		}
		w.add(entry{ID: "once", At: time.Now().Add(day)})
		if n := passesIn(time.Hour); n != 60 {
			t.Errorf("%d passes in an hour, want one a minute", n)
		}
		w.pass(day)
		w.wantStarted(1)
		if n := passesIn(day); n != 0 {
			t.Errorf("%d passes after the only run", n)
		}
	})
}

func TestAStartThatTheDiskRefusesIsTriedAgainForAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		full := protocol.Errorf(protocol.CodeStorage, "the disk is full")
		w.set(func() { w.refusal = full })
		w.add(entry{ID: "a", Cron: "@daily"})
		w.pass(day + 10*time.Minute)
		if len(w.book.board.All()) != 1 {
			t.Error("no problem is shown")
		}
		w.set(func() { w.refusal = nil })
		w.pass(time.Minute)
		w.wantStarted(1)

		w.set(func() { w.refusal = full })
		w.pass(day + 2*time.Hour)
		if runs := w.book.all()[0].Runs; len(runs) != 2 || runs[1].Outcome != protocol.RunRefused {
			t.Errorf("the runs are %+v", runs)
		}
	})
}

func TestNoRunStartsUnlessItIsWrittenDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.add(entry{ID: "a", Cron: "@hourly"})
		must(0, os.RemoveAll(filepath.Dir(w.file)))(t)
		w.pass(3 * time.Hour)
		w.wantStarted(0)
		if len(w.book.board.All()) != 1 {
			t.Error("no problem is shown")
		}
		must(0, os.Mkdir(filepath.Dir(w.file), 0o700))(t)
		w.pass(time.Minute)
		w.wantStarted(1)
	})
}

func TestAClockThatIsPutBackRunsNoTimeAgainUnlessItWasWrong(t *testing.T) {
	noon := time.Date(2030, 1, 10, 12, 0, 0, 0, time.UTC)
	e := entry{Cron: "0 12 * * *", Since: noon.Add(-time.Hour)}
	for _, step := range []struct {
		now  time.Time
		runs int
	}{
		{noon, 1}, {noon.Add(-time.Hour), 1}, {noon, 1},
		{noon.AddDate(-1, 0, 0).Add(-time.Hour), 1}, {noon.AddDate(-1, 0, 0), 2},
	} {
		e.tick(step.now, func(string) bool { return false })
		if len(e.Runs) != step.runs {
			t.Fatalf("at %v there are %d runs, want %d", step.now, len(e.Runs), step.runs)
		}
	}
}

func TestAtTheLimitOnlyAScheduleThatIsOverMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		for i := range maxSchedules {
			w.add(entry{ID: fmt.Sprintf("%02d", i), At: time.Now().Add(time.Duration(maxSchedules-i) * time.Hour)})
		}
		if _, err := w.book.insert(entry{ID: "more", Cron: "@daily"}); err == nil {
			t.Fatal("one too many was taken")
		}
		w.pass(time.Hour)
		if dropped, err := w.book.insert(entry{ID: "more", Cron: "@daily"}); dropped != "49" || err != nil {
			t.Errorf("%q made room, with %v", dropped, err)
		}
	})
}

func TestRandomCrashesLoseAndRepeatNoRun(t *testing.T) {
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
			w.add(entry{ID: "a", Cron: "@hourly"})
			w.pass(30 * time.Minute)
			want := 0
			for range 50 {
				last := fmt.Sprint("session", len(w.started)-1)
				if !w.busyUntil[last].After(time.Now().Add(30 * time.Minute)) {
					want++
				}
				w.set(func() {
					w.runsTake = []time.Duration{0, 0, 10 * time.Minute, 3 * time.Hour}[random.IntN(4)]
					w.crashInStart = []string{"", "before", "after"}[random.IntN(3)]
				})
				w.pass(time.Hour)
				w.halt()
				w.set(func() { w.crashInStart = "" })
				w.boot()
				w.wantStarted(want)
			}
			w.halt()
			w.set(func() { clear(w.busyUntil) })
			w.boot()
			if e := w.book.all()[0]; len(e.Runs) != keptRuns || want-len(w.discarded) != keptQuiet {
				t.Errorf("seed %d: %d runs stay, and %d of %d went", seed, len(e.Runs), len(w.discarded), want)
			}
		})
	}
}
