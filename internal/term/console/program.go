package console

import (
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
)

// mostTrips bounds the round trips that a terminal may owe. Any further one never ends.
const mostTrips = 1024

// NewProgram returns a Bubble Tea program on a terminal. The caller handles signals, and ends it with Quit.
func NewProgram(model tea.Model, in, out *os.File, styles Styles) *tea.Program {
	// Left to itself, Bubble Tea would run tmux to learn which colours there are.
	profile := colorprofile.ASCII
	if styles.Colour {
		profile = colorprofile.ANSI256
	}
	return tea.NewProgram(model, tea.WithInput(in), tea.WithOutput(out), tea.WithColorProfile(profile),
		tea.WithoutSignalHandler(), tea.WithFilter(new(trips).filter))
}

// A RoundTrip is a message that asks the terminal where its cursor is, so that the reply can mark a place in the input.
// The model gets Then once the terminal has taken what was drawn so far, and after every key that was typed until
// then, however slow the link between them is.
type RoundTrip struct{ Then tea.Msg }

// trips holds the round trips that are under way, oldest first. A terminal replies in order.
type trips struct{ owed []RoundTrip }

func (t *trips) filter(_ tea.Model, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case RoundTrip:
		if len(t.owed) == mostTrips {
			return nil
		}
		t.owed = append(t.owed, msg)
		return tea.RequestCursorPosition()
	case tea.CursorPositionMsg:
		if len(t.owed) == 0 {
			return nil
		}
		oldest := t.owed[0]
		t.owed = t.owed[1:]
		return oldest.Then
	case tea.KeyPressMsg:
		if msg.Code == tea.KeyF3 { // a reply from the first row has the same bytes, and comes as both
			return nil
		}
	}
	return msg
}
