package panel

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"charm.land/bubbles/v2/key"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

// The marker shows what is selected, also without colour.
const (
	marker   = "› "
	unmarked = "  "
)

// The widths of the list's columns.
const (
	idWidth                      = 8
	stateWidth                   = len(protocol.Starting)
	elapsedWidth                 = len("59m59s")
	maxAgentWidth                = 10
	maxRepositoryWidth           = 20
	minTitleWidth, maxTitleWidth = 16, 40
	// minActivityWidth is the least room in which an activity stays on its session's row.
	minActivityWidth = 24
)

func (m *model) session(id string) (_ protocol.Session, found bool) {
	for _, s := range m.sessions {
		if s.ID == id {
			return s, true
		}
	}
	return protocol.Session{}, false
}

// ordered returns the sessions as they are listed.
func (m *model) ordered() []protocol.Session {
	sessions := slices.Clone(m.sessions)
	slices.SortStableFunc(sessions, func(a, b protocol.Session) int {
		return cmp.Or(cmp.Compare(urgency(a.State), urgency(b.State)), b.Created.Compare(a.Created))
	})
	return sessions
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

// neighbour returns the id of the session above or below the selected one, or "" at the end of the list. With none
// selected it is the first.
func (v *view) neighbour(step int) string {
	sessions := v.ordered()
	next := 0
	if at := slices.IndexFunc(sessions, func(s protocol.Session) bool { return s.ID == v.selected }); at >= 0 {
		next = at + step
	}
	if next < 0 || next >= len(sessions) {
		return ""
	}
	return sessions[next].ID
}

// choose selects a session, and scrolls to it.
func (v *view) choose(id string) { v.selected, v.following = id, true }

// sessionKeys lists the keys that have something to act on.
func (v *view) sessionKeys() (keys []key.Binding) {
	s, found := v.session(v.selected)
	if len(v.sessions) > 1 || len(v.sessions) == 1 && !found {
		keys = append(keys, keyDown)
	}
	if _, asked := v.asking(); asked {
		keys = append(keys, keyAnswer)
	}
	if found {
		keys = append(keys, keyAttach, keyReview)
	}
	if stoppable(s) {
		keys = append(keys, keyStop)
	}
	return append(keys, keyStart)
}

// columns are the widths that depend on the sessions and on the terminal. An id of zero is left out.
type columns struct{ id, title, agent, repository, changes int }

func (v *view) columns(width int) columns {
	c := columns{id: idWidth}
	for _, s := range v.sessions {
		c.title = max(c.title, min(maxTitleWidth, ansi.StringWidth(title(s))))
		c.agent = max(c.agent, min(maxAgentWidth, ansi.StringWidth(s.Agent)))
		c.repository = max(c.repository, min(maxRepositoryWidth, width/6, ansi.StringWidth(v.repository(s))))
		c.changes = max(c.changes, ansi.StringWidth(v.changes(s.Changes)))
	}
	const gaps = 6*gutter - 1
	room := width - len(unmarked) - c.id - stateWidth - elapsedWidth - c.agent - c.repository - c.changes - gaps
	if room < min(c.title, minTitleWidth) {
		c.id, room = 0, room+idWidth+gutter
	}
	c.title = min(c.title, max(room, minTitleWidth/2))
	return c
}

func (v *view) repository(s protocol.Session) string {
	for _, w := range v.machine.Workspaces {
		if w.Dir == s.Workspace {
			return w.Name
		}
	}
	return filepath.Base(s.Workspace)
}

func (v *view) changes(count *protocol.ChangeCount) string {
	if count == nil {
		return ""
	}
	added, deleted := fmt.Sprint("+", count.Added), fmt.Sprint("-", count.Deleted)
	return v.styles.Good.Render(added) + " " + v.styles.Bad.Render(deleted)
}

func (v *view) sessionRows(s protocol.Session, c columns, width int) []string {
	row, name := unmarked, cell(title(s), c.title)
	if s.ID == v.selected {
		row, name = marker, v.styles.Strong.Reverse(v.styles.Colour).Render(name)
	}
	if c.id > 0 {
		row += v.styles.Faint.Render(cell(plain.Head(s.ID, c.id), c.id)) + "  "
	}
	since, _ := elapsed(s, v.now)
	row += fmt.Sprintf("%s  %s %*s  %s  %s  %s", name, v.stateStyle(s.State).Render(cell(string(s.State), stateWidth)),
		elapsedWidth, since, cell(s.Agent, c.agent), cell(v.repository(s), c.repository),
		lipgloss.PlaceHorizontal(c.changes, lipgloss.Left, v.changes(s.Changes)))
	rows := []string{row}
	activity := plain.Line(cmp.Or(transcript.Failure(s), s.Activity, transcript.Check(s)))
	switch {
	case activity == "" || len(s.Approvals) > 0:
	case width-ansi.StringWidth(row)-gutter >= minActivityWidth:
		rows[0] += "  " + activity
	default:
		rows = append(rows, v.styles.Faint.Render("    "+activity))
	}
	for _, approval := range s.Approvals {
		rows = append(rows, v.styles.Warning.Render("    ? "+transcript.Call(approval.Tool, approval.Summary)))
	}
	return rows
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
