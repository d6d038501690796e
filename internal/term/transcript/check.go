package transcript

import (
	"fmt"

	"rcd/internal/protocol"
)

// Check words how a session's check stands. It is empty if there is none, or the session is at work.
func Check(s protocol.Session) string {
	check := s.Check
	if check == nil || s.State == protocol.Working || s.State == protocol.Waiting {
		return ""
	}
	text := "check " + string(check.State)
	switch {
	case check.State == protocol.CheckAsking:
		return "the check waits for your consent: rcd check " + s.Slug
	case check.Comparing && check.State == protocol.CheckUnknown:
		return ""
	case check.Comparing:
		return text + "; looking for changes since"
	case check.State == protocol.CheckUnknown:
		text = "check has no result"
	case check.Stale:
		return text + ", but is stale: " + check.WhyStale()
	case check.Retries == 1:
		text += " after 1 retry"
	case check.Retries > 1:
		text += fmt.Sprintf(" after %d retries", check.Retries)
	}
	if check.Text != "" {
		text += ": " + check.Text
	}
	return text
}

// HandOver is the question about a merge that met a conflict, or did not pass the check.
func HandOver(refused protocol.Change) string {
	if refused.Check != nil {
		return "Ask the agent to make the merge pass the check?"
	}
	return "Hand these files to the agent?"
}
