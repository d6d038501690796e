package push

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"rcd/internal/protocol"
)

// keptEntries is how many doctor shows. The log has the rest.
const keptEntries = 20

// An outcome is what became of an attempt. Each has the counter "notifications_" + outcome.
type outcome string

const (
	sent    outcome = "sent"
	held    outcome = "held"
	retried outcome = "retried"
	failed  outcome = "failed"
	dropped outcome = "dropped" // with the subscription

	countRefused = "push_addresses_refused"
	countUnsaved = "push_state_unsaved"
)

var counterNames = []string{
	sent.counter(),
	held.counter(),
	retried.counter(),
	failed.counter(),
	dropped.counter(),
	countRefused,
	countUnsaved,
}

func (o outcome) counter() string { return "notifications_" + string(o) }

type entry struct {
	At        time.Time `json:"at"`
	Recipient string    `json:"recipient"`
	What      string    `json:"what"`
	Outcome   outcome   `json:"outcome"`
	Reason    string    `json:"reason"`
}

func (n *Notifier) recordLocked(id string, note protocol.Notification, o outcome, reason string) {
	what := fmt.Sprintf("%s in session %s", note.Kind, note.Session)
	if note.Session == "" {
		what = string(note.Kind)
	}
	switch note.Event {
	case protocol.NotifyTest:
		what = "test"
	case protocol.NotifySettled:
		what = "settled " + what
	}
	n.Recent = append(n.Recent, entry{time.Now().UTC(), id, what, o, reason})
	n.Recent = n.Recent[max(0, len(n.Recent)-keptEntries):]
	n.Log.Info("notification", zap.String("to", id), zap.String("of", what), zap.String("outcome", string(o)),
		zap.String("reason", reason))
	_ = n.saveLocked() // counted; at worst a restart then repeats one notification
	n.Counters.Inc(o.counter())
}

// Check returns doctor's findings: who is notified, and the latest attempts.
func (n *Notifier) Check() []protocol.Problem {
	const code = "notifications"
	_, devices := n.Link()
	n.mu.Lock()
	defer n.mu.Unlock()
	summary := protocol.Problem{
		Code:    code,
		Level:   protocol.LevelInfo,
		Message: fmt.Sprintf("notifications go to %d recipient(s)", len(n.Recipients)),
	}
	if n.unusable != nil {
		summary.Level, summary.Message, summary.Remedy = protocol.LevelError, n.unusable.Message, n.unusable.Remedy
	} else if len(n.Recipients) == 0 {
		summary.Message = "nobody gets notifications"
		summary.Remedy = "turn them on in the app, under Machines, or set notify_command"
	}
	findings := []protocol.Problem{summary}
	for i, e := range n.Recent {
		var name string
		if at := slices.IndexFunc(devices, func(d protocol.Device) bool { return d.ID == e.Recipient }); at >= 0 {
			name = devices[at].Name
		}
		finding := protocol.Problem{
			Code:  "notification-" + string(e.Outcome),
			Level: protocol.LevelInfo,
			Message: fmt.Sprintf("%s notification %s, %s to %s: %s",
				e.At.Local().Format(time.DateTime), e.Outcome, e.What, cmp.Or(name, e.Recipient), e.Reason),
		}
		mended := slices.ContainsFunc(n.Recent[i+1:],
			func(later entry) bool { return later.Recipient == e.Recipient && later.Outcome != held })
		switch {
		case e.Outcome == sent || e.Outcome == held || mended:
		case e.Recipient == commandID && len(n.Command) > 0:
			finding.Level = protocol.LevelWarning
			finding.Remedy = "run the command by hand, with a line of JSON on its input"
		case name != "":
			finding.Level = protocol.LevelWarning
			finding.Remedy = "open Notifications in the app on that device, and send a test"
		}
		findings = append(findings, finding)
	}
	return findings
}
