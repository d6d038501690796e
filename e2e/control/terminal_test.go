package control

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

func TestControlClaudeImportAndHandoff(t *testing.T) {
	m := harness.NewWithClaude(t)
	m.OnboardClaude()
	m.Start()
	say := func(w *tmux.Window, prompt, answer string) {
		w.Paste(prompt + " " + harness.Script(harness.Say(answer)))
		w.Await(prompt)
		w.Press("Enter")
		w.Await(answer)
	}
	desk := tmux.Open(m, 200, 40, "claude")
	desk.Await("shift+tab")
	say(desk, "the word is apricot", "Noted at the desk.")
	var listed []protocol.Conversation
	harness.Eventually(t, "Claude Code to save its answer", func() bool {
		listed = controlJSON[[]protocol.Conversation](m, "import")
		return len(listed) == 1 &&
			m.Finish(m.Program("grep", "-rq", "Noted at the desk", m.Home+"/.claude/projects")).Code == 0
	})
	harness.Contains(t, m.Run("import"), listed[0].ID, "claude", "still open", "the word is apricot")
	harness.Contains(t, m.Refused("import", "absent"), "no conversation")

	m.PutFiles(m.Repo, "made", "at the desk\n", "README.md", "edited at the desk\n")
	harness.Contains(t, m.Refused("import", listed[0].ID[:8]), "is open in claude (pid ", "--take-over")
	expect.Without(t, desk.Screen(), "[exit")
	id := strings.TrimSpace(m.Try("import", "--take-over", listed[0].ID[:8]).Stdout)
	desk.Await("[exit")
	harness.Contains(t, m.Run("audit"), "take_over")
	m.Send(id, "which word? "+harness.Script(harness.Say("Said on the phone.")))
	items := m.AwaitTurns(id, 1)
	harness.Contains(t, m.Model.Last().Messages, "the word is apricot", "Noted at the desk.")
	harness.Contains(t, items.Of(protocol.KindUser)[0].Text, "the word is apricot")
	expect.Equal(t, "answers", items.Text(protocol.KindText), "Noted at the desk.\nSaid on the phone.")
	s := m.Session(id)
	expect.Equal(t, "directory", s.Dir, m.Repo)
	workbench.Bench{Machine: m, ID: id, WorkDir: s.Dir}.WantChanged("added made", "modified README.md")
	m.Run("commit", "--yes", id)
	expect.Equal(t, "left uncommitted", m.Git(m.Repo, "status", "--porcelain"), "")
	expect.Equal(t, "left to import", m.Run("import", "--json"), "[]")
	harness.Contains(t, m.Refused("import", listed[0].ID), "has that conversation already", s.Slug)

	harness.Contains(t, m.Refused("handoff", id), "needs a terminal")
	expect.Equal(t, "agent after a refused handoff", m.Session(id).PID, s.PID)
	back := tmux.Open(m, 200, 40, "sh", "-c", "cd / && exec rcd handoff "+id)
	back.Await("Said on the phone.", "for shortcuts")
	expect.Ended(t, s.PID)
	say(back, "back at the desk", "Welcome back.")
	m.AwaitTurns(id, 2)
	expect.Equal(t, "the mode at the desk", m.Session(id).PermissionMode, "default")
	second := tmux.Open(m, 200, 40, "rcd", "claude", "--continue")
	second.Await("is open in the session "+s.Slug, "[exit 255]")
	back.Close()
	m.Run("stop", id)
	m.Send(id, "away again "+harness.Script(harness.Say("Last.")))
	items = m.AwaitText(id, protocol.KindText, "Last.")
	harness.Contains(t, m.Model.Last().Messages, "apricot", "Welcome back.")
	expect.Equal(t, "answers", items.Text(protocol.KindText),
		"Noted at the desk.\nSaid on the phone.\nWelcome back.\nLast.")
}

func TestControlHandoffFromAttachOpensTheWorktree(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	// This stands for an agent's terminal program when it is not given rcd's flags.
	m.WriteFile(m.Dir+"/both",
		"#!/bin/sh\ncase $1 in --settings=*) echo \"opened $2 in $(pwd) with $MY_KEY\"; exec cat;; esac\n"+
			"exec fake-agent \"$@\"\n")
	harness.Check(t, os.Chmod(m.Dir+"/both", 0o700))
	m.Configure(fmt.Sprintf("[agents.both]\nprotocol = \"claude\"\ncommand = [%q]", m.Dir+"/both"))
	m.WriteFile(m.Paths.KeyFile(), "MY_KEY=dummy\n")
	m.Start()
	id := m.NewSession("both", "hello")
	m.AwaitTurns(id, 1)
	s := m.Session(id)
	w := tmux.Open(m, 200, 30, "rcd", "attach", id)
	w.Await("[idle]")
	w.Enter("/handoff")
	w.Await("opened --resume=", "in "+s.Dir+" with dummy")
	expect.Ended(t, s.PID)

	w.Press("C-d")
	w.Await("[exit 0]")
	m.AwaitState(id, protocol.Stopped)

	// A client of the protocol can still take the conversation out of rcd. The fake agent keeps none on disk.
	harness.Call(m, protocol.HandOff, protocol.HandOffArgs{Session: id, PID: os.Getpid()})
	m.Send(id, "back")
	harness.Contains(t, m.AwaitTurns(id, 2).Text(protocol.KindNotice), "Handed off",
		"still seems to be open", "cannot all be shown")
	expect.Counted(m, "histories_missed", 1)
}
