package panel

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/viewport"
	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize/english"

	"rcd/internal/base/plain"
)

// A page is a body that scrolls, between a head and a footer that stay.
type page struct {
	head, body []string
	keys       []key.Binding
	window     *viewport.Model
	// keep is a part of the body to scroll into view. It may be empty.
	keep span
}

// A span is the rows from first up to, and not including, end.
type span struct{ first, end int }

// A notice is the result of what a key did.
type notice struct {
	text string
	bad  bool
}

// fill returns the height rows of a page.
func (v *view) fill(p page, width, height int) []string {
	footer := v.footer(width, p.keys)
	room := max(0, height-len(p.head)-len(footer))
	if len(p.body) <= room || room < 2 {
		p.window.GotoTop()
		return slices.Concat(p.head, padded(p.body, room), footer)
	}
	room--
	p.window.SetWidth(width)
	p.window.SetHeight(room)
	p.window.SetContentLines(truncated(p.body, width))
	if p.keep.end > 0 {
		p.window.SetYOffset(min(max(p.window.YOffset(), p.keep.end-room), p.keep.first))
	}
	more := v.styles.Faint.Render(fmt.Sprintf("↑↓ %d more lines", len(p.body)-room))
	return slices.Concat(p.head, padded(strings.Split(p.window.View(), "\n"), room), []string{more}, footer)
}

// footer has the notice, and then the keys on as many rows as they need.
func (v *view) footer(width int, keys []key.Binding) []string {
	const between = " · "
	var hints []string
	for _, binding := range keys {
		hint := binding.Help().Key + " " + binding.Help().Desc
		if last := len(hints) - 1; last >= 0 && ansi.StringWidth(hints[last]+between+hint) <= width {
			hints[last] += between + hint
		} else {
			hints = append(hints, hint)
		}
	}
	style := v.styles.Strong
	if v.notice.bad {
		style = v.styles.Bad
	}
	rows := paragraphs(v.notice.text, width, style.Render)
	if most := max(1, v.height/2); len(rows) > most {
		rows = append(rows[:most-1], "…")
	}
	for _, hint := range hints {
		rows = append(rows, v.styles.Faint.Render(hint))
	}
	return rows
}

// banner is what no screen may hide: that the daemon is away, and that a device has paired.
func (v *view) banner(width int) (rows []string) {
	if !v.synced {
		state := "Connecting to the daemon…"
		if v.lost {
			state = "The daemon is not answering. Waiting for it to come back…"
		}
		rows = wrap(state, width, v.styles.Warning.Render)
	}
	if v.now.Before(v.newsUntil) {
		rows = append(rows, wrap(v.news, width, v.styles.Good.Render)...)
	}
	return rows
}

// crop returns exactly v.height rows, none wider than v.width.
func (v *view) crop(rows []string) []string { return truncated(padded(rows, v.height), v.width) }

func padded(rows []string, height int) []string {
	return slices.Concat(rows, make([]string, max(0, height-len(rows))))[:height]
}

func truncated(rows []string, width int) []string {
	cut := make([]string, len(rows))
	for i, row := range rows {
		cut[i] = ansi.Truncate(row, width, "…")
	}
	return cut
}

// paragraphs makes text inert and wraps each of its lines.
func paragraphs(text string, width int, render func(...string) string) (rows []string) {
	for line := range strings.Lines(text) {
		rows = append(rows, wrap(plain.Line(line), width, render)...)
	}
	return rows
}

func counted(n int, noun string) string { return english.Plural(n, noun, "") }

func unstyled(text ...string) string { return strings.Join(text, " ") }

// wrap breaks text at spaces, so that a flag or a package name stays whole.
func wrap(text string, width int, render func(...string) string) []string {
	var rows []string
	for word := range strings.FieldsSeq(text) {
		if last := len(rows) - 1; last >= 0 && ansi.StringWidth(rows[last]+" "+word) <= width {
			rows[last] += " " + word
		} else {
			rows = append(rows, strings.Split(ansi.Hardwrap(word, width, true), "\n")...)
		}
	}
	for i, row := range rows {
		rows[i] = render(row)
	}
	return rows
}

// beside joins two columns. The rows of left have one width.
func beside(left, right []string) []string {
	blank := strings.Repeat(" ", ansi.StringWidth(left[0]))
	rows := make([]string, max(len(left), len(right)))
	for i := range rows {
		rows[i] = blank
		if i < len(left) {
			rows[i] = left[i]
		}
		if i < len(right) && right[i] != "" {
			rows[i] += strings.Repeat(" ", gutter) + right[i]
		}
	}
	return rows
}
