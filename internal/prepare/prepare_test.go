package prepare

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/draft"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// step is how long the workshop takes to make or undo anything.
const step = 300 * time.Millisecond

// A workshop is a maker that knows all that exists. Code may run early only for a confined request, and the base
// "missing" cannot be prepared.
type workshop struct {
	*Preparations
	t *testing.T

	mu     sync.Mutex
	things map[*thing]bool
	begun  int
}

// A thing is some files or a session.
type thing struct {
	shop      *workshop
	of        choices
	isSession bool
	used      bool
}

func inWorkshop(t *testing.T, test func(*workshop)) {
	synctest.Test(t, func(t *testing.T) {
		w := &workshop{t: t, things: map[*thing]bool{}}
		w.Preparations = newPreparations(w, &counter.Set{}, zap.NewNop())
		test(w)
		w.Close()()
		w.expect("what is left", w.holds(), "0 files, 0 sessions")
	})
}

func (w *workshop) make(ctx context.Context, args protocol.NewSessionArgs, isSession bool) (*thing, error) {
	select {
	case <-time.After(step):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if args.Base == "missing" {
		return nil, errors.New("no such base")
	}
	made := &thing{shop: w, of: choicesOf(args), isSession: isSession}
	if isSession && w.hasSession(made.of.slug) {
		w.t.Errorf("two sessions are called %s", made.of.slug)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.things[made] = true
	if isSession {
		w.begun++
	}
	return made, nil
}

func (w *workshop) writeFiles(ctx context.Context, args protocol.NewSessionArgs) (Files, bool, error) {
	made, err := w.make(ctx, args, false)
	if err != nil {
		return nil, args.Confined, err
	}
	return made, args.Confined, nil
}

func (w *workshop) begin(ctx context.Context, args protocol.NewSessionArgs, files Files) (begun, error) {
	if !args.Confined {
		w.t.Error("a session was begun where nothing may run early")
	}
	made, err := w.make(ctx, args, true)
	if err != nil {
		return nil, err
	}
	return made, files.Create(ctx, worktree.Tree{})
}

func (w *workshop) drop(gone *thing) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.things[gone] {
		w.t.Errorf("%+v is disposed of twice", gone.of)
	}
	delete(w.things, gone)
}

func (x *thing) Create(context.Context, worktree.Tree) error {
	x.used = true
	return nil
}

func (x *thing) Discard() error {
	x.Undo()
	return nil
}

func (x *thing) Undo() {
	time.Sleep(step)
	x.shop.drop(x)
}

func (x *thing) Used() bool              { return x.used }
func (x *thing) Record() *session.Record { return nil }
func (x *thing) RunEarly(bool) error     { return nil }
func (x *thing) session() Session        { return x }

func (x *thing) warmUp(context.Context) error { return nil }

// fits lets a test say that something has changed on the disk, with a warning.
func (x *thing) fits(_ context.Context, wanted draft.Draft) bool { return wanted.Warnings == nil }

func (w *workshop) count(picks func(*thing) bool) (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for x := range w.things {
		if picks(x) {
			n++
		}
	}
	return n
}

func (w *workshop) hasSession(slug string) bool {
	return w.count(func(x *thing) bool { return x.isSession && x.of.slug == slug }) > 0
}

func (w *workshop) holds() string {
	return fmt.Sprintf("%d files, %d sessions",
		w.count(func(x *thing) bool { return !x.isSession }), w.count(func(x *thing) bool { return x.isSession }))
}

func (w *workshop) after(d time.Duration) *workshop {
	time.Sleep(d)
	synctest.Wait()
	return w
}

func (w *workshop) expect(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (w *workshop) counted(name string) uint64 { return w.counters.Snapshot()[name] }

// start does what the daemon would, checks what it was given, and says what that was.
func (w *workshop) start(by owner, args protocol.NewSessionArgs, warnings ...string) (got string) {
	want := choicesOf(args)
	ahead := w.take(w.t.Context(), by,
		draft.Draft{Args: args, Record: &session.Record{Slug: want.slug}, Warnings: warnings})
	defer ahead.Release()
	if s, ok := ahead.Session.(*thing); ok {
		w.expect("the session's choices", s.of, want)
		w.expect("what has changed since it was begun", warnings, "[]")
		w.drop(s)
		return "session"
	}
	w.expect("a preparation has the name", w.hasSession(want.slug), false)
	if files, ok := ahead.Files.(*thing); ok {
		w.expect("the files' choices", files.of.forFiles, want.forFiles)
		files.used = true
		return "files"
	}
	return "nothing"
}

func confined(prompt string) protocol.NewSessionArgs {
	return protocol.NewSessionArgs{Prompt: prompt, Confined: true}
}

func TestASessionIsBegunOnceItsNameHasRested(t *testing.T) {
	inWorkshop(t, func(w *workshop) {
		const prompt = "Fix the login, which fails whenever a name has an accent in it, and add a test"
		for typed := 1; typed <= len(prompt); typed++ {
			w.ask(1, confined(prompt[:typed]))
			w.after(rest / 4)
		}
		w.expect("sessions begun", w.count(func(x *thing) bool { return x.isSession }), 1)
		w.expect("what Start gets", w.start(1, confined(prompt+"\nMore.")), "session")
		w.expect("sessions ever begun", w.begun, 1)
	})
}

func TestStartWaitsForAStepThatIsUnderWay(t *testing.T) {
	for wait, want := range map[time.Duration]string{0: "files", rest + step/2: "session"} {
		inWorkshop(t, func(w *workshop) {
			w.ask(1, confined("task"))
			w.expect("what Start gets", w.after(wait).start(1, confined("task")), want)
			w.expect("used", w.after(time.Minute).counted(countUsed), 1)
		})
	}
}

func TestOnlyItsOwnConnectionGetsAPreparation(t *testing.T) {
	inWorkshop(t, func(w *workshop) {
		args := protocol.NewSessionArgs{Prompt: "task"}
		w.ask(1, args)
		w.expect("another's Start", w.after(time.Minute).start(2, args), "nothing")
		w.expect("its own", w.start(1, args), "files")
	})
}

func TestAPreparationEndsWhenNothingRenewsIt(t *testing.T) {
	inWorkshop(t, func(w *workshop) {
		w.ask(1, confined("task"))
		w.after(lifeSpan-time.Second).ask(1, confined("task"))
		w.expect("renewed", w.after(lifeSpan-time.Second).holds(), "0 files, 1 sessions")
		w.expect("left alone", w.after(2*time.Second).holds(), "0 files, 0 sessions")
		w.expect("abandoned", w.counted(countAbandoned), 1)
	})
}

func TestAPreparationPastTheLimitWaitsAndDelaysNoStart(t *testing.T) {
	inWorkshop(t, func(w *workshop) {
		args := protocol.NewSessionArgs{Prompt: "task"}
		for by := range maxAtOnce + 2 {
			w.after(0).ask(by, args)
		}
		w.expect("held", w.after(time.Minute).holds(), "4 files, 0 sessions")
		tapped := time.Now()
		w.expect("past the limit", w.start(maxAtOnce, args), "nothing")
		w.expect("its wait", time.Since(tapped), "0s")
		w.abandon(0)
		w.expect("in its turn", w.after(time.Minute).start(maxAtOnce+1, args), "files")
		w.expect("unready", w.counted(countUnready), 1)
	})
}

func TestRandomDaysGiveOnlyWhatFitsAndLeaveNothing(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]bool{}
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			inWorkshop(t, func(w *workshop) {
				random := rand.New(rand.NewPCG(seed, 0))
				pick := func(from ...string) string { return from[random.IntN(len(from))] }
				forms := make([]protocol.NewSessionArgs, maxAtOnce+2)
				for range 200 {
					by := random.IntN(len(forms))
					form := &forms[by]
					switch random.IntN(12) {
					case 0:
						form.Base, form.Branch = pick("", "", "other", "missing"), pick("", "", "", "theirs")
					case 1:
						form.Confined = random.IntN(3) > 0
					case 2:
						form.Prompt, form.Model = pick("one", "two", "three", "four"), pick("", "", "opus")
					case 3:
						w.abandon(by)
					case 4, 5:
						var warnings []string
						if random.IntN(5) == 0 {
							warnings = []string{"changed"}
						}
						got := w.start(by, *form, warnings...)
						mu.Lock()
						seen[got] = true
						mu.Unlock()
					default:
						w.ask(by, *form)
					}
					w.after([]time.Duration{0, step / 2, step, rest, 3 * rest, lifeSpan / 5}[random.IntN(6)])
					if n := w.count(func(x *thing) bool { return x.isSession || !x.used }); n > maxAtOnce {
						t.Fatalf("%d are held", n)
					}
				}
			})
		})
	}
	if len(seen) != 3 {
		t.Errorf("Start only ever got %v", seen)
	}
}
