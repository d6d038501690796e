package card

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"rcd/internal/term/console"
)

const (
	// quietBefore is how long a question is on the screen, with nothing typed, before a key can answer it. It is
	// longer than a person needs to notice a change, and than a keyboard waits before it repeats a key (660 ms on X11).
	quietBefore = 700 * time.Millisecond
	// quietAfter is how long that key must stay the last. The first letter of a sentence does not.
	quietAfter = 350 * time.Millisecond
)

// scrollKeys are pressed while reading, and so are no sign that a person is writing something else.
var scrollKeys = []string{"up", "down", "pgup", "pgdown", "home", "end"}

// A guard lets through only a key that stands alone, well after its question appeared. That stops keys typed ahead, a
// key that is held, a paste, a key meant for the question before, and the letters of a sentence.
type guard struct {
	// visible says that the terminal has the question. Over a stalled ssh link that can be long after it was drawn.
	visible bool
	ready   bool
	// held is the key that answers if no other follows it.
	held *tea.KeyPressMsg
	// waits numbers the silences that have been waited for. Only the last one counts.
	waits int
}

// A silence is the message that a wait has ended.
type silence struct {
	guard *guard
	wait  int
}

// An appearance is the message that the terminal has a guard's question.
type appearance struct{ guard *guard }

// await starts a wait for silence, or, until the question is visible, asks the terminal whether it is.
func (g *guard) await(quiet time.Duration) tea.Cmd {
	if !g.visible {
		return func() tea.Msg { return console.RoundTrip{Then: appearance{g}} }
	}
	g.waits++
	g.ready = false
	ended := silence{g, g.waits}
	return tea.Tick(quiet, func(time.Time) tea.Msg { return ended })
}

// update returns the key that has answered, if any, and the input that turned out to be no answer.
func (g *guard) update(msg tea.Msg, answers func(key string) bool) (key string, unused []tea.Msg, _ tea.Cmd) {
	switch msg := msg.(type) {
	case appearance:
		if msg.guard != g || g.visible {
			return "", nil, nil
		}
		g.visible = true
		return "", nil, g.await(quietBefore)
	case silence:
		if msg != (silence{g, g.waits}) {
			return "", nil, nil
		}
		if g.held == nil {
			g.ready = true
			return "", nil, nil
		}
		key, g.held = g.held.String(), nil
		return key, nil, nil
	case tea.KeyPressMsg:
		if g.ready && !msg.IsRepeat && answers(msg.String()) {
			g.held = &msg
			return "", nil, g.await(quietAfter)
		}
		if g.ready && slices.Contains(scrollKeys, msg.String()) {
			return "", []tea.Msg{msg}, nil
		}
	case tea.PasteMsg:
	default:
		return "", nil, nil
	}
	if g.held != nil {
		unused, g.held = []tea.Msg{*g.held}, nil
	}
	return "", append(unused, msg), g.await(quietBefore)
}
