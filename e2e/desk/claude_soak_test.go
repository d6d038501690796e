package desk

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func TestSoakClaudeAtTheDeskAsksQuestionsAndForEdits(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newClaudeDesk(t)
	ask := harness.Tool("AskUserQuestion", map[string]any{
		"questions": []any{harness.Question("Which fruit?", "Fruit", false, "apricot", "banana")},
	})
	d.prompt("one", ask, harness.Say("First."))
	harness.Call(d.Machine, protocol.Decide, protocol.DecideArgs{
		Approval: d.awaitDialog("Which fruit?").ID, Verdict: protocol.Reply, Answers: [][]string{{"banana"}},
	})
	d.AwaitTurns(d.id, 1)
	d.w.Await("→ banana")

	d.prompt("two", harness.Bash("touch refused"))
	d.awaitDialog(claudeDialog)
	pressUntilGone(d.w, "Escape", claudeDialog)
	d.AwaitTurns(d.id, 2)

	// The card closes while the command that the desk allowed still runs.
	d.prompt("three", harness.Bash("touch began; until [ -e go ]; do sleep .1; done"), harness.Say("Third."))
	d.awaitDialog(claudeDialog)
	pressUntilGone(d.w, "Enter", claudeDialog)
	d.AwaitState(d.id, protocol.Working)
	d.PutFiles(d.Repo, "go", "")
	d.AwaitTurns(d.id, 3)

	d.prompt("four", harness.Bash("touch interrupted"), harness.Say("Went on."))
	d.awaitDialog(claudeDialog)
	d.Run("interrupt", d.id)
	d.AwaitTurns(d.id, 4)

	d.Send(d.id, "five\nin\nseveral\nlines\n"+harness.Script(
		harness.Write(d.Repo+"/a", "a\n"), harness.Write(d.Repo+"/b", "b\n"), harness.Say("Fifth.")))
	harness.Call(d.Machine, protocol.Decide, protocol.DecideArgs{
		Approval: d.AwaitApproval(d.id).ID, Verdict: protocol.AllowWithEdits,
	})
	items := d.AwaitTurns(d.id, 5)
	d.w.Await("accept edits on")
	expect.Equal(t, "prompts", firstWords(items), "one two three four five")
	expect.Equal(t, "verdicts", verdicts(items),
		"allowed by rcd, denied by desk, allowed by desk, closed by nobody, allowed by rcd")
	done, cut := protocol.TurnDone, protocol.TurnInterrupted
	expect.Outcomes(t, items, done, cut, done, cut, done)
	expect.Equal(t, "files", strings.ReplaceAll(d.Git(d.Repo, "status", "--porcelain"), "?? ", ""), "a\nb\nbegan\ngo")
}

func TestSoakClaudeAtTheDeskTakesNoPromptInADialogOrAsACommand(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newClaudeDesk(t)
	d.enter("/usage")
	d.w.Await("Esc to close")
	d.awaitObstacle("dialog")
	d.Send(d.id, "!touch run "+harness.Script(harness.Say("Only words.")))
	expect.Equal(t, "queued", len(d.Session(d.id).Queue), 1)
	pressUntilGone(d.w, "Escape", "Esc to close")
	d.AwaitText(d.id, protocol.KindText, "Only words.")
	d.AwaitState(d.id, protocol.Idle)
	expect.NoFile(t, d.Repo, "run")

	delegate := harness.Script(harness.Bash("touch sub"), harness.Bash("touch sub-denied"),
		harness.Bash("touch sub-desk"), harness.Say("Sub done."))
	d.prompt("two", harness.Tool("Agent", map[string]any{"description": "a part", "prompt": delegate}),
		harness.Say("Sent."))
	request := d.awaitDialog(claudeDialog)
	harness.Contains(t, request.Delegate, "a part")
	d.Run("approve", request.ID)
	d.Run("deny", d.awaitDialog("touch sub-denied").ID)
	d.awaitDialog("touch sub-desk")
	pressUntilGone(d.w, "Enter", claudeDialog)
	items := d.AwaitTranscript(d.id, "the sub-agent's end", func(items harness.Transcript) bool {
		return items.Of(protocol.KindTool)[0].Tool.Status == protocol.ToolDone
	})
	expect.Equal(t, "verdicts", verdicts(items), "allowed by rcd, denied by rcd, allowed by desk")
	expect.Equal(t, "files", d.Git(d.Repo, "status", "--porcelain"), "?? sub\n?? sub-desk")
	d.AwaitText(d.id, protocol.KindText, "OK.")
	d.AwaitState(d.id, protocol.Idle)

	// Claude Code puts a prompt back in its field if nothing has come of it.
	d.Send(d.id, "mistaken "+harness.Script(harness.Hold("never")))
	d.Model.AwaitHold("never")
	d.AwaitText(d.id, protocol.KindUser, "mistaken")
	d.Run("interrupt", d.id)
	d.AwaitState(d.id, protocol.Idle)
	d.Send(d.id, "meant "+harness.Script(harness.Say("Corrected.")))
	d.AwaitText(d.id, protocol.KindText, "Corrected.")
	expect.Without(t, d.Model.Last().Messages, "mistaken")

	d.Send(d.id, "/context")
	d.AwaitText(d.id, protocol.KindNotice, "Context usage")
	d.Send(d.id, "/clear")
	d.AwaitText(d.id, protocol.KindNotice, "another conversation")
	d.Send(d.id, "afresh "+harness.Script(harness.Say("Fresh.")))
	d.AwaitText(d.id, protocol.KindText, "Fresh.")
	d.AwaitState(d.id, protocol.Idle)

	d.enter("/exit")
	d.AwaitState(d.id, protocol.Stopped)
	d.Send(d.id, "away "+harness.Script(harness.Say("Without the desk.")))
	d.AwaitText(d.id, protocol.KindText, "Without the desk.")
	harness.Contains(t, d.Model.Last().Messages, "Fresh.")
	expect.Without(t, d.Model.Last().Messages, "Only words.")
}

func TestSoakAConversationThatWasResumedOutsideRcdIsTakenBackFromThePhone(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newClaudeDesk(t)
	d.prompt("one", harness.Say("First."))
	d.AwaitTurns(d.id, 1)
	d.Run("stop", d.id)
	d.w.Await("The session was stopped", "[exit 255]")
	d.w = tmux.Open(d.Machine, 100, 30, "claude", "--continue")
	d.w.Await("First.", "mode on")
	d.prompt("two", harness.Say("Said outside."))
	d.w.Await("Said outside.")
	harness.Contains(t, d.Refused("send", d.id, "three"), "is open in claude (pid ")

	phone := browser.Pair(d.Machine)
	browser.Enter(phone, "one script:")
	phone.Type("Message", "three "+harness.Script(harness.Say("Third.")))
	phone.Tap("Send")
	phone.See("That conversation is open in")
	expect.Equal(t, "state", d.Session(d.id).State, protocol.Stopped)
	phone.Check("take-back")
	phone.Tap("Take over")
	phone.See("That is done")
	d.w.Await("[exit")
	phone.Tap("Edit")
	phone.Tap("Send")
	items := d.AwaitTurns(d.id, 2)
	expect.Equal(t, "answers", items.Text(protocol.KindText), "First.\nSaid outside.\nThird.")
}

func TestSoakClaudeResumesFromAnotherFolderWithAPromptOfItsOwn(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newClaudeDesk(t)
	expect.Without(t, d.w.Screen(), "for agents")
	d.Run("stop", d.id)
	const conversation = "5d5a1c3e-7c1b-4f0e-9a57-3b1f6f2f8a10"
	d.PutFiles(d.Repo, "sub/file", "")
	errand := d.Command("claude", "--session-id", conversation, "-p", "before "+harness.Script(harness.Say("Below.")))
	errand.Dir = d.Repo + "/sub"
	harness.Contains(t, d.Finish(errand).Stdout, "Below.")
	expect.Equal(t, "the newest session after an errand", newest(d.Machine).ID, d.id)

	first := d.id
	d.w = open(d.Machine, "claude", "--resume", conversation, "argument "+harness.Script(harness.Say("First.")))
	harness.Eventually(t, "a new session", func() bool {
		d.id = newest(d.Machine).ID
		return d.id != first
	})
	d.Send(d.id, "phone "+harness.Script(harness.Say("Second.")))
	items := d.AwaitText(d.id, protocol.KindText, "Second.")
	expect.Equal(t, "prompts", firstWords(items), "before argument phone")
	expect.Equal(t, "answers", items.Text(protocol.KindText), "Below.\nFirst.\nSecond.")
}
