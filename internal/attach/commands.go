package attach

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"rcd/internal/client"
	"rcd/internal/plain"
	"rcd/internal/protocol"
	"rcd/internal/transcript"
)

const help = `- a line is a prompt, unless it is one of these:
  /allow CODE          allow the request shown with that code
  /deny CODE [REASON]  deny it; the agent is told the reason
  /edit CODE [JSON]    show its input, or allow it with this input instead
  /interrupt           end the turn
  /stderr              show the agent's last lines on stderr
  /quit                leave, as Ctrl-C and Ctrl-D do; the session goes on
  //TEXT               send /TEXT as a prompt
`

// A request is a command that keeps its id until it has a receipt, so that
// sending it again after a lost connection cannot repeat its effect.
type request struct {
	command protocol.Command
	typed   string
}

// code names an approval in a verdict. Nobody can know it before the request is
// shown, so nothing typed ahead, or meant for another request, can answer.
func code(approval protocol.Approval) string {
	sum := sha256.Sum256([]byte(approval.ID))
	return fmt.Sprintf("%x", sum[:3])[:5]
}

func howToAnswer(approval protocol.Approval) string {
	var ways []string
	for _, way := range []struct {
		verdict protocol.Verdict
		usage   string
	}{{protocol.Allow, "/allow %s"}, {protocol.Deny, "/deny %s [REASON]"}, {protocol.AllowEdited, "/edit %s [JSON]"}} {
		if slices.Contains(approval.Verdicts, way.verdict) {
			ways = append(ways, fmt.Sprintf(way.usage, code(approval)))
		}
	}
	return "? answer with " + strings.Join(ways, " or ") + "\n"
}

// bareVerdicts are meant for an open request, and would make no sense as the next prompt.
var bareVerdicts = []string{"y", "yes", "n", "no", "ok", "allow", "deny"}

func (a *attachment) verdictUsage() string {
	if len(a.open) > 1 {
		return "give the code shown under the request, as in: /allow CODE"
	}
	for _, only := range a.open {
		return strings.TrimSpace(strings.TrimPrefix(howToAnswer(only), "? "))
	}
	return "none is open"
}

// enter acts on a line of input. A refusal is shown, and ends nothing.
func (a *attachment) enter(ctx context.Context, typed line) error {
	err := typed.err
	if err == nil {
		err = a.interpret(ctx, typed.text)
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
	session := protocol.SessionArgs{Session: a.session.ID}
	switch {
	case word == "":
		return nil
	case len(a.open) > 0 && !a.ReadOnly && !slashed && rest == "" && slices.Contains(bareVerdicts, name):
		return protocol.Errorf(protocol.CodeInvalid, "%q was not sent, and answers no request", word).Fix("%s", a.verdictUsage())
	case !slashed || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }):
		if strings.HasPrefix(word, "//") {
			text = strings.Replace(text, "/", "", 1)
		}
		if len(a.open) > 0 && !a.ReadOnly {
			a.say("- that is a prompt for later; the open request still needs /allow or /deny\n")
		}
		return a.ask(ctx, text, protocol.Send.Name, protocol.SendArgs{Session: a.session.ID, Text: text})
	case name == "allow" || name == "deny" || name == "edit":
		return a.decide(ctx, text, name, rest)
	case name == "interrupt":
		return a.ask(ctx, text, protocol.Interrupt.Name, session)
	case name == "stderr":
		ring, err := client.Call(ctx, a.client, protocol.Stderr, session)
		if err == nil {
			a.say("%s", transcript.Stderr(ring.Lines))
		}
		return err
	case name == "help":
		a.say("%s", help)
		return nil
	case name == "quit":
		return errLeft
	}
	return protocol.Errorf(protocol.CodeInvalid, "%s is not a command", word).Fix("/help lists them; to send it to the agent, write /%s", word)
}

func (a *attachment) decide(ctx context.Context, text, name, arguments string) error {
	typed, rest := cutWord(arguments)
	var named []protocol.Approval
	for _, approval := range a.open {
		if strings.EqualFold(typed, code(approval)) || typed == approval.ID {
			named = append(named, approval)
		}
	}
	if len(named) != 1 {
		return protocol.Errorf(protocol.CodeNotFound, "%q does not name one open request", strings.TrimSpace(text)).Fix("%s", a.verdictUsage())
	}
	args := protocol.DecideArgs{Approval: named[0].ID, Verdict: protocol.Allow}
	switch {
	case name == "deny":
		args.Verdict, args.Reason = protocol.Deny, rest
	case name == "edit" && rest == "":
		input, err := a.client.Whole(ctx, protocol.Body{Text: string(named[0].Input), Ref: named[0].InputRef})
		if err == nil {
			a.say("- its input is %s\n", strings.ReplaceAll(plain.Text(input), "\n", " "))
		}
		return err
	case name == "edit" && !json.Valid([]byte(rest)):
		return protocol.Errorf(protocol.CodeInvalid, "the new input is not JSON").Fix("to see the present one: /edit %s", typed)
	case name == "edit":
		args.Verdict, args.Input = protocol.AllowEdited, json.RawMessage(rest)
	case rest != "":
		// A condition that was dropped would allow more than the person meant.
		return protocol.Errorf(protocol.CodeInvalid, "/allow takes only the code").Fix("to change the request, use /edit or /deny")
	}
	return a.ask(ctx, text, protocol.Decide.Name, args)
}

func (a *attachment) ask(ctx context.Context, typed, op string, args any) error {
	if a.ReadOnly {
		return protocol.Errorf(protocol.CodeForbidden, "not sent: this view is read-only").Fix("attach again without --read-only")
	}
	command, err := a.client.Command(op, args)
	if err != nil {
		return err
	}
	a.pending = &request{command, typed}
	return a.submit(ctx)
}

func (a *attachment) submit(ctx context.Context) error {
	err := a.client.Do(ctx, a.pending.command, new(json.RawMessage))
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		a.refuse(refusal)
		err = nil
	}
	if err == nil {
		a.pending = nil
	}
	return err
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
