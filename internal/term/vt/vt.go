// Package vt is a terminal with no window. It keeps the screen and a scrollback, answers a program's queries, and can
// redraw itself on a real terminal.
//
// What it passes on to real terminals is never the program's own bytes. Each character and sequence that it has
// understood is written anew, whole, and the rest is dropped. So what it passes on can only draw, and set the modes in
// modes.go: it holds no query, title, link, clipboard request or window operation.
package vt

import (
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
	textwidth "golang.org/x/text/width"
)

// The bounds of a Size, which bound a screen's memory too.
const (
	minCols, MaxCols = 2, 1000
	minRows, MaxRows = 1, 500
)

// A Size is a number of columns and rows.
type Size struct{ Cols, Rows int }

// Bounded returns the nearest size that a Terminal can have.
func (s Size) Bounded() Size {
	return Size{min(max(s.Cols, minCols), MaxCols), min(max(s.Rows, minRows), MaxRows)}
}

// A Terminal is not safe for concurrent use.
type Terminal struct {
	size      Size
	main, alt *screen // alt is nil unless it is shown
	history   history
	cursor    cursor
	// top and bottom are the first and last rows that scroll.
	top, bottom int
	tabs        []bool
	modes       modes
	extras      extras

	parser *ansi.Parser
	// partial is the start of a character that the last Write cut.
	partial []byte
	// inTitle is set within a title in screen's form, which the parser does not know.
	inTitle bool
	// last is the character that the sequence REP repeats.
	last rune
	// shown and answers are what the Write in progress returns.
	shown, answers []byte
}

// A cursor is a place, and all else that a program saves with it.
type cursor struct {
	// x equals the width after the last column has been written. The next character then wraps.
	x, y int
	pen  pen
	// lineDrawing says, for G0 and G1, whether the set is DEC's line drawing. set is the one in use.
	lineDrawing [2]bool
	set         int
}

// New returns an empty terminal.
func New(size Size) *Terminal {
	t := &Terminal{size: size.Bounded(), parser: ansi.NewParser()}
	t.parser.SetDataSize(1) // titles, links and the like are never looked at
	t.parser.SetHandler(ansi.Handler{Print: t.print, Execute: t.control, HandleCsi: t.sequence, HandleEsc: t.escape})
	t.main = newScreen(t.size)
	t.resetLayout()
	return t
}

// Size returns the terminal's size.
func (t *Terminal) Size() Size { return t.size }

// CursorRow counts from zero.
func (t *Terminal) CursorRow() int { return t.cursor.y }

// Write plays a program's output. shown has the same effect on a real terminal that has had a Snapshot, and answers is
// for the program's input. Both last until the next Write.
func (t *Terminal) Write(output []byte) (shown, answers []byte) {
	t.shown, t.answers = t.shown[:0], t.answers[:0]
	for _, b := range output {
		t.take(b)
	}
	return t.shown, t.answers
}

// take gives the parser only ASCII. It would take some bytes of UTF-8 for controls, and so end a title in its middle.
func (t *Terminal) take(b byte) {
	if len(t.partial) > 0 && utf8.RuneStart(b) {
		t.takeCharacter()
	}
	if t.inTitle {
		t.inTitle = b != ansi.ESC && b != ansi.BEL && b != ansi.LF
		if b != ansi.ESC {
			return
		}
	}
	if b < utf8.RuneSelf {
		t.parser.Advance(b)
		return
	}
	t.partial = append(t.partial, b)
	if utf8.FullRune(t.partial) {
		t.takeCharacter()
	}
}

func (t *Terminal) takeCharacter() {
	char, _ := utf8.DecodeRune(t.partial)
	t.partial = t.partial[:0]
	if t.parser.State() == parser.GroundState {
		t.print(char)
	}
}

// columns returns the width of a character beyond ASCII. go-runewidth would build a table of 2 MiB in each holder.
func columns(char rune) int {
	if unicode.In(char, unicode.Mn, unicode.Me, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
		return 0
	}
	kind := textwidth.LookupRune(char).Kind()
	if kind == textwidth.EastAsianWide || kind == textwidth.EastAsianFullwidth {
		return 2
	}
	return 1
}

// lineDrawing holds DEC's characters for the ASCII codes from '`' to '~'.
var lineDrawing = []rune("◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")

func (t *Terminal) print(char rune) {
	width := 1
	switch {
	case char > '~' && unicode.In(char, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
		return
	case char > '~':
		width = columns(char)
	case char >= '`' && t.cursor.lineDrawing[t.cursor.set]:
		char = lineDrawing[char-'`']
	}
	if width > 0 {
		t.put(char, width)
		t.last = char
	} else if !t.row().addMark(t.cursor.x-1, char) {
		return
	}
	t.shown = utf8.AppendRune(t.shown, char)
}

func (t *Terminal) put(char rune, width int) {
	c := &t.cursor
	if c.x+width > t.size.Cols && t.modes.noWrap {
		c.x = t.size.Cols - width
	} else if c.x+width > t.size.Cols {
		t.row().wraps = true
		c.x = 0
		t.lineFeed()
	}
	if t.modes.insert {
		t.row().insert(c.x, width, cell{}, t.size.Cols)
	}
	t.row().put(c.x, cell{char: char, pen: c.pen}, width)
	c.x += width
}

func (t *Terminal) control(code byte) {
	switch code {
	case ansi.BEL:
	case ansi.BS:
		if t.cursor.x == 0 {
			return // some terminals would go back to the row above
		}
		t.leaveEdge()
		t.moveBy(-1, 0)
	case ansi.HT:
		t.tab(1)
	case ansi.LF, ansi.VT, ansi.FF:
		code = ansi.LF
		t.leaveEdge()
		t.lineFeed()
	case ansi.CR:
		t.cursor.x = 0
	case ansi.SO:
		t.cursor.set = 1
		return
	case ansi.SI:
		t.cursor.set = 0
		return
	default:
		return
	}
	t.shown = append(t.shown, code)
}

func (t *Terminal) escape(command ansi.Cmd) {
	final := command.Final()
	if set := command.Intermediate(); set != 0 {
		if set == '(' || set == ')' {
			t.cursor.lineDrawing[set-'('] = final == '0'
		}
		return
	}
	switch final {
	case '7':
		t.screen().saved = t.cursor
		return
	case '8':
		t.restoreCursor()
		return
	case 'D':
		t.leaveEdge()
		t.lineFeed()
	case 'E':
		t.cursor.x = 0
		t.lineFeed()
	case 'H':
		t.tabs[min(t.cursor.x, t.size.Cols-1)] = true
	case 'M':
		t.reverseLineFeed()
	case '=', '>':
		t.modes.keypad = final == '='
	case 'k':
		t.inTitle = true
		return
	case 'c':
		t.reset()
		return
	default:
		return
	}
	t.shown = append(t.shown, ansi.ESC, final)
}

// reset passes on only its effects, since the sequence itself would reset a real terminal's own settings too.
func (t *Terminal) reset() {
	t.shown = append(t.shown, t.Undo()...)
	t.show("\x1b[H\x1b[2J")
	t.main, t.alt, t.cursor, t.modes = newScreen(t.size), nil, cursor{}, modes{}
	t.resetLayout()
}

func (t *Terminal) resetLayout() {
	t.top, t.bottom = 0, t.size.Rows-1
	t.tabs = usualTabs(t.size.Cols)
}

func (t *Terminal) show(format string, args ...any) { t.shown = fmt.Appendf(t.shown, format, args...) }

func (t *Terminal) screen() *screen {
	if t.alt != nil {
		return t.alt
	}
	return t.main
}

func (t *Terminal) row() *row { return t.screen().rows[t.cursor.y] }
