package screen

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

type cell struct {
	char rune
	pen  pen
}

// A grid holds the rows that a program can still change, and the end of those that it cannot.
type grid struct {
	rows        [][]cell
	row, column int
	pen         pen

	// settled holds lines that have left the rows, and scrolled counts all that ever have.
	settled  []byte
	scrolled int
}

// print puts a character at the cursor. The parser has already told apart the control characters below DEL.
func (g *grid) print(char rune) {
	if char >= unicode.MaxASCII && unicode.In(char, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
		char = utf8.RuneError
	}
	if g.column >= maxCells {
		g.newLine()
	}
	row := g.rows[g.row]
	for len(row) <= g.column {
		row = append(row, cell{char: ' '})
	}
	row[g.column] = cell{char, g.pen}
	g.rows[g.row] = row
	g.column++
}

func (g *grid) control(code byte) {
	switch code {
	case '\n':
		g.newLine()
	case '\r':
		g.column = 0
	case '\b':
		g.column = max(0, g.column-1)
	case '\t':
		g.print('\t')
	}
}

func (g *grid) newLine() {
	g.column = 0
	switch {
	case g.row < len(g.rows)-1:
		g.row++
	case len(g.rows) < Rows:
		g.rows = append(g.rows, nil)
		g.row++
	default:
		g.scroll()
	}
}

func (g *grid) scroll() {
	top := g.rows[0]
	g.settled = appendLine(g.settled, top)
	g.scrolled++
	copy(g.rows, g.rows[1:])
	g.rows[Rows-1] = top[:0]
	if len(g.settled) > 2*MaxKept {
		g.settled = g.settled[:copy(g.settled, g.lastSettled(MaxKept))]
	}
}

// lastSettled returns whole lines: at least size bytes of them, if there are so many.
func (g *grid) lastSettled(size int) []byte {
	before := g.settled[:max(0, len(g.settled)-size)]
	return g.settled[bytes.LastIndexByte(before, '\n')+1:]
}

// sequence acts on the control sequences with which programs redraw their last lines. Those that go to a fixed place
// or clear the screen are ignored like the rest, so that what a watcher printed before stays.
func (g *grid) sequence(command ansi.Cmd, params ansi.Params) {
	first, _, _ := params.Param(0, 0)
	steps := min(max(first, 1), maxCells)
	switch command { // one with a prefix or an intermediate byte matches none
	case 'm':
		g.pen.set(params)
	case 'A':
		g.row = max(0, g.row-steps)
	case 'B':
		g.row = min(len(g.rows)-1, g.row+steps)
	case 'C':
		g.column = min(maxCells-1, g.column+steps)
	case 'D':
		g.column = max(0, g.column-steps)
	case 'E':
		g.row, g.column = min(len(g.rows)-1, g.row+steps), 0
	case 'F':
		g.row, g.column = max(0, g.row-steps), 0
	case 'G':
		g.column = steps - 1
	case 'H':
		if len(params) == 0 || steps == 1 {
			g.dropPadding()
		}
	case 'K':
		g.eraseInLine(first)
	case 'J':
		if first == 0 {
			g.eraseInLine(0)
			g.rows = g.rows[:g.row+1]
		}
	}
}

// dropPadding removes the empty rows with which a program has pushed its last output off the screen, as Vite does.
func (g *grid) dropPadding() {
	for last := len(g.rows) - 1; last > 0 && len(g.rows[last]) == 0 && len(g.rows[last-1]) == 0; last-- {
		g.rows = g.rows[:last]
	}
	g.row = min(g.row, len(g.rows)-1)
}

func (g *grid) eraseInLine(part int) {
	const toEnd, toStart, whole = 0, 1, 2
	row := g.rows[g.row]
	switch part {
	case toEnd:
		g.rows[g.row] = row[:min(len(row), g.column)]
	case toStart:
		for i := range min(len(row), g.column+1) {
			row[i] = cell{char: ' '}
		}
	case whole:
		g.rows[g.row] = row[:0]
	}
}

// lines returns at least the last size bytes of the output, and how many lines it has had in all.
func (g *grid) lines(size int) (text string, count int) {
	rows := g.rows
	for len(rows) > g.row && len(rows[len(rows)-1]) == 0 { // nothing is at or below the cursor yet
		rows = rows[:len(rows)-1]
	}
	out := bytes.Clone(g.lastSettled(size))
	for _, row := range rows {
		out = appendLine(out, row)
	}
	return string(out), g.scrolled + len(rows)
}

func appendLine(out []byte, row []cell) []byte {
	var current pen
	for _, c := range row {
		if c.pen != current {
			current = c.pen
			out = current.appendTo(out)
		}
		out = utf8.AppendRune(out, c.char)
	}
	if current != (pen{}) {
		out = pen{}.appendTo(out)
	}
	return append(out, '\n')
}
