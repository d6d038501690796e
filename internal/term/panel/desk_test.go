package panel

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/reconnect"
)

// pause is longer than any guard.
const pause = time.Second

// A desk is the daemon's own panel, run by Bubble Tea in a synctest bubble, before a daemon that follows a script.
type desk struct {
	*panel
	t       *testing.T
	program *tea.Program
	feed    chan reconnect.Event
	ended   chan struct{}

	mu sync.Mutex
	// answers holds the next results or errors of each op, and written the commands that would change something.
	answers  map[string][]any
	written  []string
	sessions []protocol.Session
	pairings int
}

func atDesk(t *testing.T, use func(*desk), sessions ...protocol.Session) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{
			t: t, feed: make(chan reconnect.Event), ended: make(chan struct{}),
			answers: map[string][]any{}, sessions: sessions,
		}
		near, far := net.Pipe()
		go d.serve(far)
		c, err := client.New(t.Context(), near)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		ctx, cancel := context.WithCancel(t.Context())
		defer time.Sleep(pause) // for the guards' last timers
		defer cancel()
		d.panel = newPanel(ctx, Options{Owner: true}, d.feed, console.NewStyles(false))
		d.program = tea.NewProgram(d.panel, tea.WithInput(nil), tea.WithOutput(io.Discard), tea.WithoutRenderer(),
			tea.WithoutSignalHandler(), tea.WithoutCatchPanics(), tea.WithWindowSize(80, 24),
			tea.WithFilter(replyAtOnce))
		go func() {
			defer close(d.ended)
			_, _ = d.program.Run()
		}()
		d.send(reconnect.Event{Connected: c},
			protocol.Machine{Workspaces: []protocol.Workspace{{Dir: "/repo", Agent: "demo"}}})
		for _, s := range sessions {
			d.send(s)
		}
		d.send(protocol.Message{Type: protocol.TypeSynced})
		use(d)
	})
}

// replyAtOnce plays the terminal's part in a round trip.
func replyAtOnce(_ tea.Model, message tea.Msg) tea.Msg {
	if trip, ok := message.(console.RoundTrip); ok {
		return trip.Then
	}
	return message
}

func (d *desk) serve(conn net.Conn) {
	out := json.NewEncoder(conn)
	_ = out.Encode(protocol.Message{Hello: &protocol.Hello{Protocol: protocol.Version}})
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		var command protocol.Command
		_ = json.Unmarshal(lines.Bytes(), &command)
		receipt := protocol.Receipt{ID: command.ID}
		result := d.run(command)
		if refusal, ok := result.(*protocol.Error); ok {
			receipt.Error = refusal
		} else {
			receipt.Result, _ = json.Marshal(result)
		}
		_ = out.Encode(protocol.Message{Receipt: &receipt})
	}
}

func (d *desk) run(command protocol.Command) (result any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	result = protocol.None{}
	switch command.Op {
	case protocol.Pair.Name:
		d.pairings++
		result = protocol.Pairing{
			ID: fmt.Sprint("p", d.pairings), URL: "http://x", Expires: time.Now().Add(10 * time.Minute),
		}
	case protocol.ListSessions.Name:
		result = protocol.SessionList{Sessions: d.sessions}
	case protocol.GetReview.Name:
		result = protocol.Review{
			State: "read", Files: []protocol.ChangedFile{{Path: "b"}}, BaseBranch: "main", Ahead: 1, Uncommitted: 1,
		}
	case protocol.Attend.Name, protocol.Watch.Name, protocol.GetPatch.Name:
	default:
		d.written = append(d.written, command.Op+" "+string(command.Args))
	}
	if next := d.answers[command.Op]; len(next) > 0 {
		result, d.answers[command.Op] = next[0], next[1:]
	}
	return result
}

func (d *desk) answer(op string, results ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.answers[op] = results
}

// send takes a string as keys, a duration as a wait, and the protocol's types as the daemon's news.
func (d *desk) send(steps ...any) {
	for _, step := range steps {
		switch step := step.(type) {
		case string:
			for _, r := range step {
				d.send(tea.KeyPressMsg{Code: r, Text: string(r)})
			}
		case time.Duration:
			d.wait(step)
		case protocol.Machine:
			d.send(protocol.Message{Machine: &step})
		case protocol.Session:
			d.send(protocol.Message{Session: &step})
		case protocol.Message:
			d.send(reconnect.Event{Message: &step})
		case reconnect.Event:
			d.feed <- step
			d.wait(gatherFor)
		default:
			d.program.Send(step)
			synctest.Wait()
		}
	}
}

func (d *desk) wait(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

// look runs see where the panel may be read.
func (d *desk) look(see func()) {
	d.send(outcome(func() tea.Cmd {
		see()
		return nil
	}))
}

func (d *desk) screenText() (text string) {
	d.look(func() { text = d.frame })
	return text
}

func (d *desk) shows(parts ...string) {
	d.t.Helper()
	text := ansi.Strip(d.screenText())
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// wrote checks the commands since it was last called.
func (d *desk) wrote(want ...string) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.written, want) {
		d.t.Errorf("the daemon got %q, want %q", d.written, want)
	}
	d.written = nil
}

func (d *desk) hasLeft(want bool) {
	d.t.Helper()
	left := false
	select {
	case <-d.ended:
		left = d.left
	default:
	}
	if left != want {
		d.t.Fatalf("the panel has left: %v, want %v", left, want)
	}
}
