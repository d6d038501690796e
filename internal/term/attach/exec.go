package attach

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"rcd/internal/client"
	"rcd/internal/protocol"
)

// bang acts on a line that starts with an exclamation mark.
func (a *attachment) bang(ctx context.Context, text string) error {
	switch {
	case a.screen == nil: // a script may be piping in anybody's text
		a.say("- a piped line is a prompt even if it starts with !; to run a command, use rcd exec\n")
		return a.send(ctx, text)
	case strings.HasPrefix(text, "!!"):
		return a.send(ctx, text[1:])
	}
	var started protocol.Created
	args := protocol.StartExecArgs{Session: a.session.ID, Command: text[1:]}
	return a.issue(ctx, protocol.StartExec.Name, args, request{
		typed: text, result: &started, then: func() { a.ownExec = started.ID },
	})
}

// asTyped returns the line that sends a prompt, so that one which is taken back does not turn into a command.
func asTyped(prompt string) string {
	switch {
	case strings.HasPrefix(prompt, "!"):
		return "!" + prompt
	case strings.HasPrefix(strings.TrimSpace(prompt), "/"):
		return strings.Replace(prompt, "/", "//", 1)
	}
	return prompt
}

// noteExec keeps track of the commands that /halt and /tell act on.
func (a *attachment) noteExec(item protocol.Item) {
	if item.Exec == nil {
		return
	}
	a.execs = slices.DeleteFunc(a.execs, func(other runningExec) bool { return other.id == item.ID })
	if item.Tool != nil && item.Tool.Status == protocol.ToolRunning {
		a.execs = append(a.execs, runningExec{item.ID, item.Text})
	} else {
		a.lastExec = item.ID
	}
}

type runningExec struct{ id, command string }

func (a *attachment) ownExecRuns() bool {
	return slices.ContainsFunc(a.execs, func(x runningExec) bool { return x.id == a.ownExec })
}

// halt stops one command, since another may be a server that somebody else is looking at.
func (a *attachment) halt(ctx context.Context, in input) error {
	own := in.rest == "" && a.ownExecRuns()
	meant := slices.DeleteFunc(slices.Clone(a.execs), func(x runningExec) bool {
		return own && x.id != a.ownExec || !strings.Contains(x.command, in.rest)
	})
	if len(meant) == 0 {
		return protocol.Errorf(protocol.CodeNotFound, "no such command in view is running").
			Fix("/interrupt ends the agent's turn, and rcd stop all that runs in the session")
	}
	if slices.ContainsFunc(meant, func(x runningExec) bool { return x.command != meant[0].command }) {
		return protocol.Errorf(protocol.CodeInvalid, "%d commands are running", len(meant)).
			Fix("give some words of one, as in: /halt %s", meant[0].command)
	}
	return a.ask(ctx, in.text, protocol.StopExec.Name, protocol.ExecArgs{Session: a.session.ID, Item: meant[0].id})
}

func (a *attachment) tell(ctx context.Context, in input) error {
	id := cmp.Or(a.ownExec, a.lastExec)
	if id == "" {
		return protocol.Errorf(protocol.CodeNotFound, "no command in view has ended").Fix("run one with !COMMAND")
	}
	if a.ownExecRuns() {
		return protocol.Errorf(protocol.CodeConflict, "your last command is still running").Fix("wait, or use /halt")
	}
	prompt, err := client.Call(ctx, a.client, protocol.ExecPrompt, protocol.ExecArgs{Session: a.session.ID, Item: id})
	if err != nil {
		return err
	}
	return a.send(ctx, strings.TrimSpace(prompt.Text+"\n\n"+in.rest))
}
