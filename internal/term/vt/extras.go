package vt

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// extraModes are the private modes that only a terminal which gets the program's own bytes has: further encodings of
// the mouse, scrolling as arrows, clusters of characters, and reports of the theme and the size.
var extraModes = [...]int{1005, 1007, 1015, 1016, 2027, 2031, 2048}

// maxKittyFlags is the depth of kitty's own stack.
const maxKittyFlags = 8

// extras holds the settings that are never passed on, and are kept only for such a terminal.
type extras struct {
	modes [len(extraModes)]bool
	// kitty is the stack of flags of kitty's keyboard protocol, and otherKeys is xterm's modifyOtherKeys.
	kitty     []int
	otherKeys int
}

func (e *extras) setMode(number int, on bool) {
	if i := slices.Index(extraModes[:], number); i >= 0 {
		e.modes[i] = on
	}
}

func (e *extras) setKeyboard(command ansi.Cmd, first, second int) {
	const modifyOtherKeys = 4
	switch command {
	case secondary | 'u':
		forgotten := max(0, len(e.kitty)+1-maxKittyFlags)
		e.kitty = append(e.kitty[forgotten:], first)
	case less | 'u':
		e.kitty = e.kitty[:max(0, len(e.kitty)-max(first, 1))]
	case equals | 'u':
		e.kitty = append(e.kitty[:max(0, len(e.kitty)-1)], first)
	default:
		if first == modifyOtherKeys {
			e.otherKeys = second
		}
	}
}

// Extras returns what a Snapshot leaves out for a terminal that is to get the program's own bytes from now on.
func (t *Terminal) Extras() []byte {
	out := t.extras.appendModes(nil, 'h')
	for _, flags := range t.extras.kitty {
		out = fmt.Appendf(out, "\x1b[>%du", flags)
	}
	if t.extras.otherKeys != 0 {
		out = fmt.Appendf(out, "\x1b[>4;%dm", t.extras.otherKeys)
	}
	return out
}

// Release is Undo for a terminal that has had the program's own bytes. It leaves the cursor alone, since the program
// may have begun on any row there. It is empty if the program has tidied up itself.
func (t *Terminal) Release() []byte {
	out := t.extras.appendModes(nil, 'l')
	if depth := len(t.extras.kitty); depth > 0 {
		out = fmt.Appendf(out, "\x1b[<%du", depth)
	}
	if t.extras.otherKeys != 0 {
		out = append(out, "\x1b[>4m"...)
	}
	if t.top != 0 || t.bottom != t.size.Rows-1 {
		out = append(out, "\x1b7\x1b[r\x1b8"...)
	}
	if t.alt != nil {
		out = append(out, leaveAlt...)
	}
	if t.cursor.pen != (pen{}) {
		out = append(out, "\x1b[0m"...)
	}
	return new(modes).appendChange(out, t.modes)
}

func (e *extras) appendModes(out []byte, final byte) []byte {
	for i, on := range e.modes {
		if on {
			out = fmt.Appendf(out, "\x1b[?%d%c", extraModes[i], final)
		}
	}
	return out
}
