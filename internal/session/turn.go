package session

import (
	"cmp"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// maxNotes bounds what waits to be told to the agent. The newest are kept.
const maxNotes = 10

// A Preface adds to a prompt on its way to the agent, as part of the change that sends it.
type Preface func(c *Change, prompt string) string

// IsCommand reports whether a prompt is a slash command. One must come first and alone, so whatever would go in
// front of it waits for the next prompt.
func IsCommand(prompt string) bool { return strings.HasPrefix(prompt, "/") }

// modelCommand returns the NAME of a prompt that is just "/model NAME". rcd makes that switch itself: an agent's own
// command reports no change, so the session would show the old model, and go back to it at its next run.
func modelCommand(prompt string) string {
	words := strings.Fields(prompt)
	if len(words) != 2 || words[0] != "/model" || strings.HasPrefix(words[1], "-") || CheckModel(words[1]) != nil {
		return ""
	}
	return words[1]
}

// BeginTurn gives the agent the next prompt, which moves from the queue to the transcript and keeps its id.
// files are that prompt's attachments.
func (c *Change) BeginTurn(files []File, prefaces ...Preface) {
	if c.Run.Desk != nil {
		c.desk().offerPrompt(files)
		return
	}
	prompt := c.dequeue(c.NextPrompt())
	typed := c.showPrompt(prompt)
	if model := modelCommand(typed); model != "" && c.Can(protocol.CanSetModel) {
		c.beginSwitch(Switch{Model: model, By: &prompt.By, Queued: true})
		return
	}
	c.Run.InTurn, c.Run.Unworked = true, prompt.ID
	if c.LastTurn != nil {
		c.LastTurn.Retry = false
	}

	text, told := c.introduce(prompt, typed)
	if told > 0 {
		c.Notes = nil
	}
	for _, preface := range prefaces {
		text = preface(c, text)
	}
	c.step(c.prompt(text, files), prompt.ID)
	c.askTitle(typed)
}

// showPrompt puts a prompt that has left the queue in the transcript, and returns its text.
func (c *Change) showPrompt(prompt protocol.Prompt) string {
	typed := c.whole(prompt.Body)
	item := c.addAs(prompt.ID, protocol.KindUser, typed)
	item.By, item.Attachments, item.Editor = &prompt.By, prompt.Attachments, prompt.Editor
	return typed
}

// introduce puts a fork's recap, rcd's notes and the editor's context in front of a prompt. told counts the notes.
func (c *Change) introduce(prompt protocol.Prompt, typed string) (text string, told int) {
	if IsCommand(typed) {
		return typed, 0
	}
	text = typed
	if prompt.Editor != nil {
		text = c.whole(protocol.Body{Ref: &prompt.Editor.Ref}) + text
	}
	if len(c.Notes) > 0 {
		text = wordNotes(c.Notes) + "\n\n" + text
	}
	return heir{c}.recap() + text, len(c.Notes)
}

func wordNotes(notes []string) string {
	return "[Note from rcd. " + strings.Join(notes, "\n") +
		"\nRead files again before relying on what you saw or wrote earlier.]"
}

// TellAgent keeps a note for the next prompt, since a turn of its own would set the agent to work unasked.
func (c *Change) TellAgent(note string) {
	c.Notes = append(c.Notes, note)
	if len(c.Notes) > maxNotes {
		c.Notes = c.Notes[1:]
		c.Count(countNotesDropped)
	}
}

// Interrupt asks the agent to end its turn, denies what it waits for, and pauses the queue.
// It also stops a check, and the opening of a pull request.
func (c *Change) Interrupt() {
	c.callOffPublish()
	c.interruptTurn()
}

// interruptTurn is Interrupt for work that is to go on.
func (c *Change) interruptTurn() {
	c.Checks().callOff()
	c.PauseQueue()
	if !c.Live() {
		return
	}
	// The interrupt goes first, or the agent could carry on after a denial.
	if c.Run.InTurn {
		c.interruptAgent()
	}
	c.refuseAll("The turn was interrupted.")
}

func (c *Change) interruptAgent() {
	c.Run.Interrupted = true
	c.step(c.adapter.Interrupt(), "")
}

var outcomeWords = map[protocol.Outcome]string{
	protocol.TurnDone: "Done", protocol.TurnInterrupted: "Interrupted", protocol.TurnFailed: "Failed",
}

func (c *Change) endTurn(e agent.TurnEnd) {
	if c.Run.Parking != "" && (e.Outcome == protocol.TurnDone || e.Outcome == protocol.TurnInterrupted) {
		e.Outcome, e.Message = protocol.TurnParked, c.Run.Parking
	}
	if e.Outcome == protocol.TurnInterrupted && !c.Run.Interrupted && c.Run.Stopping.isRcds() {
		c.Count(countTurnsCut)
		e.Outcome, e.Message = protocol.TurnCut, protocol.StoppedTurn
	}
	wentWell := e.Outcome == protocol.TurnDone
	c.effects.TurnWentWell = wentWell
	if wentWell && !c.AwaitsReset() {
		c.Limit = nil
	}
	if !wentWell {
		e.Message = c.Quote(e.Message)
		c.refuseAll("The turn ended first.")
	}
	if !wentWell && c.Live() { // a stop has paused what came before it, and what came after is meant to run
		c.pauseQueueExcept(c.Run.Rushed)
	}
	c.work().end(!wentWell)
	heir{c}.endTurn(wentWell)

	var login *protocol.Error
	if e.Outcome == protocol.TurnFailed {
		login = c.loginAdvised(e.Message)
	}
	c.noteLastTurn(e.Outcome, cmp.Or(plain.Short(e.Message, MaxSummary), c.Run.Answer), login)
	item := c.add(protocol.KindTurnEnd, cmp.Or(e.Message, outcomeWords[e.Outcome]))
	item.Error = login
	item.Turn = &protocol.Turn{Outcome: e.Outcome, Usage: believable(e.Usage), Context: c.Run.Context}
	c.Spent.add(item.Turn.Usage)
	c.Run.InTurn, c.Run.Answer, c.Run.Tasks, c.Run.Rushed, c.Run.Context = false, "", "", "", nil
	c.Run.Unworked, c.Run.Parking, c.Run.Interrupted = "", "", false
	c.Edits++
}
