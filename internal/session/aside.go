package session

import (
	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// maxAside bounds the answer to an Aside, which the record holds until its asker has taken it.
const maxAside = 16 << 10

// An Aside is a question to the agent's model outside any turn. The conversation keeps no trace of it.
type Aside struct {
	// ID is that of the command which asked.
	ID       string `json:"id"`
	Answered bool   `json:"answered,omitempty"`
	Text     string `json:"text,omitempty"`
	Failure  string `json:"failure,omitempty"`
}

// AskAside puts a question to an agent that is ready, in place of any earlier one. To repeat an id asks nothing.
func (c *Change) AskAside(id, question string) error {
	asker, ok := c.adapter.(agent.AsideAsker)
	switch {
	case !ok || !c.Can(protocol.CanDraft):
		return ErrCannotDraft
	case !c.Live() || !c.Run.Ready:
		return protocol.Errorf(protocol.CodeConflict, "the agent has stopped").Fix("try again")
	case c.Run.Aside == nil || c.Run.Aside.ID != id:
		c.Run.Aside = &Aside{ID: id}
		c.step(asker.AskAside(id, question), "")
	}
	return nil
}

// ErrCannotDraft refuses an Aside to an agent that has no way to take one.
var ErrCannotDraft = protocol.Errorf(protocol.CodeInvalid, "this agent cannot draft a text outside a turn").
	Fix("ask it for one in a prompt")

func (r *Run) takeAside(e agent.AsideAnswer, env Env) {
	if r.Aside != nil && r.Aside.ID == e.ID {
		text, failure := plain.Head(env.Mask(e.Text), maxAside), plain.Short(env.Quote(e.Failure), MaxSummary)
		r.Aside = &Aside{ID: e.ID, Answered: true, Text: text, Failure: failure}
	}
}
