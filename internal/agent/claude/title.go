package claude

import (
	"strings"

	"rcd/internal/agent"
)

// Claude Code adds the cost of a title or a side question to whichever turn ends next. To tell it
// apart, the adapter reads the session's totals before and after the call.
const (
	titleID  = "rcd-title"
	beforeID = titleID + "-before"
	afterID  = titleID + "-after"
	// asideID is followed by the id of the question.
	asideID = titleID + "-aside-"
)

// A titleCall is a request for a title, or a side question, whose cost has not been worked out yet.
type titleCall struct {
	Before modelTallies `json:"before"`
	// Own is the tokens that turns have used since Before.
	Own tally `json:"own,omitzero"`
	// Counted is set if the end of a turn has shown the cost already.
	Counted bool `json:"counted,omitempty"`
	// Next holds the prompts of a further request for a title, which starts when this one ends.
	Next string `json:"next,omitempty"`
	// NextAside is a question that waits likewise.
	NextAside *aside `json:"next_aside,omitempty"`
}

type aside struct {
	ID       string `json:"id"`
	Question string `json:"question"`
}

func (a *adapter) AskAside(id, question string) agent.Step {
	if a.Title != nil {
		a.Title.NextAside = &aside{id, question}
		return agent.Step{}
	}
	a.Title = &titleCall{}
	return send(askUsage(beforeID), request(asideID+id, object{"subtype": "side_question", "question": question}))
}

func asideAnswer(r reply) agent.AsideAnswer {
	var body struct {
		Response string
		// Synthetic marks Claude Code's own words, such as those for a failed call.
		Synthetic bool
	}
	r.read(&body)
	answer := agent.AsideAnswer{ID: strings.TrimPrefix(r.RequestID, asideID), Text: body.Response, Failure: r.Error}
	if body.Synthetic {
		answer.Text, answer.Failure = "", body.Response
	}
	return answer
}

func (a *adapter) AskTitle(prompts string) agent.Step {
	if a.Title != nil {
		a.Title.Next = prompts
		return agent.Step{}
	}
	a.Title = &titleCall{}
	return send(
		askUsage(beforeID),
		// Claude Code never makes a second title once it has persisted one.
		request(titleID, object{"subtype": "generate_session_title", "description": prompts, "persist": false}),
	)
}

// askUsage asks for the session's totals. Without skip_behaviors, Claude Code would read a week of transcripts for it.
func askUsage(id string) object {
	return request(id, object{"subtype": "get_usage", "skip_behaviors": true})
}

func (a *adapter) titleReply(r reply) (step agent.Step) {
	var body struct {
		Title   string
		Session struct {
			Totals modelTallies `json:"model_usage"`
		}
	}
	r.read(&body)
	switch call, totals := a.Title, body.Session.Totals; {
	case call == nil:
	case r.RequestID == beforeID:
		call.Before, call.Own = totals, tally{}
	case r.RequestID == titleID:
		step = send(askUsage(afterID))
		if body.Title != "" {
			step.Events = []agent.Event{agent.Title{Text: body.Title}}
		}
	case strings.HasPrefix(r.RequestID, asideID):
		step = send(askUsage(afterID))
		step.Events = []agent.Event{asideAnswer(r)}
	default:
		events := a.settleTitle(totals)
		if !call.Counted && (totals == nil || call.Before == nil) {
			events = append(events, agent.SideUsage{})
		}
		a.Title = nil
		if next := call.NextAside; next != nil { // first, since a person waits for it
			step = a.AskAside(next.ID, next.Question)
		}
		if call.Next != "" {
			step = step.Then(a.AskTitle(call.Next))
		}
		step.Events = events
	}
	return step
}

// settleTitle reports what the title call in progress has added to the session's totals.
func (a *adapter) settleTitle(totals modelTallies) []agent.Event {
	call := a.Title
	if call == nil || call.Counted || call.Before == nil || totals == nil {
		return nil
	}
	side := totals.beyond(call.Before, call.Own)
	call.Before, call.Own = totals, tally{}
	if side.tokens() == 0 {
		return nil
	}
	call.Counted, a.Aside = true, a.Aside.plus(side)
	return []agent.Event{agent.SideUsage{Usage: side.usage()}}
}
