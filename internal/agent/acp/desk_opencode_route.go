package acp

import (
	"encoding/json"
	"fmt"
	"slices"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/protocol"
)

const (
	// pastMessages is how much of a conversation's past is shown. The model has all of it.
	pastMessages = 200
	// maxHeld bounds the events that wait for a conversation's past. With more, the past is done without.
	maxHeld = 10_000
)

// takeLocked keeps the phone in the conversation that the screen shows, and hands that its events.
func (c *opencodeChannel) takeLocked(event opencodeEvent) {
	var about struct {
		opencodeReply
		SessionID string
		Info      opencodeMessage
	}
	_ = json.Unmarshal(event.Properties, &about) // the conversation judges its shape
	switch {
	case event.Type == "rcd.reply":
		if then := c.replies[about.ID]; then != nil {
			delete(c.replies, about.ID)
			then(about.opencodeReply)
		}
	case event.Type == "rcd.skipped":
		c.desk.Report(skipped("opencode", fmt.Errorf("a message is over %d MiB", maxOpencodeLine>>20)).Events...)
	case event.Type == "rcd.shown":
		c.showLocked(about.SessionID)
	case event.Type == "session.created" && about.Info.ParentID == "":
		// The screen shows it only after its first prompt.
		c.beginLocked(about.SessionID)
		c.conversation.began = about.Info.Time.Created
	case c.held != nil:
		c.held = append(c.held, event)
		if len(c.held) > maxHeld {
			c.releaseLocked(opencodeReply{Failed: true})
		}
	case c.conversation != nil:
		c.reportLocked(c.conversation.read(event))
	}
}

func (c *opencodeChannel) reportLocked(step agent.Step) {
	if slices.Contains(step.Events, agent.Event(agent.TurnBegan{})) {
		c.prompting = false
	}
	c.desk.Report(step.Then(c.choice.follow(c.conversation.lastPrompt)).Events...)
}

// beginLocked enters a conversation that has just been made.
func (c *opencodeChannel) beginLocked(id string) {
	if c.conversation == nil || c.conversation.id != id {
		c.enterLocked(id, newConversation())
	}
}

func (c *opencodeChannel) enterLocked(id string, notice agent.Step) {
	if c.conversation != nil {
		c.leaveLocked("The desk has left this conversation, whose turn now shows only on the agent's screen.")
		c.desk.Report(notice.Events...)
	}
	c.arriveLocked()
	c.desk.Report(agent.Conversing{ID: id})
	if id != "" {
		c.conversation, c.shown = &opencodeConversation{id: id, dir: c.dir}, sharing.Keep(c.shown, id)
	}
}

// arriveLocked asks for the agents that a prompt can go to, once opencode has finished starting.
func (c *opencodeChannel) arriveLocked() {
	if !c.arrived {
		c.callLocked("GET", "/agent", nil, func(reply opencodeReply) { c.choice.list(reply.Result) })
	}
	c.arrived = true
}

func (c *opencodeChannel) leaveLocked(why string) {
	if c.conversation != nil && c.conversation.inTurn {
		c.conversation.end = agent.TurnEnd{Outcome: protocol.TurnCut, Message: why}
		c.desk.Report(c.conversation.endTurn().Events...)
	}
	c.conversation, c.held = nil, nil
}

// showLocked follows the screen to a conversation, or with no id to the first page.
func (c *opencodeChannel) showLocked(id string) {
	switch {
	case id == "" && !c.arrived:
		if !c.resumes {
			c.arriveLocked()
		}
		return
	case id == "":
		c.enterLocked("", newConversation())
		return
	case c.conversation != nil && c.conversation.id == id:
		return
	}
	hasPast := slices.Contains(c.shown, id)
	c.enterLocked(id, otherConversation())
	entered := c.conversation
	entered.pastIsShown, c.held = hasPast, []opencodeEvent{}
	c.callLocked("GET", sessionPath(id, fmt.Sprint("message?limit=", pastMessages)), nil, func(reply opencodeReply) {
		if c.conversation == entered && c.held != nil {
			c.releaseLocked(reply)
		}
	})
}

// releaseLocked takes the conversation's past, and then the events that have waited for it.
func (c *opencodeChannel) releaseLocked(past opencodeReply) {
	held := c.held
	c.held = nil
	c.reportLocked(c.conversation.recall(past))
	for _, event := range held {
		c.reportLocked(c.conversation.read(event))
	}
}
