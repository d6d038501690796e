package panel

import (
	"fmt"
	"strings"

	"github.com/skip2/go-qrcode"

	"rcd/internal/term/console"
)

// The standard asks for a blank margin of four modules. Scanners manage with
// less, which is what lets a pairing link fit 24 rows.
const (
	fullMargin = 4
	minMargin  = 1
)

// A code is a QR code's modules, true where dark, without a margin.
type code [][]bool

func encode(url string) (code, error) {
	qr, err := qrcode.New(url, qrcode.Low)
	if err != nil {
		return nil, fmt.Errorf("make the QR code: %w", err)
	}
	qr.DisableBorder = true
	return qr.Bitmap(), nil
}

// cells returns the columns and rows that the code takes. A cell is two modules high.
func (c code) cells(margin int) (width, height int) {
	width = len(c) + 2*margin
	return width, (width + 1) / 2
}

// fit returns the widest margin with which the whole code fits.
func (c code) fit(width, height int) (margin int, ok bool) {
	for margin = fullMargin; margin >= minMargin; margin-- {
		if w, h := c.cells(margin); w <= width && h <= height {
			return margin, true
		}
	}
	return 0, false
}

func (c code) tooSmall(width, height int) string {
	w, h := c.cells(minMargin)
	return fmt.Sprintf("The QR code needs %d rows and %d columns, and has %d and %d. "+
		"Enlarge the window, or open the link.", h, w, height, width)
}

// draw renders the code dark on light. Without colour the terminal's own two
// colours must do, and lightTerminal says which of them is the ink.
func (c code) draw(margin int, styles console.Styles, lightTerminal bool) []string {
	inkIsDark := styles.Colour || lightTerminal
	inked := func(x, y int) int {
		x, y = x-margin, y-margin
		dark := x >= 0 && y >= 0 && x < len(c) && y < len(c) && c[y][x]
		if dark == inkIsDark {
			return 1
		}
		return 0
	}
	blocks := []rune(" ▀▄█")
	if styles.Colour {
		// Bubble Tea draws a run of spaces by erasing, which on some terminals leaves out their colour.
		blocks[0] = '\u00a0'
	}
	width, height := c.cells(margin)
	rows := make([]string, height)
	for y := range rows {
		var row strings.Builder
		for x := range width {
			row.WriteRune(blocks[inked(x, 2*y)+2*inked(x, 2*y+1)])
		}
		rows[y] = styles.Paper.Render(row.String())
	}
	return rows
}
