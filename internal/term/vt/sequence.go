package vt

import (
	"fmt"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

// The parts of a sequence's command besides its final byte.
const (
	private   = '?' << parser.PrefixShift
	secondary = '>' << parser.PrefixShift
	less      = '<' << parser.PrefixShift
	equals    = '=' << parser.PrefixShift
	bang      = '!' << parser.IntermedShift
	dollar    = '$' << parser.IntermedShift
	space     = ' ' << parser.IntermedShift
)

// maxParameter is above every size and mode.
const maxParameter = 9999

// parameter returns a number of a sequence, or zero if it was left out.
func parameter(params ansi.Params, i int) int {
	n, _, _ := params.Param(i, 0)
	return min(max(n, 0), maxParameter)
}

// sequence acts on a control sequence.
func (t *Terminal) sequence(command ansi.Cmd, params ansi.Params) {
	first, second := parameter(params, 0), parameter(params, 1)
	switch command {
	case 'm':
		t.cursor.pen.set(params)
		t.shown = t.cursor.pen.appendTo(t.shown)
	case 'h', 'l':
		if first == insertMode {
			t.changeModes(func(m *modes) { m.insert = command == 'h' })
		}
	case private | 'h', private | 'l':
		for i := range params {
			t.setMode(parameter(params, i), command.Final() == 'h')
		}
	case secondary | 'u', less | 'u', equals | 'u', secondary | 'm':
		t.extras.setKeyboard(command, first, second)
	case space | 'q':
		t.changeModes(func(m *modes) { m.cursorShape = min(first, lastCursorShape) })
	case bang | 'p':
		t.softReset()
	case 'r':
		t.setMargins(first, second)
	case 's':
		t.screen().saved = t.cursor
	case 'u':
		t.restoreCursor()
	case 'b':
		t.repeat(max(first, 1))
	case 'g':
		t.clearTabs(first)
	case 'J', 'K':
		t.erase(command.Final(), first)
	case '@', 'P', 'X', 'L', 'M', 'S', 'T':
		t.edit(command.Final(), max(first, 1))
	case 'A', 'B', 'C', 'D', 'E', 'F', 'G', 'H', 'I', 'Z', '`', 'a', 'd', 'e', 'f':
		t.move(command.Final(), max(first, 1), max(second, 1))
	default:
		t.answer(command, first)
	}
}

func (t *Terminal) move(final byte, n, second int) {
	switch final {
	case 'A':
		t.moveBy(0, -n)
	case 'B', 'e':
		t.moveBy(0, n)
	case 'C', 'a':
		t.moveBy(n, 0)
	case 'D':
		t.moveBy(-n, 0)
	case 'E':
		t.moveBy(-t.size.Cols, n)
	case 'F':
		t.moveBy(-t.size.Cols, -n)
	case 'G', '`':
		t.cursor.x = min(n, t.size.Cols) - 1
	case 'H', 'f':
		t.moveTo(second-1, n-1)
	case 'd':
		t.moveTo(t.cursor.x, n-1)
	case 'I':
		t.tab(n)
	case 'Z':
		t.tab(-n)
	}
	t.settle()
	t.showPlace()
}

func (t *Terminal) edit(final byte, n int) {
	t.leaveEdge()
	c, cols := &t.cursor, t.size.Cols
	n = min(n, max(cols, t.size.Rows))
	outside := c.y < t.top || c.y > t.bottom
	switch {
	case final == '@':
		t.row().insert(c.x, n, t.blank(), cols)
	case final == 'P':
		t.row().delete(c.x, n, t.blank(), cols)
	case final == 'X':
		t.row().erase(c.x, min(c.x+n, cols), t.blank())
	case final == 'S':
		t.scrollUp(t.top, n)
	case final == 'T':
		t.scrollDown(t.top, n)
	case outside:
		return
	case final == 'L':
		t.scrollDown(c.y, n)
	case final == 'M':
		t.scrollUp(c.y, n)
	}
	t.show("\x1b[%d%c", n, final)
	if final == 'L' || final == 'M' {
		t.control(ansi.CR)
	}
}

// leaveEdge is settle for real terminals too, which differ in what they do past the last column.
func (t *Terminal) leaveEdge() {
	if t.cursor.x == t.size.Cols {
		t.settle()
		t.showPlace()
	}
}

// erase is ED if final is J, and otherwise EL.
func (t *Terminal) erase(final byte, part int) {
	const toEnd, toStart, whole, scrollback = 0, 1, 2, 3
	c, rows := t.cursor, t.screen().rows
	var others []*row
	switch {
	case part == toEnd && c.x == t.size.Cols && final == 'K':
		return // grep erases after each match, and means nothing by it
	case part == toEnd:
		t.leaveEdge()
		t.row().erase(t.cursor.x, t.size.Cols, t.blank())
		t.row().wraps = false
		others = rows[c.y+1:]
	case part == toStart:
		t.row().erase(0, min(c.x+1, t.size.Cols), t.blank())
		others = rows[:c.y]
	case part == whole:
		t.clear(t.row())
		others = rows
	case part == scrollback && final == 'J':
		t.history = history{}
	default:
		return
	}
	if final == 'J' {
		for _, r := range others {
			t.clear(r)
		}
	}
	t.show("\x1b[%d%c", part, final)
}

// repeat stops at one row's worth, so that a few bytes of output never become many thousands.
func (t *Terminal) repeat(n int) {
	if t.last == 0 {
		return
	}
	for range min(n, t.size.Cols) {
		t.print(t.last)
	}
}

func (t *Terminal) clearTabs(which int) {
	const here, all = 0, 3
	switch which {
	case here:
		t.tabs[min(t.cursor.x, t.size.Cols-1)] = false
	case all:
		clear(t.tabs)
	default:
		return
	}
	t.show("\x1b[%dg", which)
}

func (t *Terminal) setMargins(top, bottom int) {
	top = max(top, 1)
	if bottom == 0 || bottom > t.size.Rows {
		bottom = t.size.Rows
	}
	if top >= bottom {
		return
	}
	t.top, t.bottom = top-1, bottom-1
	t.shown = t.appendMargins(t.shown)
	t.moveTo(0, 0)
	t.showPlace()
}

func (t *Terminal) appendMargins(out []byte) []byte {
	if t.top == 0 && t.bottom == t.size.Rows-1 {
		return append(out, "\x1b[r"...)
	}
	return fmt.Appendf(out, "\x1b[%d;%dr", t.top+1, t.bottom+1)
}

func (t *Terminal) softReset() {
	t.changeModes(func(m *modes) {
		m.hidden, m.insert, m.origin, m.noWrap, m.cursorKeys, m.keypad = false, false, false, false, false, false
	})
	t.top, t.bottom = 0, t.size.Rows-1
	t.screen().saved = cursor{}
	t.cursor = cursor{x: min(t.cursor.x, t.size.Cols-1), y: t.cursor.y}
	t.show("\x1b[r\x1b[0m")
	t.showPlace()
}

// answer replies to a query. No reply holds text that the program has chosen, which a shell would take as typed.
func (t *Terminal) answer(command ansi.Cmd, first int) {
	const status, place, sizeInCells = 5, 6, 18
	reply := func(format string, args ...any) { t.answers = fmt.Appendf(t.answers, format, args...) }
	row, column := max(t.cursor.y-t.firstRow(), 0)+1, min(t.cursor.x+1, t.size.Cols)
	switch {
	case command == 'c' && first == 0:
		reply("\x1b[?62;22c") // a VT220 with colour
	case command == secondary|'c' && first == 0:
		reply("\x1b[>0;277;0c") // the first xterm that vim trusts with the mouse in any column
	case command == 'n' && first == status:
		reply("\x1b[0n")
	case command == 'n' && first == place:
		reply("\x1b[%d;%dR", row, column)
	case command == private|'n' && first == place:
		reply("\x1b[?%d;%dR", row, column)
	case command == 't' && first == sizeInCells:
		reply("\x1b[8;%d;%dt", t.size.Rows, t.size.Cols)
	case command == private|dollar|'p':
		reply("\x1b[?%d;%d$y", first, t.modes.report(first))
	}
}
