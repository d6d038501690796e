package attach

import (
	"fmt"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

// state words the session's state, and what else bears on the next prompt.
func (a *attachment) state() string {
	parts := []string{string(a.session.State)}
	switch {
	case a.client == nil:
		parts = []string{"offline"}
	case a.doing != "":
		parts = []string{a.doing}
	case len(a.open) > 1:
		parts = append(parts, fmt.Sprintf("%d requests", len(a.open)))
	case a.session.State == protocol.Working && a.session.Activity != "":
		parts[0] += ": " + plain.Short(a.session.Activity, 30)
	}
	if n := len(a.session.Queue); n > 0 && a.client != nil { // otherwise the count may be stale
		parts = append(parts, fmt.Sprintf("%d queued", n))
	}
	if check := transcript.Check(a.session); check != "" && a.client != nil {
		parts = append(parts, plain.Short(check, 60))
	}
	if n := len(a.files); n > 0 {
		parts = append(parts, fmt.Sprintf("%d attached", n))
	}
	if a.session.Unguarded {
		parts = append(parts, "not asking")
	}
	if a.ReadOnly {
		parts = append(parts, "read-only")
	}
	return "[" + plain.Line(strings.Join(append(parts, a.contextHint()...), ", ")) + "]"
}

// indented makes text inert, and keeps its lines after the first from the left edge.
func indented(text string) string { return strings.ReplaceAll(plain.Text(text), "\n", "\n  ") + "\n" }

func busy(s protocol.Session) bool {
	return s.State == protocol.Starting || s.State == protocol.Working || s.State == protocol.Waiting
}

func header(s protocol.Session) string {
	var text strings.Builder
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-10s %s\n", name, plain.Line(value))
		}
	}
	row("session", s.ID+" "+s.Title)
	row("agent", fmt.Sprintf("%s %s (%s)", s.Agent, s.Model, s.State))
	row("mode", s.PermissionMode)
	if s.Confined != nil {
		row("sandbox", "confined")
		row("kept from", strings.Join(s.Confined.Refused, ", "))
	} else if s.Sandboxed {
		row("sandbox", "sandboxed: the agent's own, for its commands only")
	}
	row("directory", s.Dir)
	row("branch", s.Branch)
	name := "recent"
	for _, activity := range s.Activities {
		row(name, activity.At.Local().Format("15:04:05 ")+activity.Text)
		name = ""
	}
	if s.Limit != nil {
		text.WriteString(limited(*s.Limit))
	}
	return text.String() + "- /help lists the commands; leaving does not stop the session\n"
}

func limited(limit protocol.Limit) string {
	if limit.Awaited || limit.Resets.IsZero() {
		return "- " + transcript.Limit(limit) + "\n"
	}
	return "- " + transcript.Limit(limit) + "; /queue later lets the queue go on then\n"
}
