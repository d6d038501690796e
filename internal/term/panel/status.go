package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// statusPage lists errors, workspaces, sessions and devices, below the rows given. Lesser problems come last, so that
// they cannot push a request off a small screen.
func (v *view) statusPage(width int, rows []string, keys ...key.Binding) page {
	var lesser []string
	var keep span
	for _, problem := range problems(v.machine) {
		if problem.Level == protocol.LevelError {
			rows = append(rows, problemRows(problem, width, v.styles)...)
		} else {
			lesser = append(lesser, problemRows(problem, width, v.styles)...)
		}
	}
	rows = append(rows, "", v.styles.Strong.Render("Workspaces"))
	rows = append(rows, v.workspaceRows(width)...)

	rows = append(rows, "", v.styles.Strong.Render("Sessions"))
	sessions, widths := v.ordered(), v.columns(width)
	for _, s := range sessions {
		first := len(rows)
		rows = append(rows, v.sessionRows(s, widths, width)...)
		if v.following && s.ID == v.selected {
			keep = span{first, len(rows)}
		}
	}
	if v.older {
		rows = append(rows, v.styles.Faint.Render("  For older ones: rcd ls"))
	} else if len(sessions) == 0 {
		rows = append(rows, "  None. Press s to start one, or use the phone.")
	}

	var devices []string
	for _, d := range v.machine.Devices {
		devices = append(devices, plain.Line(d.Name))
		if d.Online {
			devices[len(devices)-1] += " (online)"
		}
	}
	if len(devices) > 0 {
		rows = append(rows, "", v.styles.Strong.Render("Devices")+"  "+strings.Join(devices, ", "))
	}
	return page{
		head: v.header(width), body: append(rows, lesser...), window: &v.status, keep: keep,
		keys: slices.Concat(v.sessionKeys(), keys, []key.Binding{v.leaveKey()}),
	}
}

// maxWorkspaceRows keeps the repositories that devices have opened from pushing a request off the screen.
const maxWorkspaceRows = 5

func (v *view) workspaceRows(width int) (rows []string) {
	for _, root := range v.machine.Roots {
		const start = "  Any repository under "
		rows = append(rows, start+tail(plain.Line(root), width-len(start)))
	}
	if len(rows)+len(v.machine.Workspaces) == 0 {
		return []string{"  None. Add one: rcd run DIR"}
	}
	earlier := max(0, len(v.machine.Workspaces)-maxWorkspaceRows)
	shown := v.machine.Workspaces[earlier:]
	name, branch, mode := 1, 1, 1
	for _, w := range shown {
		name = max(name, ansi.StringWidth(plain.Line(w.Name)))
		branch = max(branch, ansi.StringWidth(plain.Line(w.Branch)))
		mode = max(mode, len(w.Mode))
	}
	widest := max(12, width/3)
	for _, w := range shown {
		start := fmt.Sprintf("  %s  %s  %s  ", cell(w.Name, min(name, widest)),
			cell(cmp.Or(w.Branch, "-"), min(branch, widest)), cell(string(w.Mode), mode))
		rows = append(rows, start+v.styles.Faint.Render(tail(plain.Line(w.Dir), width-ansi.StringWidth(start))))
		if w.Editor != nil {
			rows = append(rows,
				"    editor: "+cmp.Or(plain.Line(w.Editor.Name), "none connected; rcd ide status says why"))
		}
	}
	if earlier > 0 {
		rows = append(rows, v.styles.Faint.Render(fmt.Sprintf("  And %d more: rcd workspaces", earlier)))
	}
	return rows
}

// cell pads or cuts inert text to width.
func cell(text string, width int) string {
	text = ansi.Truncate(plain.Line(text), width, "…")
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// tail keeps the end of a path, which says more than its start.
func tail(path string, width int) string {
	if over := ansi.StringWidth(path) - width; over > 0 {
		return ansi.TruncateLeft(path, over+2, "…")
	}
	return path
}
