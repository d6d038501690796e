package attach

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"rcd/internal/term/console"
	"rcd/internal/term/pager"
)

func (f *footer) View() tea.View {
	if f.closed {
		return tea.NewView("")
	}
	width := f.width - 1 // the last column would wrap
	if f.pager != nil {
		bar := fmt.Sprintf("q %s · %s · %s %s", f.afterPager, f.pager.Position(), f.status.state, pager.Keys)
		view := tea.NewView(f.pager.View() + "\n" + f.styles.Accent.Render(ansi.Truncate(bar, width, "…")))
		view.AltScreen = true
		return view
	}
	above := append(console.Wrap(f.status.unfinished, width), "")
	if f.card != nil {
		above = append(above, strings.Split(f.card.View(width), "\n")...)
	}
	written, cursor := f.composer.View()
	rows := slices.Concat(above, written, []string{f.styles.Faint.Render(ansi.Truncate(f.statusRow(), width, "…"))})
	cut := max(0, len(rows)-max(f.height-printRows(f.height), 1))
	view := tea.NewView(strings.Join(rows[cut:], "\n"))
	cursor.Y += len(above) - cut
	if cursor.Y >= 0 && (f.card == nil || !f.card.Engaged() && !f.onCard) {
		view.Cursor = cursor
	}
	return view
}

// statusRow gives the session's state, and the keys that matter most in it.
func (f *footer) statusRow() string {
	var hints []string
	if waiting := len(f.lines); waiting > 0 && !f.status.online {
		hints = append(hints, fmt.Sprintf("%d waiting to be sent", waiting))
	}
	_, ownQuestion := f.subject.(*question)
	switch {
	case f.card != nil && f.card.Engaged():
		return f.status.state
	case f.card != nil && f.aside():
		hints = append(hints, "shift-tab to answer with a key")
	case ownQuestion:
		hints = append(hints, "esc cancels")
	case f.status.interruptible:
		hints = append(hints, "esc interrupts")
	}
	if !f.composer.Empty() {
		hints = append(hints, "ctrl-j adds a line")
	}
	return f.status.state + " " + strings.Join(append(hints, "/help"), " · ")
}
