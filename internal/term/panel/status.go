package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

// status lists errors, workspaces, sessions and devices. Lesser problems come
// last, so that they cannot push a request off a small screen.
func (v *view) status(width int) []string {
	var rows, lesser []string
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
	sessions := slices.Clone(v.sessions)
	slices.SortStableFunc(sessions, func(a, b protocol.Session) int {
		return cmp.Or(cmp.Compare(urgency(a.State), urgency(b.State)), b.Created.Compare(a.Created))
	})
	for _, s := range sessions {
		rows = append(rows, v.sessionRows(s, width)...)
	}
	if v.older {
		rows = append(rows, v.styles.Faint.Render("  For older ones: rcd ls"))
	} else if len(sessions) == 0 {
		rows = append(rows, "  None. Start one from the phone, or: rcd new PROMPT")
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
	return append(rows, lesser...)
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

func (v *view) sessionRows(s protocol.Session, width int) []string {
	activity := cmp.Or(transcript.Failure(s), s.Activity)
	id := v.styles.Faint.Render(cell(plain.Head(s.ID, 8), 8))
	name := cell(title(s), max(12, width/4))
	state := v.stateStyle(s.State).Render(cell(string(s.State), 8))
	rows := []string{
		fmt.Sprintf("  %s  %s  %s %6s  %s", id, name, state, elapsed(v.now.Sub(s.Since)), plain.Line(activity)),
	}
	for _, approval := range s.Approvals {
		rows = append(rows, v.styles.Warning.Render("    ? "+transcript.Call(approval.Tool, approval.Summary)))
	}
	if len(s.Approvals) > 0 {
		rows = append(rows, v.styles.Faint.Render("      answer on the phone, or: rcd approve "+plain.Line(s.Slug)))
	}
	return rows
}

// urgency sorts first the sessions that need a person, and last those that have ended.
func urgency(state protocol.State) int {
	switch state {
	case protocol.Waiting:
		return 0
	case protocol.Failed:
		return 2
	case protocol.Stopped:
		return 3
	}
	return 1
}

func (v *view) stateStyle(state protocol.State) lipgloss.Style {
	switch state {
	case protocol.Waiting:
		return v.styles.Warning
	case protocol.Failed:
		return v.styles.Bad
	case protocol.Working:
		return v.styles.Good
	}
	return v.styles.Faint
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

func elapsed(d time.Duration) string {
	seconds := int(max(0, d.Seconds()))
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	case seconds < 24*3600:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
	return fmt.Sprintf("%dd", seconds/(24*3600))
}
