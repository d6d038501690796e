package desk

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/e2e/harness/tmux"
	"rcd/e2e/harness/trial"
	"rcd/internal/protocol"
)

const claudeDialog = "Do you want to proceed?"

// A claudeDesk is real Claude Code in a terminal, as a session.
type claudeDesk struct {
	*harness.Machine
	w  *tmux.Window
	id string
	// address is the relay's, which a phone needs again after a restart.
	address string
}

func newClaudeDesk(t *testing.T) *claudeDesk {
	m := harness.NewWithClaude(t)
	m.OnboardClaude()
	d := &claudeDesk{Machine: m, address: network.Address()}
	m.Start("--listen", d.address)
	d.w = open(m, "claude", "--permission-mode", "default")
	d.w.Await("manual mode on")
	d.id = onlySession(m).ID
	return d
}

func (d *claudeDesk) prompt(word string, steps ...harness.Step) {
	d.enter(word + " " + harness.Script(steps...))
}

func (d *claudeDesk) enter(line string) {
	d.w.Paste(line)
	d.w.Await("❯\u00a0" + strings.Fields(line)[0]) // only the field has a space of that kind
	d.w.Press("Enter")
}

// awaitDialog returns a request once both sides show it.
func (d *claudeDesk) awaitDialog(words string) protocol.Approval {
	d.w.Await(words)
	return d.AwaitApproval(d.id)
}

func (d *claudeDesk) awaitObstacle(words string) {
	d.AwaitSession(d.id, "the obstacle "+words, func(s protocol.Session) bool {
		return strings.Contains(s.Desk.Obstacle, words)
	})
}

// verdicts describes each request of a transcript by its state and who gave that.
func verdicts(items harness.Transcript) string {
	var all []string
	for _, item := range items.Of(protocol.KindApproval) {
		by := "nobody"
		if actor := item.Approval.By; actor != nil && strings.HasSuffix(actor.Name, " terminal") {
			by = "desk"
		} else if actor != nil {
			by = "rcd"
		}
		all = append(all, string(item.Approval.State)+" by "+by)
	}
	return strings.Join(all, ", ")
}

func firstWords(items harness.Transcript) string {
	var all []string
	for _, item := range items.Of(protocol.KindUser) {
		all = append(all, strings.Fields(item.Text)[0])
	}
	return strings.Join(all, " ")
}

func TestClaudeIsSharedByTheDeskAndThePhone(t *testing.T) {
	d := newClaudeDesk(t)
	phone := browser.Pair(d.Machine)
	d.WriteFile(d.Repo+"/by-hand", "mine")
	d.prompt("one", harness.Say("Asked at the desk."), harness.Bash("touch by-phone"), harness.Say("First."))
	d.awaitDialog(claudeDialog)
	browser.Enter(phone, "one script:")
	phone.See("At the desk", "Asked at the desk.", "touch by-phone")
	phone.Check("desk-request")
	phone.Tap("Allow")
	d.w.Await("First.")
	d.AwaitTurns(d.id, 1)

	d.w.Type("half a line")
	phone.Type("Message", "two "+harness.Script(harness.Bash("touch by-desk"), harness.Say("Second.")))
	d.awaitObstacle("text that was not sent")
	phone.Tap("Send")
	phone.See("This waits, because the field on Claude Code's screen has text that was not sent.")
	phone.Check("desk-obstacle")
	d.w.Press("C-u")
	d.awaitDialog(claudeDialog)
	phone.See("Bash needs your approval")
	pressUntilGone(d.w, "Enter", claudeDialog)
	phone.See("Second.", "Allowed by claude terminal")
	phone.SeeNo("needs your approval")
	expect.Without(t, d.Model.Last().Messages, "half a line", "desk-hook", "SessionStart")

	d.prompt("three", harness.Bash(trial.Repeatable), harness.Say("Third."))
	request := d.awaitDialog(claudeDialog)
	allow := protocol.DecideArgs{Approval: request.ID, Verdict: protocol.Allow}
	d.w.Press("Enter")
	_, _ = harness.TryCall(d.Machine, protocol.Decide, allow) // it is refused if the desk's answer is known already
	d.AwaitTurns(d.id, 3)
	expect.Equal(t, "runs", d.Git(d.Repo, "config", "--get-all", "rcd.ran"), "again")

	d.prompt("four", harness.Hold("alone"), harness.Say("Said alone."),
		harness.Bash("touch later"), harness.Say("Fourth."))
	d.Model.AwaitHold("alone")
	d.w.Close()
	d.Kill()
	d.Model.Release("alone")
	d.Start("--listen", d.address)
	d.w = open(d.Machine, "attach", d.id)
	d.Run("deny", d.awaitDialog(claudeDialog).ID)
	d.w.Await("Said alone.", "Fourth.")
	items := d.AwaitTurns(d.id, 4)
	expect.Equal(t, "prompts", firstWords(items), "one two three four")
	expect.Equal(t, "answers", items.Text(protocol.KindText),
		"Asked at the desk.\nFirst.\nSecond.\nThird.\nSaid alone.\nFourth.")
	expect.Equal(t, "calls", len(items.Of(protocol.KindTool)), 4)
	harness.Contains(t, verdicts(items), "allowed by rcd, allowed by desk, allowed by ", ", denied by rcd")
	expect.Equal(t, "files", d.Git(d.Repo, "status", "--porcelain"), "?? by-desk\n?? by-hand\n?? by-phone")
	expect.Equal(t, "checkpoints", checkpoints(d.Machine, d.id), "one two three four")

	phone.Tap("Agent's screen")
	phone.See("manual mode on")
	phone.Tap("⇧Tab")
	d.w.Await("accept edits on")
	phone.Tap("Back")
	phone.See("Accept edits")
	d.Send(d.id, "five "+harness.Script(harness.Bash("true"), harness.Hold("never")))
	d.Model.AwaitHold("never")
	d.AwaitTranscript(d.id, "the call", func(items harness.Transcript) bool {
		return len(items.Of(protocol.KindTool)) == 5
	})
	d.Run("interrupt", d.id)
	done := protocol.TurnDone
	expect.Outcomes(t, d.AwaitTurns(d.id, 5), done, done, done, done, protocol.TurnInterrupted)
	expectRewindToTheDesksTurn(d.Machine, d.id, "by-phone")
	expectNoteOfTheRewind(d.Machine, d.id, d.prompt)
	d.enter("/exit")
	d.w.Await("[exit 0]")
	d.AwaitState(d.id, protocol.Stopped)
}
