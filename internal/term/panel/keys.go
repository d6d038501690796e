package panel

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// The keys of the status. Those of other screens are beside them.
var (
	keyUp         = key.NewBinding(key.WithKeys("up", "k"))
	keyDown       = bind("↑↓", "move", "down", "j")
	keyAttach     = bind("Enter", "attach", "enter")
	keyAnswer     = bind("a", "answer", "a", "A")
	keyReview     = bind("r", "review", "r", "R")
	keyStart      = bind("s", "start", "s", "S")
	keyStop       = bind("x", "stop", "x", "X")
	keyPairing    = bind("p", "QR code", "p", "P")
	keyInvert     = bind("i", "invert", "i", "I")
	keyDetach     = bind("q", "detach", "q", "Q") // never the owner's, since one stray key must not stop every agent
	keyStopDaemon = bind("Ctrl-C", "stop rcd", "ctrl+c")
)

// The keys that mean the same on every screen.
var (
	keyNo     = bind("n", "no", "n", "N")
	keyBack   = bind("Esc", "back", "esc", "ctrl+c")
	keyRedraw = key.NewBinding(key.WithKeys("ctrl+l"))
)

func bind(name, does string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(name, does))
}

// worded returns a key with another text in the footer.
func worded(binding key.Binding, does string) key.Binding {
	binding.SetHelp(binding.Help().Key, does)
	return binding
}

// scroll moves the status if the key is one for that.
func (v *view) scroll(pressed tea.KeyPressMsg) {
	switch {
	case key.Matches(pressed, keyUp):
		v.status.ScrollUp(1)
	case key.Matches(pressed, keyDown):
		v.status.ScrollDown(1)
	case pressed.Code == tea.KeyPgUp:
		v.status.PageUp()
	case pressed.Code == tea.KeyPgDown:
		v.status.PageDown()
	default:
		return
	}
	v.following = false
}
