package execs

import (
	"context"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/execs/screen"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

// A Script is a command that rcd runs in a session for a reason of its own. It is shown, ended and recovered as a
// person's is. The caller has passed the gates.
type Script struct {
	// Command is for sh -e, and runs in Dir with exactly Env.
	Command, Dir string
	Env          []string
	By           protocol.Actor
	// Begin adds to the change that records the start. If it fails, nothing runs.
	Begin func(c *session.Change, item string) error
	// End is called once no process is left. What it returns adds to the change that records the end.
	End func(Ended) func(*session.Change)
}

// Ended is how a command ended, and what it printed.
type Ended struct {
	Item, Command string
	Status        protocol.ToolStatus
	Exit          protocol.ExecExit
	// Output is the end of what it printed, as plain text with no secrets. Lines counts all that it printed.
	Output string
	Lines  int
}

// RunScript returns when a script has ended, which it does with ctx at the latest. An error means that it never began.
func (e *Execs) RunScript(ctx context.Context, s Session, script Script) error {
	x := e.newExec(s, script.By, script.Env)
	x.dir = script.Dir
	err := x.admit(script.Command, func(c *session.Change) error {
		c.Execs().Show(x.id, script.Command, x.by)
		return script.Begin(c, x.id)
	})
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { x.cancel(context.Cause(ctx)) })
	defer stop()
	result, output := x.runShown([]string{"/bin/sh", "-ec", script.Command})
	last := script.End(Ended{
		Item: x.id, Command: script.Command, Status: result.status, Exit: result.ExecExit,
		Output: ansi.Strip(output.Text), Lines: output.Lines,
	})
	e.record(s, func(c *session.Change) {
		c.Execs().Print(x.id, output)
		c.Execs().End(x.id, result.status, result.ExecExit)
		last(c)
	})
	x.unlist()
	return nil
}

// Ending returns the last lines of the output that fit so many bytes.
func (e Ended) Ending(bytes int) string {
	lines := screen.LastLines(e.Output, bytes)
	return strings.ToValidUTF8(strings.TrimRight(lines[max(0, len(lines)-bytes):], "\n"), "")
}
