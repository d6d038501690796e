package push

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"code.dny.dev/ssrf"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"rcd/internal/base/counter"
	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A bench is a Notifier whose one recipient's answers are scripted.
type bench struct {
	*Notifier
	t      *testing.T
	notes  chan protocol.Notification
	answer func() error
}

func options(t *testing.T) Options {
	return Options{
		File:    filepath.Join(t.TempDir(), "push.json"),
		Command: []string{"unused"}, Log: zap.NewNop(), Counters: &counter.Set{},
		Link:     func() (protocol.Bridge, []protocol.Device) { return protocol.Bridge{}, nil },
		Approval: func(string) *protocol.Approval { return nil },
		Alarms:   func() []protocol.Notification { return nil },
		Alerts:   func() []protocol.Alert { return nil },
	}
}

func newBench(t *testing.T, answer func() error) *bench {
	b := &bench{
		Notifier: Start(options(t), nil, time.Time{}),
		t:        t,
		notes:    make(chan protocol.Notification, 100),
		answer:   answer,
	}
	t.Cleanup(b.Close)
	synctest.Wait()
	b.send = func(_ context.Context, _ *protocol.PushSubscription, note protocol.Notification) error {
		b.notes <- note
		return b.answer()
	}
	return b
}

func (b *bench) ask() {
	b.Observe(
		[]protocol.Session{
			{
				ID:        "s",
				State:     protocol.Waiting,
				Since:     time.Now(),
				Approvals: []protocol.Approval{{ID: "a", Tool: "Bash"}},
			},
		},
		time.Time{},
	)
}

func (b *bench) expectAttempts(after time.Duration, want int) {
	b.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	if got := len(b.notes); got != want {
		b.t.Fatalf("%d attempts, want %d", got, want)
	}
}

func TestAnApprovalIsSentOnceNobodyLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func() error { return nil })
		b.Look("phone", "s")
		b.ask()
		for range 10 {
			b.expectAttempts(lookLasts/2, 0)
			b.Look("phone", "s")
		}
		b.expectAttempts(lookLasts-time.Second, 0) // the phone is locked, and never says so
		b.expectAttempts(time.Second, 1)
		b.expectAttempts(24*time.Hour, 1)
	})
}

func TestLookingAtAnotherSessionHoldsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func() error { return nil })
		b.Look("phone", "other")
		b.ask()
		b.expectAttempts(0, 1)
	})
}

func TestRetriesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func() error { return passingError{errors.New("busy"), time.Minute} })
		b.ask()
		b.expectAttempts(time.Minute-time.Second, 1)
		b.expectAttempts(time.Second, 2)
		b.expectAttempts(24*time.Hour, maxAttempts)
		if got := b.Counters.Snapshot()[failed.counter()]; got != 1 {
			t.Errorf("%d failures counted, want 1", got)
		}
	})
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for header, want := range map[string]time.Duration{
			"120": 2 * time.Minute, time.Now().Add(time.Minute).UTC().Format(http.TimeFormat): time.Minute, "soon": 0,
		} {
			err := judge(&http.Response{
				StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {header}}, Body: http.NoBody,
			}, "")
			if passing, ok := errors.AsType[passingError](err); !ok || passing.after != want {
				t.Errorf("Retry-After: %s gave %v, %v; want %v", header, err, passing.after, want)
			}
		}
	})
}

func TestASettledMatterIsNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func() error { return passingError{error: errors.New("busy")} })
		b.ask()
		b.expectAttempts(0, 1)
		b.Observe(nil, time.Time{})
		b.expectAttempts(time.Hour, 1)
	})
}

func TestAPublicNameCannotLeadToThisMachine(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	client, err := (&Notifier{}).clientFor("https://push.example.com/device")
	if err != nil {
		t.Fatal(err)
	}
	transport := client.Transport.(*http.Transport)
	proxy, _ := transport.Proxy(httptest.NewRequest(http.MethodPost, "https://push.example.com", nil))
	if proxy != nil {
		t.Skip("a proxy does its own dialling")
	}
	_, err = transport.DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	if !errors.Is(err, ssrf.ErrProhibitedIP) {
		t.Errorf("dialling loopback gave %v", err)
	}
}

func TestADamagedFileIsLeftAlone(t *testing.T) {
	o := options(t)
	const damaged = `{"version": 1, "private_k`
	if err := os.WriteFile(o.File, []byte(damaged), 0o600); err != nil {
		t.Fatal(err)
	}
	n := Start(o, nil, time.Time{})
	defer n.Close()
	if _, err := n.State("phone"); err == nil || !strings.Contains(n.Check()[0].Message, "push.json") {
		t.Errorf("State gave %v, and doctor %v", err, n.Check())
	}
	if now, _ := os.ReadFile(o.File); string(now) != damaged {
		t.Errorf("the file is now %q", now)
	}
}

func TestFinishedWaitsForASubAgent(t *testing.T) {
	s := protocol.Session{
		ID: "s", State: protocol.Idle, LastTurn: &protocol.LastTurn{Outcome: protocol.TurnDone}, Delegating: true,
	}
	if early := mattersOf([]protocol.Session{s}); len(early) > 0 {
		t.Errorf("while it works, there is %+v", early)
	}
	s.Delegating = false
	if kind := mattersOf([]protocol.Session{s})["s"].Kind; kind != protocol.NotifyFinished {
		t.Errorf("once it has ended, the matter is %q", kind)
	}
}

func TestNothingBuzzesWhileSomebodyTypesAtTheDesk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func() error { return nil })
		observe := func(s protocol.Session, desk *protocol.Desk) {
			s.ID, s.Desk = "s", desk
			b.Observe([]protocol.Session{s}, time.Time{})
		}
		time.Sleep(time.Second)
		finished := protocol.Session{LastTurn: &protocol.LastTurn{At: time.Now(), Outcome: protocol.TurnDone}}
		observe(finished, &protocol.Desk{Typing: true})
		b.expectAttempts(time.Minute, 0)
		observe(finished, nil) // they have read it, and left the program
		b.expectAttempts(time.Hour, 0)

		asking := protocol.Session{State: protocol.Waiting, Approvals: []protocol.Approval{{ID: "a", Tool: "Bash"}}}
		observe(asking, &protocol.Desk{Typing: true})
		b.expectAttempts(time.Hour, 0)
		observe(asking, &protocol.Desk{})
		b.expectAttempts(time.Second, 1)
	})
}
