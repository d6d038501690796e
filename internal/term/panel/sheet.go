package panel

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/card"
	"rcd/internal/term/pager"
)

// A sheet is the layout of a screen that has a text to read.
type sheet struct {
	heading string
	text    *pager.Pager
	// below follows the text at once, and stays in view while that scrolls.
	below []string
	keys  []key.Binding
}

func (v *view) newText(inert string) *pager.Pager { return pager.New(inert, v.width, v.height) }

// indented makes texts inert, and keeps them off the left edge, where only rcd's own words start.
func indented(texts ...string) string {
	var out strings.Builder
	for _, text := range texts {
		out.WriteString("  " + strings.ReplaceAll(plain.Text(text), "\n", "\n    ") + "\n")
	}
	return out.String()
}

func (v *view) sheetRows(s sheet) []string {
	head := append(v.banner(v.width), s.heading, "")
	footer := v.footer(v.width, s.keys)
	room := max(1, v.height-len(head)-1-len(s.below)-len(footer))
	s.text.Resize(v.width, room)
	rows := strings.Split(s.text.View(), "\n")
	var position string
	if s.text.Rows() > room {
		position = v.styles.Accent.Render("lines "+s.text.Position()) + v.styles.Faint.Render(" · "+pager.Keys)
	} else {
		rows = rows[:s.text.Rows()]
	}
	rows = slices.Concat(head, rows, []string{position}, s.below)
	return append(padded(rows, max(0, v.height-len(footer))), footer...)
}

// about says which session a screen concerns.
func (v *view) about(s protocol.Session) string {
	return v.styles.Strong.Render(title(s)) + " · " + plain.Line(s.Agent) + " · " + plain.Line(v.repository(s))
}

func (v *view) cardRows(c *card.Card) []string { return strings.Split(c.View(v.width), "\n") }
