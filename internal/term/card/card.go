// Package card lets a person answer a request with one key, and makes sure that the key was meant for it. Its host
// shows the whole request, which transcript.Request renders.
package card

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/transcript"
)

// A Card takes the answer to one request. Make a new one whenever a request comes into view, also one that was there
// before, and give it every message for as long as it stays.
type Card struct {
	approval protocol.Approval
	yesOrNo  bool
	styles   console.Styles
	guard    *guard
	// aside is as the host last gave it.
	aside bool

	// answers holds those to the first questions, and picked the options so far of one that takes several.
	answers [][]string
	picked  []string
	// writing is the key that opened the field, while it is open.
	writing string
	field   textinput.Model
	done    bool
}

// A Result is what came of a message.
type Result struct {
	// Verdict is set once, for the host to send. If that fails, make a new Card.
	Verdict *protocol.DecideArgs
	// Unused holds the keys and pastes that were no answer, in order, for the host to act on. The first may be from
	// an earlier call.
	Unused []tea.Msg
}

// New returns the card of a request that has just come into view.
func New(approval protocol.Approval, styles console.Styles) (*Card, tea.Cmd) {
	c := &Card{approval: approval, styles: styles, guard: &guard{}, field: textinput.New()}
	c.field.SetStyles(textinput.Styles{})
	c.field.KeyMap.Paste.SetEnabled(false) // it would run a program to read the clipboard
	c.field.Focus()
	return c, c.guard.await(quietBefore)
}

// Confirm returns the card of a question of rcd's own. Its verdict is Allow for yes, and Deny for no.
func Confirm(question string, styles console.Styles) (*Card, tea.Cmd) {
	verdicts := []protocol.Verdict{protocol.Allow, protocol.Deny}
	c, cmd := New(protocol.Approval{Summary: question, Verdicts: verdicts}, styles)
	c.yesOrNo = true
	return c, cmd
}

// Draft returns what has been typed and has not become a verdict, so that a host can keep it when the card goes.
func (c *Card) Draft() string {
	if c.guard.held != nil {
		return c.field.Value() + c.guard.held.Text
	}
	return c.field.Value()
}

// Engaged reports whether the person is in the middle of an answer. The card then uses Enter and Esc.
func (c *Card) Engaged() bool { return c.writing != "" || len(c.picked) > 0 }

// Update takes a message. While the host has a use of its own for letters, as in a half-written prompt, it sets
// aside, and then no key answers.
func (c *Card) Update(msg tea.Msg, aside bool) (Result, tea.Cmd) {
	c.aside = aside
	if c.writing != "" {
		return c.write(msg)
	}
	if key, ok := msg.(tea.KeyPressMsg); ok && len(c.picked) > 0 {
		return c.pickMore(key)
	}
	if _, pasted := msg.(tea.PasteMsg); pasted {
		c.picked = nil // a later Enter is meant for what was pasted
	}
	key, unused, cmd := c.guard.update(msg, func(key string) bool {
		_, offered := c.choice(key)
		return offered && !aside && !c.done
	})
	chosen, ok := c.choice(key)
	switch {
	case !ok:
		return Result{Unused: unused}, cmd
	case chosen.verdict != "":
		return c.decide(protocol.DecideArgs{Verdict: chosen.verdict})
	case key == keyReason || key == keyWrite:
		c.writing = key
	case c.question().Multiple:
		c.picked = []string{chosen.option}
	default:
		return c.answer([]string{chosen.option})
	}
	return Result{}, nil
}

// pickMore takes a key once the first of several options has been picked.
func (c *Card) pickMore(key tea.KeyPressMsg) (Result, tea.Cmd) {
	chosen, _ := c.choice(key.String())
	switch i := slices.Index(c.picked, chosen.option); {
	case key.String() == "enter":
		return c.answer(c.picked)
	case key.String() == "esc":
		c.picked = nil
	case chosen.option == "":
		c.picked = nil // it was the start of something else, and a later Enter is not meant for the card
		return Result{Unused: []tea.Msg{key}}, c.guard.await(quietBefore)
	case i >= 0:
		c.picked = slices.Delete(c.picked, i, i+1)
	default:
		c.picked = append(c.picked, chosen.option)
	}
	return Result{}, c.guard.await(quietBefore)
}

// write takes a message while the field is open.
func (c *Card) write(msg tea.Msg) (Result, tea.Cmd) {
	key, _ := msg.(tea.KeyPressMsg)
	text := strings.TrimSpace(c.field.Value())
	switch {
	case key.String() == "esc":
		c.writing = ""
		return Result{}, c.guard.await(quietBefore)
	case key.String() != "enter":
		c.field, _ = c.field.Update(msg) // its only commands blink the cursor
		return Result{}, nil
	case c.writing == keyReason:
		return c.decide(protocol.DecideArgs{Verdict: protocol.Deny, Reason: text})
	case text == "":
		return Result{}, nil
	}
	return c.answer(transcript.ReadAnswer(*c.question(), text))
}

// answer takes the answer to the present question. The next is guarded as a new request would be.
func (c *Card) answer(labels []string) (Result, tea.Cmd) {
	if len(c.answers)+1 == len(c.approval.Questions) {
		return c.decide(protocol.DecideArgs{Verdict: protocol.Reply, Answers: append(c.answers, labels)})
	}
	c.answers = append(c.answers, labels)
	c.clear()
	c.guard = &guard{}
	return Result{}, c.guard.await(quietBefore)
}

func (c *Card) decide(verdict protocol.DecideArgs) (Result, tea.Cmd) {
	verdict.Approval = c.approval.ID
	c.done = true
	c.clear()
	return Result{Verdict: &verdict}, nil
}

func (c *Card) clear() {
	c.picked, c.writing = nil, ""
	c.field.Reset()
}
