package attach

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"rcd/internal/protocol"
	"rcd/internal/term/diff"
	"rcd/internal/term/transcript"
)

// reviewCommands need a person at a terminal, to read a diff and to say yes.
func reviewCommands() []command {
	return []command{
		{"diff", "", "show what the session would land", "", (*attachment).showDiff},
		{"commit", "[MESSAGE]", "commit it, after a look and a yes", "", (*attachment).commit},
		{"merge", "[--squash] [MESSAGE]", "merge its commits into the base branch, likewise", "", (*attachment).merge},
	}
}

func (a *attachment) showDiff(ctx context.Context, in input) error {
	if in.rest != "" {
		return protocol.Errorf(protocol.CodeInvalid, "/diff takes no arguments").
			Fix("for some paths or one turn, use rcd diff %s", a.session.ID)
	}
	review, text, err := diff.Read(ctx, a.client, a.session.ID, a.screen.styles)
	switch {
	case err != nil:
	case len(review.Files) == 0:
		a.say("- %s", indented(strings.TrimSpace(text)))
	default:
		a.read(review, text, "closes", nil)
	}
	return err
}

// read opens the pager on a review, and calls then, if it is set, when the person closes it.
func (a *attachment) read(review protocol.Review, text, closing string, then func()) {
	a.reviewed, a.afterReading = review, then
	a.clearCard()
	a.screen.page(text, closing)
}

func (a *attachment) endReading() {
	a.screen.resume()
	if a.afterReading != nil {
		a.afterReading()
	}
}

// A landing is a commit or a merge that a person has asked for.
type landing struct {
	typed, op, doing string
	// question words what would happen to a review's work, or refuses it.
	question func(protocol.Review) (string, error)
	args     func(state, confirm string) any
}

func (a *attachment) commit(ctx context.Context, in input) error {
	question := func(review protocol.Review) (string, error) {
		if review.Uncommitted == 0 && !review.Merging {
			return "", protocol.Errorf(protocol.CodeConflict, "there is nothing to commit")
		}
		return "Commit " + english.Plural(review.Uncommitted, "file", "") + "?", nil
	}
	return a.land(ctx, in.rest, landing{in.text, protocol.Commit.Name, "committing", question,
		func(state, confirm string) any {
			return protocol.CommitArgs{Session: a.session.ID, Message: in.rest, State: state, Confirm: confirm}
		}})
}

func (a *attachment) merge(ctx context.Context, in input) error {
	args := protocol.MergeArgs{Session: a.session.ID, Message: in.rest}
	verb := "Merge"
	if flag, rest := cutWord(in.rest); strings.EqualFold(flag, "--squash") {
		args.Squash, args.Message, verb = true, rest, "Squash"
	}
	question := func(review protocol.Review) (string, error) {
		switch {
		case review.BaseBranch == "":
			return "", protocol.Errorf(protocol.CodeInvalid, "the session has no base branch to merge into").
				Fix("name one with: rcd merge %s --into BRANCH", a.session.ID)
		case review.Ahead == 0:
			return "", protocol.Errorf(protocol.CodeConflict, "the session has no commit that %s lacks",
				review.BaseBranch).Fix("/commit makes one of what is uncommitted")
		}
		text := fmt.Sprintf("%s %s into %s", verb, english.Plural(review.Ahead, "commit", ""), review.BaseBranch)
		if review.Uncommitted > 0 {
			text += ", without " + english.Plural(review.Uncommitted, "uncommitted file", "")
		}
		return text + "?", nil
	}
	return a.land(ctx, args.Message, landing{in.text, protocol.Merge.Name, "merging", question,
		func(state, confirm string) any {
			args.State, args.Confirm = state, confirm
			return args
		}})
}

// land shows the diff unless the person has seen just that one, and asks. The daemon gets the state that was shown,
// and refuses if the work has changed since.
func (a *attachment) land(ctx context.Context, message string, l landing) error {
	if a.ReadOnly {
		return errReadOnly
	}
	if flag, _ := cutWord(message); strings.HasPrefix(flag, "-") {
		return protocol.Errorf(protocol.CodeInvalid, "%q is no flag of this command", flag).
			Fix("write the message as it is; rcd commit and rcd merge take more flags")
	}
	review, text, err := diff.Read(ctx, a.client, a.session.ID, a.screen.styles)
	if err != nil {
		return err
	}
	question, err := l.question(review)
	if err != nil {
		return err
	}
	ask := func() {
		a.say("- the session's changes:\n%s", diff.Summary(review))
		a.confirm(question, func(ctx context.Context) error { return a.change(ctx, l, review.State, "") })
	}
	if review.From == a.reviewed.From && review.To == a.reviewed.To {
		ask()
	} else {
		a.read(review, text, "goes on to the question", ask)
	}
	return nil
}

// change sends a landing, and puts to the person whatever the daemon asks in return.
func (a *attachment) change(ctx context.Context, l landing, state, consent string) error {
	a.doing = l.doing // hooks may take minutes
	defer func() { a.doing = "" }()
	a.presentStatus()
	var result protocol.Change
	then := func() {
		if result.Ask == nil {
			a.report(result)
			return
		}
		a.say("? %s", indented(result.Ask.Question))
		for _, line := range result.Ask.Lines {
			a.say("  %s", indented(line))
		}
		a.confirm(result.Ask.Question, func(ctx context.Context) error {
			return a.change(ctx, l, state, result.Ask.Token)
		})
	}
	return a.issue(ctx, l.op, l.args(state, consent), request{typed: l.typed, then: then, result: &result})
}

func (a *attachment) report(result protocol.Change) {
	if result.Conflict != nil { // otherwise the transcript has the summary
		a.say("- %s", indented(result.Summary))
	}
	if result.SummaryHint != "" {
		a.say("- %s", indented(result.SummaryHint))
	}
	if result.Warning != "" {
		a.say("! %s", indented(strings.TrimSpace(result.Warning+" "+result.WarningHint)))
	}
	if result.Conflict == nil {
		return
	}
	for _, path := range result.Conflict.Files {
		a.say("  conflict: %s\n", diff.Path(path))
	}
	if result.Check != nil {
		a.say("  %s", indented(result.Check.Text))
	}
	a.confirm(transcript.HandOver(result), func(ctx context.Context) error {
		prompt := protocol.SendArgs{Session: a.session.ID, Text: result.Conflict.Prompt}
		return a.ask(ctx, prompt.Text, protocol.Send.Name, prompt)
	})
}
