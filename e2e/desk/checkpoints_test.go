package desk

import (
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// checkpoints returns the first word of each label.
func checkpoints(m *harness.Machine, id string) string {
	var words []string
	for _, c := range harness.Call(m, protocol.ListCheckpoints, protocol.SessionArgs{Session: id}).Checkpoints {
		word, _, _ := strings.Cut(c.Label, " ")
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// expectRewindToTheDesksTurn follows a first turn that has written the file ran, after a person wrote "by-hand".
func expectRewindToTheDesksTurn(m *harness.Machine, id, ran string) {
	m.T.Helper()
	harness.Contains(m.T, m.Run("diff", id, "--checkpoint", "1"), ran)
	m.Run("rewind", "--yes", id, "1")
	expect.NoFile(m.T, m.Repo, ran)
	expect.Equal(m.T, "the person's own work", m.ReadFile(m.Repo, "by-hand"), "mine")
	expect.Equal(m.T, "checkpoints missed", m.Status().Counters["checkpoints_missed"], 0)
}

// expectNoteOfTheRewind types two prompts, of which only the first is to take rcd's note to the model.
func expectNoteOfTheRewind(m *harness.Machine, id string, typePrompt func(string, ...harness.Step)) {
	m.T.Helper()
	turns := len(m.Transcript(id).Of(protocol.KindTurnEnd))
	for i, word := range []string{"told", "again"} {
		typePrompt(word, harness.Say("Noted."))
		expect.Without(m.T, m.AwaitTurns(id, turns+i+1).Text(protocol.KindUser), "Note from rcd")
		expect.Equal(m.T, "notes that the model has", strings.Count(asked(m, word+" script:"), "[Note from rcd."), 1)
	}
}

func TestSoakAPromptTypedDuringClaudesTurnGetsNoCheckpointOfHalfThatTurn(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newClaudeDesk(t)
	d.prompt("one", harness.Bash("echo begun"), harness.Hold("midway"), harness.Say("First."))
	d.Model.AwaitHold("midway")
	d.AwaitState(d.id, protocol.Working)
	d.prompt("two", harness.Say("Second."))
	d.w.Await("queued")
	d.Model.Release("midway")
	d.AwaitText(d.id, protocol.KindText, "Second.")
	expect.Equal(t, "checkpoints", checkpoints(d.Machine, d.id), "one")
}

func TestSoakATurnThatCannotWaitForItsCheckpointGetsNone(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newCodexDesk(t)
	d.launch("codex", "--yolo")
	d.awaitMode("full-access")
	turn := func(word string) {
		d.typePrompt(word, harness.Bash("touch "+word), harness.Say("Made "+word+"."))
	}

	harness.Check(t, syscall.Kill(d.PID(), syscall.SIGSTOP))
	turn("slow")
	d.w.Await("Working")
	d.w.Paste("typed meanwhile")
	d.w.Await("typed meanwhile")
	d.w.Press("C-u")
	d.w.Await("Made slow.")
	harness.Check(t, syscall.Kill(d.PID(), syscall.SIGCONT))
	d.awaitTurn()
	d.AwaitText(d.id, protocol.KindNotice, "has no checkpoint")
	d.AwaitCount("checkpoints_missed", 1)

	d.Kill()
	turn("away")
	d.w.Await("Made away.")
	d.Start()
	d.awaitTurn()
	d.AwaitCount("checkpoints_missed", 1)

	turn("timely")
	d.awaitTurn()
	expect.Equal(t, "checkpoints", checkpoints(d.Machine, d.id), "timely")
	d.Run("rewind", "--yes", d.id, "1")
	expect.Equal(t, "files", d.Git(d.Repo, "status", "--porcelain"), "?? away\n?? slow")
}
