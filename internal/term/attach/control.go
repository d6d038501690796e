package attach

import (
	"context"
	"errors"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

// ErrHandOff is how Run ends when the user asks for the agent's own terminal program.
var ErrHandOff = errors.New("hand the session off")

// table prints a table, indented so that an agent's text in it cannot pass for one of rcd's lines.
func (a *attachment) table(rows [][]string, ifEmpty string) {
	if len(rows) == 1 {
		a.say("- %s\n", ifEmpty)
		return
	}
	for row := range strings.Lines(transcript.Table(rows)) {
		a.say("  %s", row)
	}
}

func (a *attachment) offer(ctx context.Context) (protocol.Offer, error) {
	return client.Call(ctx, a.client, protocol.GetOffer, a.name())
}

func (a *attachment) name() protocol.SessionArgs { return protocol.SessionArgs{Session: a.session.ID} }

func (a *attachment) setModel(ctx context.Context, in input) error {
	if in.rest != "" {
		return a.ask(ctx, in.text, protocol.Set.Name, protocol.SetArgs{Session: a.session.ID, Model: in.rest})
	}
	offer, err := a.offer(ctx)
	if err == nil {
		a.table(transcript.ChoiceRows("MODEL", offer.Models, a.session.Model), "the agent lists no models")
	}
	return err
}

func (a *attachment) setMode(ctx context.Context, in input) error {
	if in.rest != "" {
		return a.ask(ctx, in.text, protocol.Set.Name, protocol.SetArgs{Session: a.session.ID, PermissionMode: in.rest})
	}
	offer, err := a.offer(ctx)
	if err == nil {
		a.table(transcript.ChoiceRows("MODE", offer.Modes, a.session.PermissionMode), "the agent lists no modes")
	}
	return err
}

func (a *attachment) listCommands(ctx context.Context, _ input) error {
	offer, err := a.offer(ctx)
	if err == nil {
		a.table(transcript.ChoiceRows("SLASH COMMAND", offer.Commands, ""), "the agent lists no commands")
	}
	return err
}

func (a *attachment) attachFile(ctx context.Context, in input) error {
	if a.ReadOnly {
		return errReadOnly
	}
	if in.rest == "" {
		a.files = nil
		a.say("- no file goes with the next prompt\n")
		return nil
	}
	file, err := a.client.Upload(ctx, strings.Trim(in.rest, `'"`)) // a terminal quotes a file that is dropped on it
	if err == nil {
		a.files = append(a.files, file.ID)
		a.say("- %s goes with the next prompt\n", plain.Line(file.Name))
	}
	return err
}

func (a *attachment) rules(ctx context.Context, in input) error {
	if verb, id := cutWord(in.rest); strings.EqualFold(verb, "withdraw") {
		return a.ask(ctx, in.text, protocol.WithdrawRule.Name, protocol.RuleArgs{Rule: id})
	} else if verb != "" {
		return protocol.Errorf(protocol.CodeInvalid, "/rules does not know %q", verb).
			Fix("write /rules, or /rules withdraw ID")
	}
	list, err := client.Call(ctx, a.client, protocol.ListRules, protocol.None{})
	if err == nil {
		a.table(transcript.RuleRows(list.Rules), "no rule that was made through rcd is in force")
	}
	return err
}

func (a *attachment) audit(ctx context.Context, _ input) error {
	decisions, err := transcript.ReadAudit(ctx, a.client, a.session.ID)
	if err == nil {
		a.table(transcript.AuditRows(decisions), "nothing has been decided")
	}
	return err
}

func (a *attachment) cost(ctx context.Context, _ input) error {
	bill, err := transcript.ReadBill(ctx, a.client, a.session.ID)
	if err == nil {
		a.table(bill.Rows(), "")
	}
	return err
}

func (a *attachment) queue(ctx context.Context, in input) error {
	session, err := client.Call(ctx, a.client, protocol.GetSession, a.name())
	if err != nil {
		return err
	}
	verb, rest := cutWord(in.rest)
	id, text := cutWord(rest)
	verb = strings.ToLower(verb)
	switch verb {
	case "":
		a.table(transcript.QueueRows(session.Queue), "nothing is queued")
		return nil
	case "later", "hold":
		return a.ask(ctx, in.text, protocol.AwaitReset.Name, protocol.AwaitResetArgs{
			Session: session.ID, Cancel: verb == "hold",
		})
	}
	named, ok := transcript.NamedPrompt(session.Queue, id)
	if !ok {
		return protocol.Errorf(protocol.CodeNotFound, "%q does not name one queued prompt", strings.TrimSpace(in.text)).
			Fix("/queue lists them; give the start of an id")
	}
	args := protocol.PromptArgs{Session: session.ID, Prompt: named.ID}
	switch verb {
	case "send":
		return a.ask(ctx, in.text, protocol.ReleasePrompt.Name, args)
	case "now":
		return a.ask(ctx, in.text, protocol.RushPrompt.Name, args)
	case "cancel":
		return a.ask(ctx, in.text, protocol.CancelPrompt.Name, args)
	case "edit":
		return a.ask(ctx, in.text, protocol.EditPrompt.Name, protocol.EditPromptArgs{
			Session: session.ID, Prompt: args.Prompt, Text: text,
		})
	case "take":
		return a.takeBack(ctx, in, named)
	}
	return protocol.Errorf(protocol.CodeInvalid, "/queue does not know %q", verb).Fix("/help lists what it does")
}

// takeBack moves a queued prompt to the line being typed, or prints it where there is none.
func (a *attachment) takeBack(ctx context.Context, in input, prompt protocol.Prompt) error {
	text, err := a.client.Whole(ctx, prompt.Body)
	if err != nil {
		return err
	}
	args := protocol.PromptArgs{Session: a.session.ID, Prompt: prompt.ID}
	return a.askThen(ctx, in.text, protocol.CancelPrompt.Name, args, func() {
		for _, file := range prompt.Attachments {
			a.files = append(a.files, file.ID)
		}
		if a.screen != nil {
			a.screen.insert(text)
		} else {
			a.say("- taken out of the queue: %s", indented(text))
		}
	})
}
