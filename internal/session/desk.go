package session

import (
	"cmp"
	"fmt"
	"slices"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// startingObstacle holds prompts back until the side channel has spoken.
const startingObstacle = "the agent is starting, or asks something on its screen first"

// A DeskRun is what a Run adds while its agent is its own terminal program, which a person at the desk steers too.
type DeskRun struct {
	protocol.Desk
	// Offered is the prompt that the agent has been offered, and has neither taken nor returned.
	Offered *protocol.Prompt `json:"offered,omitempty"`
	// Told is how many of the record's Notes went with that prompt.
	Told int `json:"told,omitempty"`
	// Ended holds the last requests that have closed, since the desk may turn out to have answered one otherwise.
	Ended []endedRequest `json:"ended,omitempty"`
	// Held is the prompt from the desk that waits for its checkpoint. Missed is why the last one got none.
	Held   *agent.Held `json:"held,omitempty"`
	Missed string      `json:"missed,omitempty"`
	// Code is the program's exit code, once it has one.
	Code *int `json:"code,omitempty"`
}

// A deskChange is the part of a change that follows the agent's own terminal program.
type deskChange struct{ *Change }

func (c *Change) desk() deskChange { return deskChange{c} }

// AtDesk returns the desk's part of the run, or nil if the agent is not its own terminal program.
func (r *Record) AtDesk() *DeskRun {
	if r.Run == nil {
		return nil
	}
	return r.Run.Desk
}

// takesPrompt is true of a nil DeskRun too.
func (d *DeskRun) takesPrompt() bool {
	return d == nil || d.Obstacle == "" && d.Offered == nil && d.Held == nil
}

// deskCapabilities lists what clients may offer while the session is at the desk.
func (r *Record) deskCapabilities() []protocol.Capability {
	if sharer, ok := r.Driver().(agent.Sharer); ok && !r.Run.Desk.ScreenOnly {
		return sharer.DeskCapabilities()
	}
	return nil
}

// beginDeskRun makes the run that has just begun one at the desk. The person there chooses the mode.
func (c deskChange) beginDeskRun() {
	_, shared := c.Driver().(agent.Sharer)
	c.Run.Desk = &DeskRun{Desk: protocol.Desk{Obstacle: startingObstacle}}
	c.adapter = hosted.Adapter{Own: c.own}
	c.Permission, c.Limit = agent.Mode{}, nil
	if !shared {
		c.unshare()
	}
}

func (c deskChange) unshare() {
	c.Run.Desk.ScreenOnly, c.Run.Desk.Obstacle = true, "rcd can only show this agent's screen"
	if _, canRead := c.Driver().(agent.Historian); canRead && c.Conversation != "" {
		c.Unseen = cmp.Or(c.Unseen, new(c.Now))
	}
}

// checkPromptable fails while prompts can only be typed on the agent's screen.
func (r *Record) checkPromptable() error {
	if desk := r.AtDesk(); desk != nil && desk.ScreenOnly {
		const format = "%s runs at the desk, where it takes prompts only on its own screen"
		return protocol.Errorf(protocol.CodeConflict, format, r.Agent).
			Fix("type it there, after: rcd attach %s", r.Slug).Offer(protocol.StepOpenSession)
	}
	return nil
}

var slashCommand = pattern.Lazy(`^/[a-z][\w:-]*(\s|$)`)

// CheckCommand refuses a slash command that an agent at the desk would take for words to its model.
func (r *Record) CheckCommand(prompt string) error {
	if _, takes := r.Driver().(agent.CommandTaker); takes || r.AtDesk() == nil || !slashCommand().MatchString(prompt) {
		return nil
	}
	return protocol.Errorf(protocol.CodeConflict, "at the desk, %s takes its commands only on its own screen", r.Agent).
		Fix("type it on the agent's screen; to send it as words, put something before the slash")
}

// offerPrompt is BeginTurn at the desk, where a person may get in first. So the prompt enters the transcript only once
// the agent has it.
func (c deskChange) offerPrompt(files []File) {
	i := c.NextPrompt()
	prompt := c.Queue[i]
	c.Queue = slices.Delete(c.Queue, i, i+1)
	text, told := c.introduce(prompt, c.whole(prompt.Body))
	c.Run.Desk.Offered, c.Run.Desk.Told = &prompt, told
	c.step(c.prompt(text, files), "")
}

func (c deskChange) takeOffered() {
	desk := c.Run.Desk
	if desk.Offered == nil {
		return
	}
	c.Queue = slices.Insert(c.Queue, 0, *desk.Offered)
	prompt := c.dequeue(0)
	c.work().endText()
	c.showPrompt(prompt)
	c.Notes = c.Notes[min(desk.Told, len(c.Notes)):]
	desk.Offered, desk.Told = nil, 0
	c.noteDeskPrompt("")
}

func (c deskChange) returnOffered() {
	if desk := c.Run.Desk; desk.Offered != nil {
		c.Queue = slices.Insert(c.Queue, 0, *desk.Offered)
		desk.Offered, desk.Told = nil, 0
	}
}

// noteDeskPrompt follows a prompt from either side. typed is its text if it came from the desk.
func (c deskChange) noteDeskPrompt(typed string) {
	if c.LastTurn != nil {
		c.LastTurn.Retry = false
	}
	if title := TitleFrom(typed); c.Untitled && title != "" && !IsCommand(typed) {
		c.Title, c.Untitled = title, false
	}
}

// applyAtDesk takes the events that only a host reports.
func (c deskChange) applyAtDesk(event agent.Event) {
	desk := c.Run.Desk
	switch e := event.(type) {
	case agent.Obstacle:
		desk.Obstacle = plain.Short(e.Why, MaxSummary)
	case agent.PromptTaken:
		c.takeOffered()
	case agent.PromptReturned:
		c.returnOffered()
	case agent.Prompted:
		c.noteDeskPrompt(c.Mask(e.Text))
	case agent.Settled:
		c.settleAtDesk(e)
	case agent.Conversing:
		c.takeConversation(e.ID)
	case agent.Presence:
		c.takePresence(e)
	case agent.Held:
		c.takeHold(e)
	case agent.NotesTold:
		c.forgetTold(e)
	case agent.Unshared:
		c.Count(countDesksUnshared)
		c.Notice(protocol.LevelWarning, "rcd cannot follow the agent, and shows only its screen: "+c.Quote(e.Why))
		c.unshare()
	case agent.Rested:
		c.Edits++ // files may have changed, with no turn to show it
	case agent.Exited:
		desk.Code = &e.Code
	}
}

// takeConversation follows the desk to a conversation. If another session's agent has that open, the newcomer gives
// way, since only the other can have work in progress.
func (c deskChange) takeConversation(id string) {
	if !c.Run.InTurn {
		c.work().endPast()
	}
	if other := c.OtherWriter(c.Record, id); other != nil {
		const format = "That conversation is open in the session %s. " +
			"To go on with it on the machine, run: rcd handoff %[1]s"
		why := fmt.Sprintf(format, other.Slug)
		c.step(hosted.Farewell(why), "")
		c.abandon(why)
	} else if continuer, ok := c.own.(agent.Continuer); ok && len(id) <= MaxSummary {
		continuer.Continue(id)
	}
}

// takePresence gives each request its whole time again once the typing has stopped.
func (c deskChange) takePresence(e agent.Presence) {
	desk := c.Run.Desk
	stopped := desk.Typing && !e.Typing
	desk.Attached, desk.Typing = e.Attached, e.Typing
	for i := range c.Run.Approvals {
		if open := &c.Run.Approvals[i]; open.Approval.Kind == protocol.AskTool && (desk.Typing || stopped) {
			open.Deadline, open.Approval.Expires = c.expiry()
			c.item(open.Approval.ID).Approval.Expires = open.Approval.Expires
		}
	}
}

// endDeskRun comes first in the end of a run at the desk.
func (c deskChange) endDeskRun() {
	if c.Run.Desk.Offered != nil {
		c.Count(countDeliveryUnknown)
		c.Notice(protocol.LevelWarning, "The agent ended while it was being given a prompt, which is paused.")
		c.Run.Desk.Offered.Paused = true
		c.returnOffered()
	}
	if !c.Allowed.allows(c.Driver(), c.Permission) { // no later run will be in it
		c.Permission = agent.Mode{}
	}
	c.Edits++
}

// explainDeskExit words the end of a terminal program that a person has left. Whatever its code, they have seen why.
func (c deskChange) explainDeskExit(code int) string {
	message := "The agent exited at the desk."
	if code != 0 {
		message = fmt.Sprintf("The agent exited at the desk, with code %d.", code)
	}
	if c.adapter.Conversation() == "" {
		return message + " A prompt begins a new conversation in the same folder."
	}
	return message + " A prompt resumes the session."
}
