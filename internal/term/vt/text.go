package vt

import "strings"

const faint = 1 << 2

// Text returns the characters of each row of the screen. plain has spaces in place of those that are faint.
func (t *Terminal) Text() (rows, plain []string) {
	for _, r := range t.screen().rows {
		var all, strong strings.Builder
		for _, c := range r.cells {
			if c.char == rightHalf {
				continue
			}
			char := max(c.char, ' ')
			all.WriteRune(char)
			if c.pen.styles&faint != 0 {
				char = ' '
			}
			strong.WriteRune(char)
		}
		rows = append(rows, strings.TrimRight(all.String(), " "))
		plain = append(plain, strings.TrimRight(strong.String(), " "))
	}
	return rows, plain
}

// TakesPaste reports whether the program wants a paste marked as one.
func (t *Terminal) TakesPaste() bool { return t.modes.bracketedPaste }
