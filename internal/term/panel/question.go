package panel

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/card"
	"rcd/internal/term/pager"
)

// A question is a screen that wants y or n. Its y is guarded as a request's is, so that a word which is typed into the
// wrong window cannot both raise a question and answer it.
type question struct {
	panel   *panel
	heading string
	text    *pager.Pager
	card    *card.Card
	yes     func() tea.Cmd
	back    screen
}

// ask covers the screen with a question, and goes back there after the answer. The details are shown whole.
func (p *panel) ask(heading string, details []string, short string, yes func() tea.Cmd) tea.Cmd {
	asking, wait := card.Confirm(short, p.styles)
	text := p.newText(indented(details...))
	p.open(&question{panel: p, heading: heading, text: text, card: asking, yes: yes, back: p.screen})
	return wait
}

func (q *question) update(message tea.Msg) tea.Cmd {
	pressed, _ := message.(tea.KeyPressMsg)
	// The Ctrl-C that raised the question may be pressed again, or held.
	repeated := key.Matches(pressed, keyStopDaemon) && q.back == nil
	if key.Matches(pressed, keyNo, keyBack) && !repeated {
		q.panel.open(q.back)
		return nil
	}
	result, wait := q.card.Update(message, false)
	for _, unused := range result.Unused {
		q.text.Update(unused)
	}
	if result.Verdict == nil || result.Verdict.Verdict != protocol.Allow {
		return wait
	}
	q.panel.open(q.back)
	return q.yes()
}

func (q *question) layout() []string {
	p := q.panel
	return p.sheetRows(sheet{
		heading: p.styles.Strong.Render(plain.Line(q.heading)), text: q.text,
		below: p.cardRows(q.card), keys: []key.Binding{keyBack},
	})
}
