package desk

import (
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

var qwenProgram = terminalProgram{agent: harness.Qwen, field: "─> ", dialog: "Yes, allow once", run: harness.Bash}

func newQwenDesk(t *testing.T, mode string) *sharedDesk {
	d := newSharedDesk(t, qwenProgram)
	d.Start()
	d.launch("qwen", "--approval-mode", mode)
	d.awaitMode(mode)
	return d
}

func TestQwenIsSharedByTheDeskAndThePhone(t *testing.T) {
	newQwenDesk(t, "default").promptAndAnswerFromEachSide()
}

func TestSoakQwensSilentEndsAreSeen(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newQwenDesk(t, "default")
	d.typePrompt("desk", harness.Write(d.Repo+"/denied", "no\n"))
	harness.Contains(t, d.awaitRequest(d.dialog).Detail.Body.Text, "+no")
	d.w.Press("Escape")
	expect.Equal(t, "verdicts", verdicts(d.awaitTurn()), "denied by desk")
	d.answerFromBothSides("both")
	d.interruptFromThePhone("first")
	d.interruptFromThePhone("second") // Qwen Code has put the first back in its field
	expect.NoFile(t, d.Repo, "denied")

	d.w.Press("C-u", "!")
	d.w.Await("shell mode")
	d.Send(d.id, "touch shell # "+harness.Script(harness.Say("Only words.")))
	d.AwaitSession(d.id, "a prompt that waits", func(s protocol.Session) bool {
		return len(s.Queue) == 1 && s.Desk.Obstacle != ""
	})
	d.w.Press("Escape")
	d.awaitTurn()
	expect.NoFile(t, d.Repo, "shell")
	d.w.Press("BTab")
	d.awaitMode("auto-edit")
}

func TestSoakQwenGoesToTheDeskAndBack(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newSharedDesk(t, qwenProgram)
	d.Start()
	d.handOff()
	d.sendPrompt("old", harness.Say("At the desk."))
	d.awaitTurn()
	harness.Contains(t, d.asked("old script:"), "before script:")
	d.field = "" // its mark depends on the mode
	d.typeLine("/clear")
	d.awaitGone("At the desk.")
	d.sendPrompt("fresh", harness.Say("Cleared."))
	expect.Equal(t, "prompts", firstWords(d.awaitTurn()), "before old fresh")
	d.typeLine("/quit")
	d.resumeWithoutTheDesk("fresh", "old script:")
}

func TestSoakQwensToolsAreKeptFromItsCommandFile(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newQwenDesk(t, "yolo")
	paths, _ := filepath.Glob(filepath.Join(d.HolderFolder(d.id), "desk/*.commands"))
	expect.Equal(t, "files", len(paths), 1)
	d.sendPrompt("tools", harness.Bash("echo x >>"+paths[0]), harness.Write(paths[0], "x\n"), harness.Say("Tried."))
	calls := d.awaitTurn().Of(protocol.KindTool)
	expect.Equal(t, "calls", len(calls), 2)
	for _, call := range calls {
		expect.Equal(t, call.Tool.Name, call.Tool.Status, protocol.ToolFailed)
	}
	expect.Without(t, d.ReadFile(paths[0]), "x\n")

	d.WriteFile(paths[0], "\n")
	d.AwaitState(d.id, protocol.Failed)
}
