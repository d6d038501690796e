package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/protocol"
)

type opencodePart struct {
	ID, MessageID, Type, Text string
	Synthetic                 bool
	// Metadata.RCD marks a prompt of the phone's.
	Metadata     struct{ RCD *struct{} }
	Time         struct{ End int64 }
	Tool, CallID string
	State        struct {
		Status, Output, Error string
		Input                 json.RawMessage
		Metadata              struct{ SessionID string }
		// Time.Compacted is set when an old result is dropped from the context, which sends its part again.
		Time struct{ Compacted int64 }
	}
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

// A partState is how much of a message's part has been reported.
type partState struct {
	id string
	// streamed counts the bytes of a text.
	streamed int
	thinking bool
	// call is set once a tool's input is known, and delegate is the conversation of its sub-agent.
	call     *deskCall
	delegate string
	done     bool
}

func (c *opencodeConversation) findPart(id string) *partState {
	return sharing.Find(c.parts, func(state *partState) bool { return state.id == id })
}

// part reports what is new in a part.
func (c *opencodeConversation) part(conversation string, part opencodePart) (step agent.Step) {
	state := c.findPart(part.ID)
	isOld := state == nil && part.State.Time.Compacted != 0 || slices.Contains(c.copies, part.MessageID)
	if isOld || state != nil && state.done {
		return step
	}
	if state == nil {
		state = &partState{id: part.ID, thinking: part.Type == "reasoning"}
		c.parts = sharing.Keep(c.parts, state)
	}
	switch {
	case part.Type == "tool":
		return c.tool(conversation, state, part)
	case part.Type == "step-finish":
		state.done = true
		c.count(part)
	case part.Type != "text" && part.Type != "reasoning":
		state.done = true
	case slices.Contains(c.prompts, part.MessageID):
		state.done = true
		if !part.Synthetic && part.Metadata.RCD == nil {
			return agent.Report(agent.Prompted{Text: strings.TrimSpace(part.Text)})
		}
	case part.Time.End != 0:
		state.done = true
		if rest := part.Text[min(state.streamed, len(part.Text)):]; rest != "" {
			step = agent.Report(agent.Text{Thinking: state.thinking, Delta: rest})
		}
		return step.Then(agent.Report(agent.TextEnd{}))
	}
	return step
}

func (c *opencodeConversation) count(step opencodePart) {
	if !c.inTurn {
		return
	}
	usage := cmp.Or(c.end.Usage, &protocol.Usage{CostUSD: new(0.0)})
	usage.InputTokens += step.Tokens.Input + step.Tokens.Cache.Read + step.Tokens.Cache.Write
	usage.OutputTokens += step.Tokens.Output + step.Tokens.Reasoning
	*usage.CostUSD += step.Cost
	c.end.Usage = usage
}

func (c *opencodeConversation) tool(conversation string, state *partState, part opencodePart) (step agent.Step) {
	if part.State.Status == "pending" { // its input is still being written
		return step
	}
	state.delegate = cmp.Or(part.State.Metadata.SessionID, state.delegate)
	if state.call == nil {
		state.call = &deskCall{id: part.CallID, name: part.Tool, input: part.State.Input}
		described, _ := state.call.describe(c.dir)
		parent := sharing.Find(c.parts, func(p *partState) bool { return p.delegate == conversation })
		if parent != nil {
			described.Parent = parent.call.id
		}
		step = agent.Report(described)
	}
	if part.State.Status == "running" {
		return step
	}
	state.done, state.call.input = true, nil
	return step.Then(agent.Report(agent.ToolResult{
		ID: part.CallID, Failed: part.State.Status != "completed", Output: cmp.Or(part.State.Output, part.State.Error),
	}))
}

// recall takes the conversation's latest messages, and reports them unless the transcript has them already.
func (c *opencodeConversation) recall(reply opencodeReply) (step agent.Step) {
	var past []struct {
		Info  opencodeMessage
		Parts []opencodePart
	}
	if reply.Failed || json.Unmarshal(reply.Result, &past) != nil {
		step = warn("What was said before in this conversation cannot be shown.")
	} else if len(past) == pastMessages {
		step = warn(fmt.Sprintf("Only the last %d messages are shown. The agent remembers the rest.", pastMessages))
	}
	for _, message := range past {
		c.message(message.Info)
		for _, part := range message.Parts {
			part.Metadata.RCD, part.State.Time.Compacted = nil, 0
			step = step.Then(c.part(c.id, part))
		}
	}
	if c.pastIsShown {
		return agent.Step{}
	}
	return step
}
