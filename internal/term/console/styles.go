package console

import (
	"os"

	"charm.land/lipgloss/v2"

	"rcd/internal/protocol"
)

// Styles are the looks that rcd's terminal output uses. Without colour, each
// leaves its text as it is.
type Styles struct {
	Colour                            bool
	Strong, Faint, Good, Warning, Bad lipgloss.Style
	// Accent marks code in prose, and the keys that a person can press.
	Accent lipgloss.Style
	// Paper is black on white, for the QR code. It uses colours above 15, which themes leave alone.
	Paper lipgloss.Style
}

// Coloured reports whether out is a terminal on which the user wants colour.
func Coloured(out *os.File) bool {
	return IsTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// NewStyles returns the styles, with or without colour.
func NewStyles(colour bool) Styles {
	base := lipgloss.NewStyle().TabWidth(lipgloss.NoTabConversion)
	if !colour {
		return Styles{Strong: base, Faint: base, Good: base, Warning: base, Bad: base, Accent: base, Paper: base}
	}
	return Styles{
		Colour:  true,
		Strong:  base.Bold(true),
		Faint:   base.Faint(true),
		Good:    base.Foreground(lipgloss.Color("2")),
		Warning: base.Foreground(lipgloss.Color("3")),
		Bad:     base.Foreground(lipgloss.Color("1")),
		Accent:  base.Foreground(lipgloss.Color("6")),
		Paper:   base.Foreground(lipgloss.Color("16")).Background(lipgloss.Color("231")),
	}
}

// Level returns the style of a notice or problem.
func (s Styles) Level(level protocol.Level) lipgloss.Style {
	switch level {
	case protocol.LevelError:
		return s.Bad
	case protocol.LevelWarning:
		return s.Warning
	}
	return s.Strong
}
