package execs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/plain"
	"rcd/internal/execs/screen"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
)

// maxPromptOutput is how much of the end of a command's output goes to the agent: about 8,000 tokens.
const maxPromptOutput = 32 << 10

// itemOf returns the item of a command in a session.
func (e *Execs) itemOf(s Session, id string) (*protocol.Item, error) {
	item, err := e.Journal.Item(id)
	if errors.Is(err, journal.ErrNotFound) || err == nil && (item.Exec == nil || item.Session != s.Record().ID) {
		return nil, protocol.Errorf(protocol.CodeNotFound, "the session has no such command").
			Fix("load its transcript again")
	}
	return item, err
}

func (e *Execs) prompt(_ *server.Call, s Session, args protocol.ExecArgs) (none protocol.ExecPromptText, _ error) {
	ended, err := e.Recall(s, args.Item)
	return protocol.ExecPromptText{Text: "I ran this command in your working directory:\n\n" + ended.Report()}, err
}

// Recall reads from the transcript how the command of an item ended.
func (e *Execs) Recall(s Session, id string) (none Ended, _ error) {
	item, err := e.itemOf(s, id)
	if err != nil {
		return none, err
	}
	if item.Exec.Exit == nil {
		return none, protocol.Errorf(protocol.CodeConflict, "the command is still running").Fix("wait, or stop it")
	}
	var output string
	if body := item.Tool.Output; body != nil && body.Ref != nil {
		output, err = e.Journal.Body(body.Ref.ID)
	} else if body != nil {
		output = body.Text
	}
	return Ended{
		Item: id, Command: item.Tool.Detail.Body.Text, Status: item.Tool.Status, Exit: *item.Exec.Exit,
		Output: ansi.Strip(output), Lines: item.Exec.Lines,
	}, err
}

// Report words a command, its end and its output for an agent.
func (e Ended) Report() string {
	text := fenced(e.Command+"\n") + "\n" + e.Exit.Text + ". "
	output := screen.LastLines(e.Output, maxPromptOutput)
	switch lines := strings.Count(output, "\n"); {
	case lines == 0:
		return text + "It printed nothing."
	case lines < e.Lines:
		text += fmt.Sprintf("The last %d of the %d lines that it printed:\n\n", lines, e.Lines)
	default:
		text += "It printed:\n\n"
	}
	return text + strings.TrimSuffix(fenced(output), "\n")
}

// fenced puts lines in a block that none of them can close, so that output cannot pass for the person's words.
func fenced(lines string) string {
	fence := plain.Backticks(lines, 3)
	return fence + "\n" + lines + fence + "\n"
}
