package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/agent/sharing"
	"rcd/internal/protocol"
)

// A card is a request that the phone was shown.
type card struct {
	// id is the session's name for it, and request the adapter's.
	id, request string
	answeredBy  answerer
	// The rest is for a plan. dialogSeen is set once the screen has shown its dialog, closing once rcd is about to
	// close that, and spokenOf once the desk has sent the prompt that follows it.
	dialogSeen, closing, spokenOf bool
}

type answerer int

const (
	nobody answerer = iota
	theDesk
	thePhone
	codexItself
)

const onScreenOnly = "Codex asks something that can be answered only on its screen."

// cardOf returns the newest card of a request, or nil.
func (f *following) cardOf(request string) *card {
	return sharing.Find(f.cards, func(shown *card) bool { return shown.request == request })
}

// askLocked puts a request of the app-server's to the phone too. One that a card cannot show is left to the desk,
// where a run without a terminal program would refuse it.
func (c *channel) askLocked(m rpc.Message) {
	if known := c.cardOf(string(m.ID)); known != nil && known.answeredBy != codexItself {
		return // it comes again when the desk looks at its thread anew
	}
	step := c.adapter.request(m)
	switch {
	case step.Input == nil:
		c.takeLocked(step)
	case slices.Contains([]string{askCommand, askPatch, askMCP, askAccess, askQuestion}, m.Method):
		c.takeLocked(warn(onScreenOnly))
	}
}

func (c *channel) openCardLocked(request agent.Request) agent.Event {
	if request.Detail.Kind == "" && request.Questions == nil && !slices.Contains(c.running, request.Call) {
		return warn(onScreenOnly).Events[0]
	}
	c.asked++
	shown := &card{id: strconv.Itoa(c.asked), request: request.ID}
	c.cards = sharing.Keep(c.cards, shown)
	if request.ID == askPlan {
		go c.watchPlanDialog(shown)
	}
	request.ID = shown.id
	return request
}

// terminalAnswersLocked takes the desk's reply to a request, and reports whether that is the first.
func (c *channel) terminalAnswersLocked(m rpc.Message) bool {
	answered := c.cardOf(string(m.ID))
	if answered == nil || answered.answeredBy != nobody {
		return answered == nil
	}
	c.settleLocked(answered, verdictIn(m))
	return true
}

func (c *channel) settleLocked(answered *card, verdict protocol.Verdict) {
	answered.answeredBy = theDesk
	c.desk.Report(agent.Settled{ID: answered.id, Verdict: verdict, First: true})
}

// verdictIn reads the reply to any kind of request. It gives none for a form that it does not know.
func verdictIn(m rpc.Message) protocol.Verdict {
	var reply struct {
		Decision, Action     json.RawMessage
		Permissions, Answers map[string]any
	}
	if m.Into(&reply) != nil {
		return protocol.Deny
	}
	var granted bool
	for _, part := range []map[string]any{reply.Permissions, reply.Answers} {
		for _, value := range part {
			granted = granted || value != nil
		}
	}
	// A decision is a word, or an object that has the word as its key.
	switch word := strings.TrimLeft(cmp.Or(string(reply.Decision), string(reply.Action)), `{"`); {
	case granted, strings.HasPrefix(word, "accept"), strings.Contains(word, `"action":"allow"`):
		return protocol.Allow
	case word == "", word == `decline"`, word == `cancel"`, strings.Contains(word, `"action":"deny"`):
		return protocol.Deny
	}
	return ""
}

func (c *channel) Answer(answer agent.Answer) {
	deskWasFirst := c.closePlanDialog(answer.Request)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch answered := c.cardByIDLocked(answer.Request); {
	case answered == nil:
	case answered.answeredBy == nobody && deskWasFirst:
		c.dismissPlanLocked(answered)
	case answered.answeredBy == nobody:
		answered.answeredBy, answer.Request = thePhone, answered.request
		c.takeLocked(c.adapter.Answer(answer))
	}
	c.reportObstacleLocked()
}

func (c *channel) cardByIDLocked(id string) *card {
	if c.following == nil {
		return nil
	}
	return sharing.Find(c.cards, func(shown *card) bool { return shown.id == id })
}
