package harness

import (
	"encoding/json"
	"strings"

	"rcd/internal/protocol"
)

// Notified returns the text of each notification so far in the file that NotifyIntoFile named.
func (m *Machine) Notified(events string) (bodies []string) {
	m.T.Helper()
	for decoder := json.NewDecoder(strings.NewReader(m.ReadFile(events))); ; {
		var note protocol.Notification
		if decoder.Decode(&note) != nil { // the end, or one that is still being written
			return bodies
		}
		if note.Event == protocol.NotifyOpened {
			bodies = append(bodies, note.Body)
		}
	}
}

// AwaitNotified waits for a notification with part in it, and returns all of them, one on each line.
func (m *Machine) AwaitNotified(events, part string) (all string) {
	m.T.Helper()
	Eventually(m.T, "a notification with "+part, func() bool {
		all = strings.Join(m.Notified(events), "\n")
		return strings.Contains(all, part)
	})
	return all
}
