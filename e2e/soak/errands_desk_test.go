package soak

import (
	"fmt"
	"slices"
	"strings"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

// deskErrand prompts real Claude Code, which is in a terminal throughout, and looks at its screen.
// Between rounds another program comes to the desk and leaves it.
func deskErrand(m *harness.Machine) errand {
	window := tmux.Open(m, 100, 30, "rcd", "claude", "--permission-mode", "default")
	window.Await("manual mode on")
	id := sessionsWhere(m, func(s protocol.Session) bool { return s.Desk != nil })[0].ID
	pid := m.Session(id).PID
	m.WriteProgram("gemini", "#!/bin/sh\nseq 5000; echo 'Your word?'; read word; echo \"heard $word\"")
	log, ran := m.Dir+"/at-the-desk", ""
	return func(round int) func() {
		label := fmt.Sprintf("desk(%d)", round)
		insist(m, protocol.Send, protocol.SendArgs{Session: id, Text: label + " " + harness.Script(
			harness.Bash(fmt.Sprintf("echo %d >>%s", round, log)), harness.Say("Over: "+label))})
		allowNext(m, id)
		typeInto(m, protocol.AttachDesk, id, "", func() (line, answer string) { return "", label })
		return func() {
			items := m.AwaitTurns(id, round+1)
			window.Await("Over: " + label)
			ran += fmt.Sprintln(round)
			expect.Equal(m.T, "the commands that ran at the desk", m.ReadFile(log), ran)
			expect.Outcomes(m.T, items, slices.Repeat([]protocol.Outcome{protocol.TurnDone}, round+1)...)
			for _, kind := range []protocol.ItemKind{protocol.KindUser, protocol.KindText} {
				expect.Equal(m.T, string(kind)+" items of "+label, strings.Count(items.Text(kind), label), 1)
			}
			expect.Equal(m.T, "the agent at the desk", m.Session(id).PID, pid)
			visitDesk(m)
		}
	}
}

func visitDesk(m *harness.Machine) {
	window := tmux.Open(m, 100, 30, "rcd", "gemini", "--new-worktree")
	defer window.Close()
	window.Await("Your word?")
	id := sessionsWhere(m, func(s protocol.Session) bool { return s.Agent == "gemini" })[0].ID
	window.Enter("goodbye")
	window.Await("heard goodbye", "[exit 0]")
	m.AwaitState(id, protocol.Stopped)
	m.Run("rm", id)
}
