package vt

import "fmt"

const (
	insertMode      = 4
	lastCursorShape = 6
	enterAlt        = "\x1b[?1049h"
	leaveAlt        = "\x1b[?1049l"
)

// modes holds the settings that a program can change. The zero value is those of a new terminal.
type modes struct {
	cursorKeys, keypad, insert, noWrap, hidden, focusReports, sgrMouse, bracketedPaste bool
	// origin is never passed on, since the cursor's place always is, counted from the screen's corner.
	origin bool
	// mouse is the number of the mode in which the mouse is reported, or zero.
	mouse       int
	cursorShape int
}

// switches lists the private modes that are passed on as they are.
var switches = [...]int{1, 7, 25, 1004, 1006, 2004}

// flag returns the field of one of the switches, or nil, and the value that the field has while the mode is set.
func (m *modes) flag(number int) (field *bool, whenSet bool) {
	switch number {
	case 1:
		return &m.cursorKeys, true
	case 7:
		return &m.noWrap, false
	case 25:
		return &m.hidden, false
	case 1004:
		return &m.focusReports, true
	case 1006:
		return &m.sgrMouse, true
	case 2004:
		return &m.bracketedPaste, true
	}
	return nil, false
}

// report answers DECRQM.
func (m *modes) report(number int) int {
	const unknown, set, unset = 0, 1, 2
	switch field, whenSet := m.flag(number); {
	case field == nil:
		return unknown
	case *field == whenSet:
		return set
	}
	return unset
}

// appendChange appends what takes a real terminal from the modes old to m.
func (m *modes) appendChange(out []byte, old modes) []byte {
	for _, number := range switches {
		now, whenSet := m.flag(number)
		if before, _ := old.flag(number); *now != *before {
			out = fmt.Appendf(out, "\x1b[?%d%c", number, either(*now == whenSet, 'h', 'l'))
		}
	}
	if m.mouse != old.mouse && old.mouse != 0 {
		out = fmt.Appendf(out, "\x1b[?%dl", old.mouse)
	}
	if m.mouse != old.mouse && m.mouse != 0 {
		out = fmt.Appendf(out, "\x1b[?%dh", m.mouse)
	}
	if m.keypad != old.keypad {
		out = append(out, '\x1b', either(m.keypad, '=', '>'))
	}
	if m.insert != old.insert {
		out = fmt.Appendf(out, "\x1b[%d%c", insertMode, either(m.insert, 'h', 'l'))
	}
	if m.cursorShape != old.cursorShape {
		out = fmt.Appendf(out, "\x1b[%d q", m.cursorShape)
	}
	return out
}

func either(first bool, a, b byte) byte {
	if first {
		return a
	}
	return b
}

func (t *Terminal) changeModes(change func(*modes)) {
	old := t.modes
	change(&t.modes)
	t.shown = t.modes.appendChange(t.shown, old)
}

func (t *Terminal) setMode(number int, on bool) {
	switch number {
	case 6:
		t.modes.origin = on
		t.moveTo(0, 0)
		t.showPlace()
	case 47, 1047, 1049:
		t.switchScreen(on)
	case 1000, 1002, 1003:
		if !on {
			number = 0
		}
		t.changeModes(func(m *modes) { m.mouse = number })
	default:
		t.extras.setMode(number, on)
		if field, whenSet := t.modes.flag(number); field != nil {
			t.changeModes(func(*modes) { *field = on == whenSet })
		}
	}
}

// switchScreen shows the alternate screen, or the main one.
func (t *Terminal) switchScreen(toAlt bool) {
	switch {
	case toAlt && t.alt == nil:
		t.settle()
		t.main.saved = t.cursor
		t.alt = newScreen(t.size)
		t.show("\x1b[0m" + enterAlt + "\x1b[2J")
		t.shown = t.appendMargins(t.shown)
		t.showPlace()
		t.shown = t.cursor.pen.appendTo(t.shown)
	case !toAlt && t.alt != nil:
		t.alt = nil
		t.show(leaveAlt)
		t.shown = t.appendMargins(t.shown) // some terminals keep margins for each screen
		t.restoreCursor()
	}
}
