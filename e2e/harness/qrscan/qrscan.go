// Package qrscan reads a QR code off terminal output, as a camera would see it.
package qrscan

import (
	"image"
	"image/color"
	"image/draw"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/makiuchi-d/gozxing"
	"github.com/makiuchi-d/gozxing/qrcode"
)

// A Theme is a terminal's default colours.
type Theme struct{ Ink, Paper color.Gray }

// The themes.
var (
	Dark  = Theme{color.Gray{Y: 220}, color.Gray{Y: 20}}
	Light = Theme{color.Gray{Y: 20}, color.Gray{Y: 245}}
)

const (
	module = 4 // pixels; a cell is one wide and two high
	border = 4 // modules of the window's own colour around the text
)

// Scan paints text in a theme and decodes the dark-on-light code in it.
func Scan(text string, theme Theme) (string, error) {
	picture := paint(text, theme)
	// In one orientation the decoder can mistake data for a corner mark, so try others, as a person would.
	for turn := 1; ; turn++ {
		bitmap, err := gozxing.NewBinaryBitmapFromImage(picture)
		if err != nil {
			return "", err
		}
		result, err := qrcode.NewQRCodeReader().Decode(bitmap,
			map[gozxing.DecodeHintType]any{gozxing.DecodeHintType_TRY_HARDER: true})
		if err == nil {
			return result.GetText(), nil
		} else if turn == 4 {
			return "", err
		}
		picture = rotate(picture)
	}
}

func paint(text string, theme Theme) *image.Gray {
	rows, columns := strings.Split(text, "\n"), 0
	for _, row := range rows {
		columns = max(columns, ansi.StringWidth(row))
	}
	picture := image.NewGray(image.Rect(0, 0, (columns+2*border)*module, (2*len(rows)+2*border)*module))
	draw.Draw(picture, picture.Rect, image.NewUniform(theme.Paper), image.Point{}, draw.Src)
	pen := theme
	for y, row := range rows {
		for x := 0; row != ""; {
			cell, width, n, _ := ansi.DecodeSequence(row, ansi.NormalState, nil)
			row = row[n:]
			if width == 0 {
				pen = recolour(pen, theme, cell)
				continue
			}
			cell = strings.ReplaceAll(cell, "\u00a0", " ")
			// Any character but a space or a half block is painted as a full block.
			for half, inked := range []bool{cell != " " && cell != "▄", cell != " " && cell != "▀"} {
				shade := pen.Paper
				if inked {
					shade = pen.Ink
				}
				area := image.Rect(0, 0, width*module, module).Add(image.Pt(x+border, 2*y+half+border).Mul(module))
				draw.Draw(picture, area, image.NewUniform(shade), image.Point{}, draw.Src)
			}
			x += width
		}
	}
	return picture
}

// recolour knows black and white by their fixed numbers. Any other colour is the theme's to choose.
func recolour(pen, theme Theme, sequence string) Theme {
	if !strings.HasPrefix(sequence, "\x1b[") || !strings.HasSuffix(sequence, "m") {
		return pen
	}
	names := strings.NewReplacer("38;5;16", "black-ink", "48;5;231", "white-paper")
	fixed := names.Replace(sequence[2 : len(sequence)-1])
	for setting := range strings.SplitSeq(fixed, ";") {
		switch setting {
		case "", "0":
			pen = theme
		case "39":
			pen.Ink = theme.Ink
		case "49":
			pen.Paper = theme.Paper
		case "black-ink":
			pen.Ink = color.Gray{}
		case "white-paper":
			pen.Paper = color.Gray{Y: 255}
		}
	}
	return pen
}

func rotate(picture *image.Gray) *image.Gray {
	size := picture.Rect.Size()
	turned := image.NewGray(image.Rect(0, 0, size.Y, size.X))
	for y := range size.Y {
		for x := range size.X {
			turned.SetGray(size.Y-1-y, x, picture.GrayAt(x, y))
		}
	}
	return turned
}
