package attach

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

// An asked is an approval that has been shown, with the answers given to its first questions.
type asked struct {
	protocol.Approval
	answers [][]string
}

// waysToAnswer returns the usage of each command that answers an approval.
func waysToAnswer(approval protocol.Approval) (ways []string) {
	allow, deny, always := "/allow %s", "/deny %s [REASON]", "/always %s"
	if approval.Tool == protocol.NetworkTool {
		allow, deny, always = "/allow %s (for this session)", "/deny %s", "/always %s (for this workspace)"
	}
	for _, way := range []struct {
		verdict protocol.Verdict
		usage   string
	}{
		{protocol.Reply, "/answer %s ANSWER"}, {protocol.Allow, allow},
		{protocol.AllowWithEdits, "/accept %s (later edits too)"},
		{protocol.Deny, deny}, {protocol.AllowEdited, "/edit %s [JSON]"},
		{protocol.AllowAlways, always},
	} {
		if slices.Contains(approval.Verdicts, way.verdict) {
			ways = append(ways, fmt.Sprintf(way.usage, transcript.Code(approval)))
		}
	}
	return ways
}

func howToAnswer(approval protocol.Approval) string {
	text := "? answer with " + strings.Join(waysToAnswer(approval), " or ") + "\n"
	if len(approval.Questions) > 1 {
		text += "  one /answer for each question, in order\n"
	}
	return text
}

// bareVerdicts are meant for an open request, and would make no sense as the next prompt.
var bareVerdicts = []string{"y", "yes", "n", "no", "ok", "allow", "deny"}

func (a *attachment) verdictUsage() string {
	if len(a.open) > 1 {
		return "give the code shown under the request, as in: /allow CODE"
	}
	if len(a.open) == 0 {
		return "none is open"
	}
	usage := strings.TrimSpace(strings.TrimPrefix(howToAnswer(a.open[0].Approval), "? "))
	if a.screen != nil && !a.ReadOnly {
		return "press its key with no Enter, or " + usage
	}
	return usage
}

// verdict returns the command that gives v.
func verdict(v protocol.Verdict) func(*attachment, context.Context, input) error {
	return func(a *attachment, ctx context.Context, in input) error {
		typed, rest := cutWord(in.rest)
		var named []*asked
		for _, open := range a.open {
			if strings.EqualFold(typed, transcript.Code(open.Approval)) || typed == open.ID {
				named = append(named, open)
			}
		}
		if len(named) != 1 {
			return protocol.Errorf(protocol.CodeNotFound,
				"%q does not name one open request", strings.TrimSpace(in.text)).
				Fix("%s", a.verdictUsage())
		}
		in.rest = rest
		return a.decide(ctx, in, named[0], v)
	}
}

func (a *attachment) decide(ctx context.Context, in input, open *asked, v protocol.Verdict) error {
	args := protocol.DecideArgs{Approval: open.ID, Verdict: v}
	switch {
	case v == protocol.Deny:
		args.Reason = in.rest
	case v == protocol.Reply && len(open.Questions) > 0:
		open.answers = append(open.answers, transcript.ReadAnswer(open.Questions[len(open.answers)], in.rest))
		if len(open.answers) < len(open.Questions) {
			a.say("? next, /answer %s for\n%s",
				transcript.Code(open.Approval), transcript.Question(open.Questions[len(open.answers)]))
			return nil
		}
		args.Answers, open.answers = open.answers, nil // if they are refused, the first question comes again
	case v == protocol.Reply:
	case v == protocol.AllowEdited && in.rest == "":
		input, err := a.client.Whole(ctx, protocol.Body{Text: string(open.Input), Ref: open.InputRef})
		if err == nil {
			a.say("- its input is %s\n", strings.ReplaceAll(plain.Text(input), "\n", " "))
		}
		return err
	case v == protocol.AllowEdited && !json.Valid([]byte(in.rest)):
		return protocol.Errorf(protocol.CodeInvalid, "the new input is not JSON").
			Fix("to see the present one: /edit %s", transcript.Code(open.Approval))
	case v == protocol.AllowEdited:
		args.Input = json.RawMessage(in.rest)
	case in.rest != "":
		// Ignoring a condition such as "only in src" would allow more than the person meant.
		return protocol.Errorf(protocol.CodeInvalid, "/%s takes only the code", in.name).
			Fix("to change the request, use /edit or /deny")
	}
	return a.ask(ctx, in.text, protocol.Decide.Name, args)
}
