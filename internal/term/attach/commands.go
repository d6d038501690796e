package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

var errReadOnly = protocol.Errorf(protocol.CodeForbidden, "not sent: this view is read-only").
	Fix("attach again without --read-only")

// A request is a command that keeps its id until it has a receipt, so that
// sending it again after a lost connection cannot repeat its effect.
type request struct {
	command protocol.Command
	typed   string
	// then, if set, runs once the command has succeeded, and otherwise runs after a refusal.
	then, otherwise func()
	// result, if set, is what the receipt is decoded into.
	result any
}

// An input is a line that names a command.
type input struct{ text, name, rest string }

// A command is one of attach's own. It is offered if the session has what it
// needs. A later entry with the same name is only a further line of help.
type command struct {
	name, arguments, does string
	needs                 protocol.Capability
	run                   func(*attachment, context.Context, input) error
}

func allCommands() []command {
	return []command{
		{"allow", "CODE", "allow the request shown with that code", "", verdict(protocol.Allow)},
		{"deny", "CODE [REASON]", "deny it; the agent is told the reason", "", verdict(protocol.Deny)},
		{
			"edit", "CODE [JSON]", "show its input, or allow it with this input instead", protocol.CanEditInput,
			verdict(protocol.AllowEdited),
		},
		{"always", "CODE", "allow it, and save the rule shown", protocol.CanAllowAlways, verdict(protocol.AllowAlways)},
		{
			"accept", "CODE", "allow a plan or an edit, and let later edits go unasked", protocol.CanSetMode,
			verdict(protocol.AllowWithEdits),
		},
		{"answer", "CODE ANSWER", "answer a question", protocol.CanQuestion, verdict(protocol.Reply)},
		{"rules", "[withdraw ID]", "list the saved rules, or withdraw one", "", (*attachment).rules},
		{"audit", "", "list who decided what", "", (*attachment).audit},
		{"model", "[NAME]", "list the models, or change to one", protocol.CanSetModel, (*attachment).setModel},
		{"mode", "[NAME]", "list the permission modes, or change to one", protocol.CanSetMode, (*attachment).setMode},
		{"commands", "", "list the agent's own slash commands", protocol.CanListCommands, (*attachment).listCommands},
		{"attach", "[PATH]", "send a file with the next prompt, or none", "", (*attachment).attachFile},
		{"editor", "[drop [N]]", "list what the editor adds to the next prompt, or drop it", "", (*attachment).editor},
		{"queue", "", "list the queued prompts", "", (*attachment).queue},
		{"queue", "send|now|cancel ID", "let one run, interrupt the turn for it, or drop it", "", nil},
		{"queue", "edit ID TEXT", "replace its text", "", nil},
		{"queue", "take ID", "move it back to the line that you type", "", nil},
		{"queue", "later|hold", "go on when a usage limit resets, or do not", "", nil},
		{"cost", "", "show the tokens and cost of each turn", "", (*attachment).cost},
		{"rename", "TITLE", "give the session a title", "", func(a *attachment, ctx context.Context, in input) error {
			return a.ask(ctx, in.text, protocol.Rename.Name, protocol.RenameArgs{Session: a.session.ID, Title: in.rest})
		}},
		{"retry", "", "take up a parked or failed turn", "", func(a *attachment, ctx context.Context, in input) error {
			return a.ask(ctx, in.text, protocol.Retry.Name, a.name())
		}},
		{"interrupt", "", "end the turn", "", func(a *attachment, ctx context.Context, in input) error {
			return a.ask(ctx, in.text, protocol.Interrupt.Name, a.name())
		}},
		{"halt", "[WORDS]", "stop your last ! command, or the one with those words", "", (*attachment).halt},
		{"tell", "[TEXT]", "send your last ! command and its output to the agent", "", (*attachment).tell},
		{"stderr", "", "show the agent's last lines on stderr", "", (*attachment).stderr},
		{"handoff", "", "go on in the agent's own terminal program", protocol.CanHandOff, (*attachment).handOff},
		{"help", "", "show this", "", (*attachment).help},
		{"quit", "", "leave, as Ctrl-C and Ctrl-D do; the session goes on", "", quit},
	}
}

func quit(*attachment, context.Context, input) error { return errLeft }

// known returns all the commands that a line can name. In a pipe, those of a review are still the agent's to take.
func (a *attachment) known() []command {
	if a.screen == nil {
		return allCommands()
	}
	return append(reviewCommands(), allCommands()...)
}

func (a *attachment) commands() []command {
	return slices.DeleteFunc(a.known(), func(c command) bool {
		return c.needs != "" && !slices.Contains(a.session.Capabilities, c.needs)
	})
}

func (a *attachment) help(context.Context, input) error {
	a.say("- a line is a prompt, unless it is one of these. Tab completes a /command or an @file\n")
	var rows [][]string
	for _, c := range a.commands() {
		rows = append(rows, []string{"/" + c.name + " " + c.arguments, c.does})
	}
	rows = append(rows,
		[]string{"!COMMAND", "run it in the session's folder"},
		[]string{"//TEXT, !!TEXT", "send /TEXT or !TEXT as a prompt"})
	if a.screen != nil {
		rows = append(rows, keyHelp...)
	}
	a.table(rows, "")
	return nil
}

func (a *attachment) stderr(ctx context.Context, _ input) error {
	ring, err := client.Call(ctx, a.client, protocol.Stderr, a.name())
	if err == nil {
		a.say("%s", transcript.Stderr(ring.Lines))
	}
	return err
}

func (a *attachment) handOff(context.Context, input) error {
	if a.ReadOnly {
		return errReadOnly
	}
	return ErrHandOff
}

// enter acts on a line of input. A refusal is shown, and ends nothing.
func (a *attachment) enter(ctx context.Context, typed line) error {
	err := typed.err
	switch {
	case err != nil:
	case typed.tab:
		err = a.complete(ctx, typed.text)
	case typed.escape:
		err = a.escape(ctx)
	case typed.answer != nil:
		err = a.answered(ctx, *typed.answer)
	default:
		a.dropQuestion()
		err = a.interpret(ctx, typed.text)
		if a.pending == nil && a.screen != nil && errors.Is(err, client.ErrDisconnected) {
			a.say("- the connection ended before that could run; ↑ brings it back\n")
		}
	}
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		a.refuse(refusal)
		return nil
	}
	return err
}

func (a *attachment) refuse(refusal *protocol.Error) {
	a.refused++
	text := "! " + plain.Short(refusal.Error(), 1024) + "\n"
	if a.screen != nil { // a hook's output needs its lines
		text = "! " + indented(refusal.Error())
	}
	if refusal.Remedy != "" {
		text += "  " + plain.Line(refusal.Remedy) + "\n"
	}
	if a.screen != nil {
		a.say("%s", text)
	} else {
		_, _ = fmt.Fprint(a.Err, text)
	}
}

func (a *attachment) interpret(ctx context.Context, text string) error {
	word, rest := cutWord(text)
	name, slashed := strings.CutPrefix(strings.ToLower(word), "/")
	switch {
	case word == "":
		return nil
	case len(a.open) > 0 && !a.ReadOnly && !slashed && rest == "" && slices.Contains(bareVerdicts, name):
		return protocol.Errorf(protocol.CodeInvalid, "%q was not sent, and answers no request", word).
			Fix("%s", a.verdictUsage())
	case strings.HasPrefix(text, "!"):
		return a.bang(ctx, text)
	case strings.HasPrefix(word, "//"):
		return a.send(ctx, strings.Replace(text, "/", "", 1))
	case !slashed || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }):
		return a.send(ctx, text)
	}
	if name == "exit" { // as the agents' own programs call it
		return errLeft
	}
	// A command that the session lacks the capability for still runs, so that the daemon can say what to do instead.
	for _, own := range a.known() {
		if own.name == name {
			return own.run(a, ctx, input{text, name, rest})
		}
	}
	offer, err := a.offer(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(offer.Commands, func(c protocol.Choice) bool { return strings.EqualFold(c.ID, name) })
	if i >= 0 {
		return a.send(ctx, strings.TrimSpace("/"+offer.Commands[i].ID+" "+rest))
	}
	return protocol.Errorf(protocol.CodeInvalid, "%s is not a command", word).
		Fix("/help lists them; to send it to the agent, write /%s", word)
}

func (a *attachment) send(ctx context.Context, text string) error {
	if len(a.open) > 0 && !a.ReadOnly {
		needs := "/allow or /deny, or its /answer"
		if a.screen != nil {
			needs = "an answer"
		}
		a.say("- that is a prompt for later; the open request still needs %s\n", needs)
	}
	args := protocol.SendArgs{
		Session: a.session.ID, Text: text, Attachments: a.files, Editor: len(a.editorContext()) > 0,
	}
	return a.askThen(ctx, text, protocol.Send.Name, args, func() { a.files = nil })
}

func (a *attachment) ask(ctx context.Context, typed, op string, args any) error {
	return a.askThen(ctx, typed, op, args, nil)
}

func (a *attachment) askThen(ctx context.Context, typed, op string, args any, then func()) error {
	return a.issue(ctx, op, args, request{typed: typed, then: then})
}

// issue makes r's command, and submits it.
func (a *attachment) issue(ctx context.Context, op string, args any, r request) (err error) {
	if a.ReadOnly {
		return errReadOnly
	}
	r.command, err = a.client.Command(op, args)
	if err != nil {
		return err
	}
	a.pending = &r
	return a.submit(ctx)
}

func (a *attachment) submit(ctx context.Context) error {
	var result protocol.Created // the results of other ops decode to one without a warning
	err := a.client.Do(ctx, a.pending.command, cmp.Or[any](a.pending.result, &result))
	then := a.pending.then
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		a.refuse(refusal)
		then = a.pending.otherwise
	} else if err != nil {
		return err
	}
	a.pending = nil
	if then != nil {
		then()
	}
	if result.Warning != "" {
		a.say("- %s\n", plain.Line(result.Warning))
	}
	return nil
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
