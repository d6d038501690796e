package acp

import (
	"cmp"
	"encoding/json"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// opencodeAsking has the properties of a request for a permission or for answers, and of the reply to one.
type opencodeAsking struct {
	ID, Permission string
	Patterns       []string
	Metadata       json.RawMessage
	Tool           struct{ CallID string }
	Questions      []struct {
		Question, Header string
		Options          []protocol.Option
		Multiple         bool
		Custom           *bool
	}
	RequestID, Reply string
}

func (c *opencodeConversation) card(id string) *deskCard {
	return sharing.Find(c.cards, func(card *deskCard) bool { return card.id == id })
}

func (c *opencodeConversation) ask(asked opencodeAsking) agent.Step {
	c.cards = sharing.Keep(c.cards, &deskCard{id: asked.ID, isQuestion: len(asked.Questions) > 0})
	if len(asked.Questions) > 0 {
		return agent.Report(asked.question())
	}
	call := deskCall{id: asked.Tool.CallID, name: asked.Permission, input: asked.Metadata}
	running := sharing.Find(c.parts, func(p *partState) bool {
		return !p.done && p.call != nil && p.call.id == call.id
	})
	if running != nil {
		call = *running.call
	}
	call.diff = toolCall{RawInput: asked.Metadata}.diff(editCall)
	request := call.request(asked.ID, c.dir)
	// Any other permission is not the call itself, but something that it needs, such as a folder outside the project.
	if asked.Permission != call.name && asked.Permission != toolKinds[call.name] || running == nil {
		needs := asked.Permission + ": " + strings.Join(asked.Patterns, ", ")
		request.Warning = "opencode asks for " + plain.Short(needs, maxNotes)
	}
	return agent.Report(request)
}

var editCall = call{Kind: "edit"}

func (asked opencodeAsking) question() agent.Request {
	var questions []protocol.Question
	for _, q := range asked.Questions {
		question := protocol.Question{Header: q.Header, Text: q.Question, Options: q.Options, Multiple: q.Multiple}
		if !*cmp.Or(q.Custom, new(true)) {
			question.Takes = protocol.TakesOption
		}
		questions = append(questions, question)
	}
	return agent.Request{
		ID: asked.ID, Call: asked.Tool.CallID, Tool: "question", Kind: protocol.AskQuestion, Summary: questions[0].Text,
		Questions: questions, Input: json.RawMessage("{}"), Verdicts: []protocol.Verdict{protocol.Reply, protocol.Deny},
	}
}

// decided takes the verdict that opencode went by.
func (c *opencodeConversation) decided(id string, allowed bool) agent.Step {
	card := c.card(id)
	if card == nil {
		return agent.Step{}
	}
	card.obeyed = allowOrDeny(allowed)
	switch {
	case card.obeyed == card.sent && !card.lost:
		return agent.Step{}
	case card.sent == "" && !allowed && c.denying:
		return agent.Report(agent.Withdrawn{ID: id})
	}
	return agent.Report(card.deskWasFirst())
}

// withdrawAll closes the requests that a turn's end leaves open, of which opencode says nothing.
func (c *opencodeConversation) withdrawAll() (step agent.Step) {
	for _, card := range c.cards {
		if card.isOpen() {
			card.obeyed = protocol.Deny
			step.Events = append(step.Events, agent.Withdrawn{ID: card.id})
		}
	}
	return step
}
