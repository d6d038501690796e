package desk

import (
	"fmt"
	"os"
	"strings"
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
	d := newQwenDesk(t, "default")
	d.promptAndAnswerFromEachSide()
	expectRewindToTheDesksTurn(d.Machine, d.id, "ran")
	expectNoteOfTheRewind(d.Machine, d.id, d.typePrompt)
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
	harness.Contains(t, asked(d.Machine, "old script:"), "before script:")
	d.field = "" // its mark depends on the mode
	d.typeLine("/clear")
	d.awaitGone("At the desk.")
	d.sendPrompt("fresh", harness.Say("Cleared."))
	expect.Equal(t, "prompts", firstWords(d.awaitTurn()), "before old fresh")
	d.typeLine("/quit")
	d.resumeWithoutTheDesk("fresh", "old script:")
}

// qwenFile returns the file that the running program was given with a flag.
func (d *sharedDesk) qwenFile(flag string) string {
	for _, p := range d.Processes() {
		words, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID)) // it may have ended
		if _, rest, found := strings.Cut(string(words), flag+"="); found {
			path, _, _ := strings.Cut(rest, "\x00")
			return path
		}
	}
	d.T.Fatal("no process has " + flag)
	return ""
}

func TestSoakQwensCommandsCannotWriteItsInput(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newQwenDesk(t, "yolo")
	events, commands := d.qwenFile("--json-file"), d.qwenFile("--input-file")
	d.sendPrompt("tools", harness.Bash("echo x >>"+events), harness.Write(events, "x\n"),
		harness.Bash(d.WriteProgram("meddle", "#!/bin/sh\necho stranger >>"+commands)), harness.Say("Tried."))
	calls := d.awaitTurn().Of(protocol.KindTool)
	expect.Equal(t, "calls", len(calls), 3)
	for _, call := range calls {
		expect.Equal(t, call.Tool.Name, call.Tool.Status, protocol.ToolFailed)
	}
	expect.Without(t, d.ReadFile(commands), "stranger\n")

	harness.Check(t, os.Truncate(commands, 1<<20))
	d.AwaitState(d.id, protocol.Failed)
}

func TestSoakWhatIsTypedDuringQwensTurnIsInTheTranscript(t *testing.T) {
	harness.OnlyInSoak(t)
	d := newQwenDesk(t, "yolo")
	d.sendPrompt("first", harness.Say("Before"), harness.Hold("typing"), harness.Bash("true"), harness.Say("After."))
	d.AwaitText(d.id, protocol.KindText, "Before")
	d.field = "" // its mark depends on the mode
	d.typeLine("meanwhile, a remark")
	d.w.Await("queued")
	d.Model.Release("typing")
	d.awaitTurn()
	harness.Contains(t, asked(d.Machine, "first script:"), "meanwhile, a remark")
	d.AwaitText(d.id, protocol.KindUser, "meanwhile, a remark")
	d.sendPrompt("last", harness.Say("Done."))
	expect.Equal(t, "prompts in the end", firstWords(d.awaitTurn()), "first meanwhile, last")
}
