package desk

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

var opencodeProgram = terminalProgram{agent: harness.Opencode, field: "┃ ", dialog: "Allow once", run: harness.Bash}

func newOpencodeDesk(t *testing.T) *sharedDesk {
	d := newSharedDesk(t, opencodeProgram)
	d.Start()
	d.Env["OPENCODE_PERMISSION"] = `{"bash":"ask"}`
	return d
}

func TestSoakOpencodeIsSharedByTheDeskAndThePhone(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newOpencodeDesk(t)
	d.launch("opencode")
	expect.Equal(t, "unguarded", d.awaitMode("build").Unguarded, false)
	d.promptAndAnswerFromEachSide()
	d.expectNoStrangerAtTheSocket()
	expectRewindToTheDesksTurn(d.Machine, d.id, "ran")
	expectNoteOfTheRewind(d.Machine, d.id, d.typePrompt)
}

func TestSoakOpencodeTakesAFirstPromptFromThePhone(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newOpencodeDesk(t)
	d.launch("opencode", "-m", "scripted/m2")
	d.awaitMode("build")
	d.w.Paste("half a line")
	d.w.Await("half a line")
	d.answerFromBothSides("both")
	d.w.Await("half a line")
	expect.Equal(t, "model", d.Model.Last().Model, "m2")
	d.interruptFromThePhone("held")
	d.w.Press("Tab")
	d.awaitMode("plan")
	d.sendPrompt("question", harness.Tool("question", map[string]any{
		"questions": []any{harness.Question("Which one?", "H", false, "left", "right")},
	}))
	d.Run("answer", d.awaitRequest("Go with left.").ID, "right")
	d.awaitTurn()
	d.awaitGone("Go with left.")
	harness.Contains(t, asked(d.Machine, "question script:"), "Plan Mode")
}

func TestSoakOpencodeGoesToTheDeskAndBack(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newOpencodeDesk(t)
	d.handOff()
	d.sendPrompt("old", harness.Say("At the desk."))
	d.awaitTaken("old")
	d.awaitTurn()
	d.w.Await("On the phone.", "At the desk.")
	d.typeLine("/new")
	d.AwaitText(d.id, protocol.KindNotice, "a new conversation")
	d.typePrompt("fresh", harness.Say("In the new one."))
	expect.Equal(t, "prompts", firstWords(d.awaitTurn()), "before old fresh")
	d.typeLine("/exit")
	d.resumeWithoutTheDesk("fresh", "old script:")
	d.Run("stop", d.id)
	d.AwaitState(d.id, protocol.Stopped)

	d.launch("opencode", "--continue", "--auto")
	expect.Equal(t, "unguarded", d.awaitMode("build").Unguarded, true)
	expect.Equal(t, "a new session's prompts", firstWords(d.Transcript(d.id)), "fresh afterwards")
}
