package attach

import (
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
	return a.ask(ctx, text, protocol.StartExec.Name, protocol.StartExecArgs{Session: a.session.ID, Command: text[1:]})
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
	a.execs = slices.DeleteFunc(a.execs, func(id string) bool { return id == item.ID })
	if item.Tool != nil && item.Tool.Status == protocol.ToolRunning {
		a.execs = append(a.execs, item.ID)
	} else {
		a.lastExec = item.ID
	}
}

func (a *attachment) halt(ctx context.Context, in input) error {
	if len(a.execs) == 0 {
		return protocol.Errorf(protocol.CodeNotFound, "no command in view is running").
			Fix("/interrupt ends the agent's turn, and rcd stop all that runs in the session")
	}
	for _, id := range a.execs {
		args := protocol.ExecArgs{Session: a.session.ID, Item: id}
		if err := a.ask(ctx, in.text, protocol.StopExec.Name, args); err != nil {
			return err
		}
	}
	return nil
}

func (a *attachment) tell(ctx context.Context, in input) error {
	if a.lastExec == "" {
		return protocol.Errorf(protocol.CodeNotFound, "no command in view has ended").Fix("run one with !COMMAND")
	}
	args := protocol.ExecArgs{Session: a.session.ID, Item: a.lastExec}
	prompt, err := client.Call(ctx, a.client, protocol.ExecPrompt, args)
	if err != nil {
		return err
	}
	return a.send(ctx, strings.TrimSpace(prompt.Text+"\n\n"+in.rest))
}
