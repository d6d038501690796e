package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

type opencodeEvent struct {
	Type       string
	Properties json.RawMessage
}

// opencodeNews has the properties of every event that is followed.
type opencodeNews struct {
	opencodeAsking
	SessionID, PartID, Delta string
	Info                     opencodeMessage
	Part                     opencodePart
	Status                   struct{ Type, Message string }
	Error                    opencodeError
	Todos                    []task
}

type opencodeMessage struct {
	ID, Role, Agent, ParentID string
	Model                     opencodeModel
	Time                      struct{ Created, Completed int64 }
}

type opencodeError struct {
	Name string
	Data struct{ Message string }
}

// An opencodeConversation turns the events of one conversation, and of its sub-agents, into rcd's. opencode sends a
// part again whenever it changes, and the past overlaps the events, so each part's state is kept.
type opencodeConversation struct {
	id, dir     string
	pastIsShown bool
	// began is when the conversation was made, if that was seen. Older messages are a fork's copies.
	began int64
	// delegates lists the sub-agents' conversations, prompts the user's messages, and copies those of a fork.
	delegates, prompts, copies []string
	lastPrompt                 opencodeMessage
	parts                      []*partState
	cards                      []*deskCard
	// denying is set while a denial of rcd's is on its way, which takes the other open requests with it.
	denying bool

	inTurn bool
	// replying is set while the model's latest message is unfinished.
	replying bool
	// end is what is known so far of how the turn ends.
	end agent.TurnEnd
}

func (c *opencodeConversation) read(event opencodeEvent) agent.Step {
	var news opencodeNews
	if err := json.Unmarshal(event.Properties, &news); err != nil {
		return warn(fmt.Sprintf("Some of opencode's work is not shown (%s): %v", event.Type, err))
	}
	isOwn := news.SessionID == c.id
	if event.Type == "session.created" && c.covers(news.Info.ParentID) {
		c.delegates = sharing.Keep(c.delegates, news.SessionID)
	}
	switch {
	case !c.covers(news.SessionID):
	case event.Type == "permission.asked", event.Type == "question.asked":
		return c.ask(news.opencodeAsking)
	case strings.HasPrefix(event.Type, "permission."), strings.HasPrefix(event.Type, "question."):
		return c.decided(news.RequestID, event.Type != "question.rejected" && news.Reply != "reject")
	case event.Type == "message.part.updated" && (isOwn || news.Part.Type == "tool"):
		return c.part(news.SessionID, news.Part)
	case isOwn:
		return c.readOwn(event.Type, news)
	}
	return agent.Step{}
}

func (c *opencodeConversation) covers(id string) bool {
	return id == c.id || slices.Contains(c.delegates, id)
}

func (c *opencodeConversation) readOwn(kind string, news opencodeNews) agent.Step {
	switch kind {
	case "message.updated":
		c.message(news.Info)
	case "message.part.delta":
		if state := c.findPart(news.PartID); state != nil && !state.done {
			state.streamed += len(news.Delta)
			return agent.Report(agent.Text{Thinking: state.thinking, Delta: news.Delta})
		}
	case "session.status":
		return c.status(news.Status.Type, news.Status.Message)
	case "session.error":
		return c.failed(news.Error)
	case "todo.updated":
		return tasks(news.Todos)
	}
	return agent.Step{}
}

func (c *opencodeConversation) message(info opencodeMessage) {
	switch {
	case info.Time.Created < c.began:
		c.copies = sharing.Keep(c.copies, info.ID)
	case info.Role != "user":
		c.replying = info.Time.Completed == 0
	case !slices.Contains(c.prompts, info.ID):
		c.prompts = sharing.Keep(c.prompts, info.ID)
		if info.Time.Created >= c.lastPrompt.Time.Created {
			c.lastPrompt = info
		}
	}
}

func (c *opencodeConversation) status(kind, message string) agent.Step {
	switch {
	case kind == "retry":
		return c.begin().Then(warn("opencode is retrying: " + plain.Short(message, maxNotes)))
	case kind != "idle":
		return c.begin()
	case c.inTurn:
		return c.endTurn()
	}
	return agent.Step{}
}

func (c *opencodeConversation) begin() agent.Step {
	if c.inTurn {
		return agent.Step{}
	}
	c.inTurn = true
	return agent.Report(agent.TurnBegan{})
}

// failed takes an error, which outside a turn is that of a prompt that could not begin one.
func (c *opencodeConversation) failed(cause opencodeError) agent.Step {
	if cause.Name == "MessageAbortedError" {
		c.replying = c.inTurn
		return agent.Step{}
	}
	c.end.Outcome = protocol.TurnFailed
	c.end.Message = "opencode failed: " + plain.Short(cmp.Or(cause.Data.Message, cause.Name), maxNotes)
	switch {
	case cause.Name == "ContextOverflowError" && c.inTurn: // it makes room, and goes on
		c.end.Outcome, c.end.Message = "", ""
	case !c.inTurn:
		return c.begin().Then(c.endTurn())
	}
	return agent.Step{}
}

func (c *opencodeConversation) endTurn() agent.Step {
	end := c.end
	if c.replying {
		end.Outcome = cmp.Or(end.Outcome, protocol.TurnInterrupted)
	}
	end.Outcome = cmp.Or(end.Outcome, protocol.TurnDone)
	c.inTurn, c.replying, c.end = false, false, agent.TurnEnd{}
	return c.withdrawAll().Then(agent.Report(agent.TextEnd{}, end))
}
