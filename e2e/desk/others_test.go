package desk

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

// A terminalProgram is what the tests know of an agent other than Claude Code.
type terminalProgram struct {
	agent string
	// field comes before what is typed for a prompt, and dialog is in the one that asks about a command.
	field, dialog string
	// run is the step that asks to run a command.
	run func(command string) harness.Step
}

// A sharedDesk is such an agent in a terminal, as a session.
type sharedDesk struct {
	*harness.Machine
	terminalProgram
	w  *tmux.Window
	id string
	// turns counts those that have been awaited.
	turns int
}

func newSharedDesk(t *testing.T, program terminalProgram) *sharedDesk {
	t.Parallel()
	m := harness.New(t)
	m.Use(program.agent)
	return &sharedDesk{Machine: m, terminalProgram: program}
}

// launch runs rcd, and takes the session that then has a terminal.
func (d *sharedDesk) launch(args ...string) {
	d.T.Helper()
	d.w = open(d.Machine, args...)
	harness.Eventually(d.T, "a session at the desk", func() bool {
		for _, s := range harness.Call(d.Machine, protocol.ListSessions, protocol.ListArgs{}).Sessions {
			if s.Desk != nil && s.Desk.Attached {
				d.id = s.ID
				return true
			}
		}
		return false
	})
	d.turns = len(d.Transcript(d.id).Of(protocol.KindTurnEnd))
}

// awaitMode waits until the agent is in a mode, and would take a prompt.
func (d *sharedDesk) awaitMode(mode string) protocol.Session {
	d.T.Helper()
	return d.AwaitSession(d.id, "the mode "+mode, func(s protocol.Session) bool {
		return s.PermissionMode == mode && s.Desk != nil && s.Desk.Obstacle == ""
	})
}

func (d *sharedDesk) typeLine(line string) {
	d.T.Helper()
	if d.agent == harness.Opencode { // it hides a long paste
		d.w.Type(line)
	} else {
		d.w.Paste(line)
	}
	d.w.Await(d.field + strings.Fields(line)[0])
	d.w.Press("Enter")
}

func (d *sharedDesk) typePrompt(word string, steps ...harness.Step) {
	d.T.Helper()
	d.typeLine(word + " " + harness.Script(steps...))
}

func (d *sharedDesk) sendPrompt(word string, steps ...harness.Step) {
	d.T.Helper()
	d.Send(d.id, word+" "+harness.Script(steps...))
}

// awaitRequest returns a request once both sides show it.
func (d *sharedDesk) awaitRequest(dialog string) protocol.Approval {
	d.T.Helper()
	d.w.Await(dialog)
	return d.AwaitApproval(d.id)
}

func (d *sharedDesk) awaitGone(words string) {
	d.T.Helper()
	d.w.Until(words+" to go", func(screen string) bool { return !strings.Contains(screen, words) })
}

// awaitTaken waits for an agent that is starting to take a prompt, so that its start and its turn share no deadline.
func (d *sharedDesk) awaitTaken(word string) {
	d.T.Helper()
	d.AwaitText(d.id, protocol.KindUser, word+" script:")
}

func (d *sharedDesk) awaitTurn() harness.Transcript {
	d.T.Helper()
	d.turns++
	return d.AwaitTurns(d.id, d.turns)
}

// promptAndAnswerFromEachSide plays the turns "one" and "two". The second is sent while a line is half typed.
func (d *sharedDesk) promptAndAnswerFromEachSide() {
	d.T.Helper()
	d.WriteFile(d.Repo+"/by-hand", "mine")
	d.typePrompt("one", harness.Say("Asked."), d.run("echo phone >>ran"), harness.Say("First."))
	request := d.awaitRequest(d.dialog)
	expect.Equal(d.T, "the card", request.Detail.Body.Text, "echo phone >>ran")
	d.Run("approve", request.ID)
	d.awaitTurn()
	d.w.Await("First.")
	d.awaitGone(d.dialog)

	d.w.Paste("half a line")
	d.w.Await("half a line")
	d.sendPrompt("two", d.run("echo desk >>ran"), harness.Say("Second."))
	d.awaitRequest(d.dialog)
	d.w.Press("Enter")
	items := d.awaitTurn()
	d.w.Await("Second.", d.field+"half a line")
	d.w.Press("C-u")
	d.awaitGone("half a line")
	expect.Without(d.T, d.Model.Last().Messages, "half a line")
	expect.Equal(d.T, "what ran", d.ReadFile(d.Repo, "ran"), "phone\ndesk\n")
	expect.Equal(d.T, "verdicts", verdicts(items), "allowed by rcd, allowed by desk")
	expect.Equal(d.T, "prompts", firstWords(items), "one two")
	expect.Equal(d.T, "answers", items.Text(protocol.KindText), "Asked.\nFirst.\nSecond.")
	expect.Outcomes(d.T, items, protocol.TurnDone, protocol.TurnDone)
	expect.Equal(d.T, "checkpoints", checkpoints(d.Machine, d.id), "one two")
}

// answerFromBothSides allows at the desk while the phone denies. Either may win, and the record must say which did.
func (d *sharedDesk) answerFromBothSides(word string) {
	d.T.Helper()
	d.sendPrompt(word, d.run("echo once >>"+word))
	request := d.awaitRequest(d.dialog)
	denied := make(chan struct{})
	go func() {
		defer close(denied)
		denial := protocol.DecideArgs{Approval: request.ID, Verdict: protocol.Deny}
		_, _ = harness.TryCall(d.Machine, protocol.Decide, denial) // it is refused if the desk was first
	}()
	d.w.Press("Enter")
	harness.Receive(d.T, "the denial", denied)
	requests := d.awaitTurn().Of(protocol.KindApproval)
	d.awaitGone(d.dialog)
	want := "denied by rcd"
	if harness.Exists(d.Repo, word) {
		want = "allowed by desk"
		expect.Equal(d.T, "what ran", d.ReadFile(d.Repo, word), "once\n")
	}
	d.T.Log("both at once:", want)
	expect.Equal(d.T, "the verdict", verdicts(requests[len(requests)-1:]), want)
}

func (d *sharedDesk) interruptFromThePhone(word string) {
	d.T.Helper()
	d.sendPrompt(word, harness.Hold(word), harness.Say("Never."))
	d.Model.AwaitHold(word)
	d.AwaitState(d.id, protocol.Working)
	d.Run("interrupt", d.id)
	ends := d.awaitTurn().Of(protocol.KindTurnEnd)
	expect.Outcomes(d.T, ends[len(ends)-1:], protocol.TurnInterrupted)
}

// resumeWithoutTheDesk follows the program's exit. The model must still know one prompt, and not another.
func (d *sharedDesk) resumeWithoutTheDesk(known string, unknown ...string) {
	d.T.Helper()
	d.w.Await("[exit 0]")
	d.AwaitState(d.id, protocol.Stopped)
	d.sendPrompt("afterwards", harness.Say("Resumed."))
	d.awaitTaken("afterwards")
	d.awaitTurn()
	harness.Contains(d.T, asked(d.Machine, "afterwards script:"), known+" script:")
	expect.Without(d.T, asked(d.Machine, "afterwards script:"), unknown...)
}

// asked returns the longest request to the model that has some words, since an agent also asks for titles.
func asked(m *harness.Machine, words string) (text string) {
	for _, request := range m.Model.Requests() {
		if strings.Contains(request.Messages, words) && len(request.Messages) > len(text) {
			text = request.Messages
		}
	}
	return text
}

// handOff begins a session on the phone, with the turn "before", and brings it to the desk.
func (d *sharedDesk) handOff() {
	d.T.Helper()
	id := d.NewSession(d.agent, "before "+harness.Script(harness.Say("On the phone.")))
	d.id = id
	d.awaitTaken("before")
	d.AwaitTurns(id, 1)
	d.launch("handoff", id)
	expect.Equal(d.T, "the session", d.id, id)
}
