package host

import (
	"slices"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
)

// askFirst waits for a line, since a program that takes the whole screen would hide what was printed before it.
const askFirst = `printf 'rcd: %s\nPress Enter to start it anyway, or Ctrl-C to leave. ' "$0"; read -r _ && exec "$@"`

// Unguarded implements agent.Desk.
func (d *desk) Unguarded(why string) {
	notice := agent.SecretsUnguarded(why)
	d.warning = plain.Line(notice.Text)
	d.Report(notice)
}

// warned puts the warning, if there is one, on the program's own terminal, which the phone can open too.
func (d *desk) warned(place agent.Place) agent.Place {
	if d.warning != "" {
		place.Command = slices.Concat([]string{"/bin/sh", "-c", askFirst, d.warning}, place.Command)
	}
	return place
}
