package push

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// The longest texts in a notification. Even with every byte escaped in JSON, they fit paddedTo.
const (
	maxTitle = 100
	maxBody  = 300
)

// A matter is something that waits on a person. Its At tells it from an earlier one with the same Tag.
type matter = protocol.Notification

var headlines = map[protocol.NotifyKind]string{
	protocol.NotifyApproval: "A session needs your approval",
	protocol.NotifyQuestion: "A session has a question",
	protocol.NotifyFinished: "A session has finished",
	protocol.NotifyFailure:  "A session has failed",
	protocol.NotifyAlert:    "Something was done at the machine. Was it you?",
}

func (o Options) openMatters(sessions []protocol.Session) map[string]matter {
	matters := withAlert(mattersOf(sessions), o.Alerts())
	for _, alarm := range o.Alarms() {
		matters[alarm.Tag] = alarm
	}
	return matters
}

func mattersOf(sessions []protocol.Session) map[string]matter {
	matters := map[string]matter{}
	for _, s := range sessions {
		add := func(kind protocol.NotifyKind, approval string, at time.Time, body string) {
			tag := cmp.Or(approval, s.ID)
			matters[tag] = matter{
				Event: protocol.NotifyOpened, Kind: kind, Tag: tag, At: at, Session: s.ID, Approval: approval,
				Title: s.Title, Body: body,
			}
		}
		for _, a := range s.Approvals {
			switch a.Kind {
			case protocol.AskQuestion:
				add(protocol.NotifyQuestion, a.ID, s.Since, "Question: "+a.Summary)
			case protocol.AskPlan:
				add(protocol.NotifyApproval, a.ID, s.Since, "A plan is ready for your approval")
			default:
				add(protocol.NotifyApproval, a.ID, s.Since, fmt.Sprintf("Allow %s? %s", a.Tool, a.Summary))
			}
		}
		busy := s.State == protocol.Working || s.State == protocol.Waiting ||
			slices.ContainsFunc(s.Queue, protocol.Prompt.Runnable)
		switch turn := s.LastTurn; {
		case s.Setup == protocol.SetupFailed:
			add(protocol.NotifyFailure, "", s.Since, "Failed: its setup command did not succeed")
		case s.Failure != nil:
			add(protocol.NotifyFailure, "", s.Since, "Failed: "+s.Failure.Message)
		case !busy && s.PullRequest != nil && (s.PullRequest.Mending || s.PullRequest.Awaited): // its end is the news
		case !busy && s.PullRequest != nil && s.PullRequest.News != nil && s.PullRequest.News.Quiet:
		case !busy && s.Unpublished != nil:
			add(protocol.NotifyFailure, "", s.Unpublished.At, s.Unpublished.Text)
		case !busy && s.PullRequest != nil && s.PullRequest.News != nil:
			news, kind := s.PullRequest.News, protocol.NotifyFinished
			if news.Bad {
				kind = protocol.NotifyFailure
			}
			add(kind, "", news.At, news.Text)
		case busy || turn == nil:
		case turn.Outcome == protocol.TurnParked && turn.Retry:
			add(protocol.NotifyApproval, "", turn.At, "Parked, since nobody answered: "+turn.Text)
		case turn.Outcome == protocol.TurnFailed:
			add(protocol.NotifyFailure, "", turn.At, "Failed: "+turn.Text)
		case turn.Outcome == protocol.TurnDone && !s.Delegating && !s.Quiet:
			kind, at, body := endOfWork(*turn, s.Check)
			add(kind, "", at, body)
		}
	}
	return matters
}

// endOfWork words a turn that went well, with its check. A check that ran later than the turn is news of its own.
func endOfWork(turn protocol.LastTurn, check *protocol.Check) (_ protocol.NotifyKind, at time.Time, body string) {
	if check == nil {
		return protocol.NotifyFinished, turn.At, "Finished. " + turn.Text
	}
	at = turn.At
	if check.At.After(at) {
		at = check.At
	}
	switch check.State {
	case protocol.CheckPassed:
		if check.Stale {
			return protocol.NotifyFinished, at, "Finished. The check passed, but " + check.WhyStale() + ". " + turn.Text
		}
		return protocol.NotifyFinished, at, "Finished, and the check passed. " + turn.Text
	case protocol.CheckAsking: // with the turn's time, so that a refusal does not make the turn news again
		return protocol.NotifyApproval, turn.At, "Finished. Run the project's check? " + check.Command
	case protocol.CheckFailed:
		return protocol.NotifyFailure, at, "The check failed. " + check.Text
	default:
		return protocol.NotifyFinished, at, "Finished, with no result from the check. " + check.Text
	}
}

// shortened cuts a matter's texts to fit a push. That is put off until it is sent, since most never are.
func shortened(m matter) *protocol.Notification {
	m.Title, m.Body = plain.Short(m.Title, maxTitle), plain.Short(m.Body, maxBody)
	return &m
}

// discreet takes out of a notification all that a lock screen should not show.
func discreet(note protocol.Notification) protocol.Notification {
	if note.Event == protocol.NotifyOpened {
		note.Title, note.Body = "rcd", headlines[note.Kind]
	}
	return note
}

// settlement makes the notification that says how a matter ended, and names the device that ended it, if one did.
func (n *Notifier) settlement(tag string, told telling) (note protocol.Notification, device string) {
	note = protocol.Notification{
		Event: protocol.NotifySettled, Kind: told.Kind, Tag: tag, At: time.Now().UTC(), Session: told.Session,
		Title: "rcd", Body: "It no longer needs you.",
	}
	if tag == told.Session || told.Session == "" {
		return note, ""
	}
	note.Approval = tag
	switch a := n.Approval(tag); {
	case a == nil:
	case a.By != nil && told.Kind == protocol.NotifyQuestion:
		note.Body, device = "Answered from "+plain.Short(a.By.Name, maxTitle)+".", a.By.Device
	case a.By != nil:
		note.Body = fmt.Sprintf("The request was %s from %s.", a.State, plain.Short(a.By.Name, maxTitle))
		device = a.By.Device
	case a.State == protocol.ApprovalExpired:
		note.Body = "Nobody answered in time, so the request was denied."
	}
	return note, device
}
