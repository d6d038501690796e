// Package pager scrolls through a text that is longer than the screen, such as a diff or a request.
package pager

import (
	"fmt"

	"charm.land/bubbles/v2/viewport"
	tea "charm.land/bubbletea/v2"

	"rcd/internal/term/console"
)

// Keys words the keys that a Pager takes.
const Keys = "↑ ↓ space b g G scroll"

// A Pager shows part of a text. Long lines are wrapped, so nothing hides beyond the right edge.
type Pager struct {
	text string
	view viewport.Model
}

// New returns a Pager at the start of text, which must be inert already.
func New(text string, width, height int) *Pager {
	p := &Pager{text: text, view: viewport.New()}
	p.Resize(width, height)
	return p
}

// Resize sets the size of the View, which keeps to about the same place in the text.
func (p *Pager) Resize(width, height int) {
	p.view.SetHeight(max(height, 1))
	top, rows := p.view.YOffset(), max(p.view.TotalLineCount(), 1)
	if width != p.view.Width() {
		p.view.SetWidth(width)
		p.view.SetContentLines(console.Wrap(p.text, width))
	}
	p.view.SetYOffset(top * p.view.TotalLineCount() / rows)
}

// Update scrolls at the keys of less, and ignores all else.
func (p *Pager) Update(msg tea.Msg) {
	if key, ok := msg.(tea.KeyPressMsg); ok {
		switch key.String() {
		case "g", "home":
			p.view.GotoTop()
		case "G", "end":
			p.view.GotoBottom()
		}
	}
	p.view, _ = p.view.Update(msg) // a viewport has no commands
}

// View returns as many rows as the Pager is high.
func (p *Pager) View() string { return p.view.View() }

// Rows returns how many rows the whole text takes.
func (p *Pager) Rows() int { return p.view.TotalLineCount() }

// Position says which rows are in view.
func (p *Pager) Position() string {
	top, rows := p.view.YOffset(), p.view.TotalLineCount()
	return fmt.Sprintf("%d-%d of %d", min(top+1, rows), min(top+p.view.Height(), rows), rows)
}
