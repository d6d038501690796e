package panel

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"go.uber.org/goleak"

	"rcd/internal/protocol"
	"rcd/internal/term/reconnect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	ctrlC  = tea.KeyPressMsg{Code: 'c', Mod: tea.ModCtrl}
	enter  = tea.KeyPressMsg{Code: tea.KeyEnter}
	escape = tea.KeyPressMsg{Code: tea.KeyEscape}
)

func session(id string, state protocol.State, approvals ...string) protocol.Session {
	s := protocol.Session{ID: id, Title: "The " + id, State: state, Since: time.Now()}
	for _, approval := range approvals {
		s.Approvals = append(s.Approvals, protocol.Approval{
			ID: approval, Tool: "Bash", Summary: approval, Verdicts: []protocol.Verdict{protocol.Allow, protocol.Deny},
			Detail: protocol.Detail{Body: protocol.Body{Text: "all of " + approval}},
		})
	}
	return s
}

func TestPairingIsRenewedOnlyWhenUsedOrExpired(t *testing.T) {
	atDesk(t, func(d *desk) {
		after := func(wait time.Duration, what, want string) {
			d.t.Helper()
			d.wait(wait)
			d.look(func() {
				if d.pairing == nil || d.pairing.ID != want {
					d.t.Errorf("%s: showing %+v, want %s", what, d.pairing, want)
				}
			})
		}
		after(2*time.Second, "at the start", "p1")
		d.send(protocol.Machine{})
		after(2*time.Second, "after a snapshot older than the pairing", "p1")
		d.send(protocol.Machine{Pairings: []string{"p1"}})
		after(9*time.Minute, "before it expires", "p1")
		after(time.Minute, "after it expires", "p2")
		d.send(protocol.Machine{Pairings: []string{"p2"}}, protocol.Machine{})
		after(2*time.Second, "after the daemon dropped it", "p3")
		d.send(protocol.Machine{Devices: []protocol.Device{{ID: "phone"}}})
		after(2*time.Second, "after a use so quick that it was never listed", "p4")
	}, session("one", protocol.Idle))
}

func TestAKeyAnswersOnlyTheRequestThatWasRead(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.send("a", "y", pause) // y was typed before the request appeared
		d.shows("all of first", "[y] allow")
		d.send("r", pause, "not tod", session("one", protocol.Waiting, "second"), "ay", enter, pause, "y", pause)
		d.shows("all of first", "has closed", "You had written: not tod")
		d.wrote()
		d.send(escape, "a", pause, "y", pause)
		d.wrote(`approval.decide {"approval":"second","verdict":"allow"}`)
		d.shows("Allowed: Bash: second")
	}, session("other", protocol.Idle), session("one", protocol.Waiting, "first"))
}

func TestARefusedVerdictKeepsItsWordsAndCanBeGivenAgain(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.answer(protocol.Decide.Name, protocol.Errorf(protocol.CodeFailed, "the disk is full").Fix("free some"))
		d.send("a", pause, "r", pause, "too risky", enter, pause)
		d.shows("the disk is full", "hint: free some", "You had written: too risky", "[n] deny")
		d.send("n", pause)
		d.shows("Denied: Bash: first")
	}, session("one", protocol.Waiting, "first"))
}

func TestAKeyConfirmsOnlyTheMoveThatWasRead(t *testing.T) {
	asking := func(code string) protocol.Machine {
		return protocol.Machine{Bridge: protocol.Bridge{Moves: []protocol.Move{{Name: "phone", Code: code}}}}
	}
	atDesk(t, func(d *desk) {
		d.send(asking("111111"), "y", pause, asking("222222"), "y", pause)
		d.send("r", pause, escape, "y", pause) // the review covered the question
		d.wrote()
		d.shows("must show 222222", "[y] yes")
		d.send("y", pause)
		d.wrote(protocol.ConfirmMove.Name + ` {"code":"222222","allow":true}`)
	}, session("one", protocol.Idle))
}

func TestTheSelectionKeepsToItsSession(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.send("j", session("three", protocol.Waiting, "first"), "x", pause, "y", pause)
		d.wrote(`session.stop {"session":"two"}`)
		d.send(protocol.Message{Type: protocol.TypeRemoved, Removed: "two"}, "x", pause, "y", pause)
		d.wrote()
		for i := range 40 {
			d.send(session(fmt.Sprint("n", i), protocol.Stopped))
		}
		d.send(strings.Repeat("j", 50))
		d.shows("› n39")
	}, session("one", protocol.Idle), session("two", protocol.Idle))
}

func TestCtrlCAsksIfAnythingWouldBeLost(t *testing.T) {
	for name, c := range map[string]struct {
		// listed is the daemon's answer. The panel's own snapshot says that nothing runs.
		listed any
		before []any
		asks   string
	}{
		"at rest":     {listed: protocol.Session{State: protocol.Idle}},
		"working":     {listed: protocol.Session{State: protocol.Working, Title: "Fix"}, asks: "Fix: working"},
		"waiting":     {listed: protocol.Session{State: protocol.Waiting}, asks: "waiting"},
		"a sub-agent": {listed: protocol.Session{State: protocol.Idle, Delegating: true}, asks: "sub-agent"},
		"a command":   {listed: protocol.Session{State: protocol.Stopped, Execs: 2}, asks: "2 commands"},
		"a terminal":  {listed: protocol.Session{Shells: make([]protocol.Shell, 1)}, asks: "1 terminal"},
		"unknown":     {listed: protocol.Errorf(protocol.CodeFailed, "busy"), asks: "has not said"},
		"a draft":     {listed: protocol.Session{}, before: []any{"shello", escape, pause}, asks: "not been sent"},
		"twice":       {listed: protocol.Session{}, before: []any{"r", ctrlC}, asks: "No agent is working"},
	} {
		t.Run(name, func(t *testing.T) {
			atDesk(t, func(d *desk) {
				if s, ok := c.listed.(protocol.Session); ok {
					c.listed = protocol.SessionList{Sessions: []protocol.Session{s}}
				}
				d.answer(protocol.ListSessions.Name, c.listed)
				d.send(c.before...)
				if c.asks != "" {
					d.send(ctrlC, ctrlC, ctrlC, pause)
					d.shows(c.asks, "Stop rcd?")
					d.hasLeft(false)
					d.send("y", pause)
				} else {
					d.send(ctrlC)
				}
				d.hasLeft(true)
			}, session("one", protocol.Idle))
		})
	}
}

func TestAMergeNamesWhatWasReadAndPutsTheDaemonsQuestion(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.answer(protocol.Merge.Name,
			protocol.Change{Ask: &protocol.Consent{Question: "Land these too?", Lines: []string{"a.txt"}, Token: "t"}},
			protocol.Change{Conflict: &protocol.Conflict{Files: []string{"b"}, Prompt: "fix"}})
		d.send("r", "m", pause)
		d.shows("Merge into main?", "leaves behind 1 uncommitted file")
		d.send("y", 400*time.Millisecond, "y", pause) // the second y is too early for the daemon's question
		d.wrote(`git.merge {"session":"one","state":"read"}`)
		d.shows("Land these too?", "a.txt")
		d.send("y", 2*pause)
		d.wrote(`git.merge {"session":"one","state":"read","confirm":"t"}`)
		d.shows("conflict: b")
		d.send("y", pause)
		d.wrote(`session.send {"session":"one","text":"fix"}`)
	}, session("one", protocol.Idle))
}

func TestThePromptOutlastsARefusalAndALostDaemon(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.answer(protocol.NewSession.Name, protocol.Errorf(protocol.CodeFailed, "too many sessions"))
		d.send("s", tea.PasteMsg{Content: "one\r\n\ttwo"})
		d.send(tea.PasteMsg{Content: strings.Repeat("x", protocol.MaxPrompt)})
		d.shows("not pasted")
		d.send(enter)
		d.wrote(`session.new {"dir":"/repo","prompt":"one\n\ttwo","agent":"demo"}`)
		d.shows("too many sessions")
		d.send(reconnect.Event{Lost: true}, enter)
		d.shows("not answering", "␉two")
	}, session("one", protocol.Idle))
}

// Text that is typed into the wrong window has no pause as long as the guard's.
func TestTypingWithoutAPauseDecidesNothing(t *testing.T) {
	const evil = "a\x1b[2J\u009b\r\a\u202e世界"
	pairingLink := regexp.MustCompile(`\x1b]8;(id=pair;http://x|;)\a`)
	keys := []any{"a", "r", "c", "m", "x", "y", "y", "n", "j", "k", "p", "s", "q", " ", escape, escape, ctrlC}
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		waiting := session("one", protocol.Waiting, evil)
		waiting.Title, waiting.Agent, waiting.Branch, waiting.Slug, waiting.Workspace = evil, evil, evil, evil, evil
		atDesk(t, func(d *desk) {
			for step := range 200 {
				size := tea.WindowSizeMsg{Width: 1 + random.IntN(170), Height: 1 + random.IntN(50)}
				d.send(size, keys[random.IntN(len(keys))], time.Duration(random.IntN(300))*time.Millisecond)
				rows := strings.Split(d.screenText(), "\n")
				for _, row := range rows {
					row = pairingLink.ReplaceAllString(row, "")
					inert := !strings.ContainsAny(row, "\u009b\r\a\u202e") && !strings.Contains(row, "\x1b[2J")
					if len(rows) != size.Height || ansi.StringWidth(row) > size.Width || !inert {
						d.t.Fatalf("seed %d, step %d, %v: %d rows, with %q", seed, step, size, len(rows), row)
					}
				}
			}
			d.wrote()
			d.hasLeft(false)
		}, waiting, session("two", protocol.Working))
	}
}

func TestAStalledOrFaultyPanelDoesNotHoldUpItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := contain(t.Context(), func() error { panic("fault") }); err == nil {
			t.Error("a panic was not reported")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		stalled := make(chan error)
		defer close(stalled)
		if err := contain(ctx, func() error { return <-stalled }); err != nil {
			t.Errorf("a stalled panel ended with %v", err)
		}
	})
}
