package session

import (
	"time"

	"rcd/internal/agent"
	"rcd/internal/protocol"
	"rcd/internal/worktree"
)

// An Origin is what a capability adds to a session that it starts. The zero Origin adds nothing.
type Origin struct {
	// AtDesk has the agent run as its own terminal program.
	AtDesk *protocol.OpenDeskArgs
	// Fork gives the session's worktree the commits and files of another session.
	Fork *worktree.Fork
	// Then changes the session while it is provisional. It has its folder's name by then, but no files or agent.
	Then func(*Change)
}

// Apply makes the change that Then describes.
func (o Origin) Apply(c *Change) {
	if o.Then != nil {
		o.Then(c)
	}
}

// Warnings returns what the person should be told once the files are made.
func (o Origin) Warnings() []string {
	if o.Fork == nil || o.Fork.Warning == "" {
		return nil
	}
	return []string{o.Fork.Warning}
}

// TakeUp gives a prepared session what only its start could know. wanted is the record that the start has drafted.
func (c *Change) TakeUp(wanted *Record) {
	c.Prepared, c.Created, c.Publish = false, wanted.Created, wanted.Publish
	c.Title, c.Untitled, c.Retitle = wanted.Title, wanted.Untitled, wanted.Retitle
	c.Since = c.Now
	if c.Run != nil {
		c.Run.Since = c.Awake
	}
}

// originRecord groups what a record says about where its session came from.
type originRecord struct {
	// Family is the id of the first of the tries that the session is one of.
	Family string `json:"family,omitempty"`
	// Inherited is set in a fork until its agent has surely got the conversation.
	Inherited *Inheritance `json:"inherited,omitempty"`
	Scheduled *Scheduled   `json:"scheduled,omitempty"`
	Publish   *Publish     `json:"publish,omitempty"`
	// Unpublished says why Publish was left to a person.
	Unpublished *protocol.PullNews `json:"unpublished,omitempty"`
}

// Scheduled marks the session of a schedule's run.
type Scheduled struct {
	Schedule string `json:"schedule"`
	// Outcome is RunWorking until the session first settles, and never changes after that.
	Outcome protocol.RunOutcome `json:"outcome"`
	// Edits is the record's at that moment. A later number shows that somebody has used the session.
	Edits int `json:"edits,omitempty"`
}

// Discount keeps the edit with that number, which was rcd's own, from making an unused run look used. s may be nil.
func (s *Scheduled) Discount(edit int) {
	if s != nil && s.Edits == edit-1 {
		s.Edits = edit
	}
}

// quiet reports whether a turn that went well is no news. Until a run has been judged, it is not known to be any.
func (r *Record) quiet() bool {
	if r.Scheduled == nil {
		return false
	}
	outcome := r.Scheduled.Outcome
	return outcome == protocol.RunWorking || outcome == protocol.RunUnchanged && r.Spent.Calls <= 1
}

// An Inheritance is the conversation that a fork goes on from, in two forms. The agent's own copy is the better one,
// and the recap works for every agent.
type Inheritance struct {
	// Conversation is the agent's id for it, until a run has tried to copy that. LastTurn is when its last turn ended.
	Conversation string    `json:"conversation,omitempty"`
	LastTurn     time.Time `json:"last_turn,omitzero"`
	// Copied is set while the agent has its own copy.
	Copied bool `json:"copied,omitempty"`
	// Recap is the transcript as text for a model, and Sent is set once that has gone in front of a prompt.
	Recap protocol.Ref `json:"recap"`
	Sent  bool         `json:"sent,omitempty"`
}

// Inherit begins a fork's transcript with items of another session, and keeps their conversation for the agent.
func (c *Change) Inherit(past []protocol.Item, from Inheritance) {
	for _, original := range past {
		item := c.add(original.Kind, original.Text)
		item.At, item.By, item.Tool = original.At, original.By, original.Tool
		if item.Kind == protocol.KindText {
			item.Group = item.ID
		}
	}
	c.Inherited = &from
}

// An heir is the part of a change that passes a fork's inheritance on to its agent.
type heir struct{ *Change }

// conversationToFork returns the conversation that the run which is beginning should copy, if any. Only the first run
// tries. An agent copies a conversation as it is now, and by a later run it may be ahead of the fork's files.
func (c heir) conversationToFork(lost bool) string {
	from := c.Inherited
	if from == nil || c.Conversation != "" {
		return ""
	}
	conversation := from.Conversation
	from.Conversation = ""
	_, forks := c.adapter.(agent.Forker)
	if conversation != "" && forks {
		from.Copied = true
	}
	if conversation == "" || !forks || lost || c.hasGoneOn(conversation) {
		c.fallBack()
		return ""
	}
	return conversation
}

// hasGoneOn reports whether the original has had a turn since the fork, as it may during the fork's setup.
func (c heir) hasGoneOn(conversation string) bool {
	original := c.OtherWriter(c.Record, conversation)
	if original == nil {
		return false
	}
	return original.InTurn() || original.LastTurn != nil && original.LastTurn.At.After(c.Inherited.LastTurn)
}

// fallBack leaves the agent to learn the conversation from the recap.
func (c heir) fallBack() {
	if from := c.Inherited; from != nil && from.Copied {
		from.Copied = false
		c.Count(countForksRecapped)
	}
}

// recap returns what goes in front of a prompt.
func (c heir) recap() string {
	from := c.Inherited
	if from == nil || from.Copied {
		return ""
	}
	from.Sent = true
	return c.whole(protocol.Body{Ref: &from.Recap})
}

// endTurn lets go of the inheritance, unless the turn failed so early that the agent may not have kept its prompt.
func (c heir) endTurn(wentWell bool) {
	from := c.Inherited
	if from == nil || !from.Copied && !from.Sent || !wentWell && c.Run.Unworked != "" {
		return
	}
	c.Drop(from.Recap.ID)
	c.Inherited = nil
}
