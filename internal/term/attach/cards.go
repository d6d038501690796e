package attach

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/card"
	"rcd/internal/term/transcript"
)

// A question is one of rcd's own, for a yes or a no.
type question struct {
	text string
	yes  func(context.Context) error
}

// An answer is what the keys of a card gave, with the *asked or *question that the card was for.
type answer struct {
	subject any
	verdict protocol.DecideArgs
}

// present brings a terminal's card and status up to date.
func (a *attachment) present(ctx context.Context) error {
	if a.screen == nil {
		return nil
	}
	err := a.presentCard(ctx)
	a.presentStatus()
	return err
}

func (a *attachment) presentStatus() {
	online := a.client != nil
	a.screen.setStatus(status{
		state: a.state(), unfinished: a.printer.Unfinished(), online: online,
		interruptible: online && !a.ReadOnly && busy(a.session),
	})
}

// subject returns what keys should answer: rcd's own question, or else the oldest request.
func (a *attachment) subject() any {
	switch {
	case !a.live || a.ReadOnly || a.screen.paging:
		return nil
	case a.question != nil:
		return a.question
	case len(a.open) > 0:
		return a.open[0]
	}
	return nil
}

// presentCard prints a request only as its card comes, so that the last one printed is the one that a key answers.
func (a *attachment) presentCard(ctx context.Context) error {
	subject := a.subject()
	if subject == a.onCard {
		return nil
	}
	a.clearCard()
	if open, ok := subject.(*asked); ok && open != a.printed {
		if err := a.printRequest(ctx, open.Approval); err != nil {
			return err
		}
		a.printed = open
	}
	a.onCard = subject
	a.screen.change(func(f *footer) (cmd tea.Cmd) {
		var next *card.Card
		switch subject := subject.(type) {
		case *asked:
			next, cmd = card.New(subject.Approval, f.styles)
		case *question:
			next, cmd = card.Confirm(subject.text, f.styles)
		}
		f.setCard(next, subject)
		return cmd
	})
	return nil
}

// clearCard takes the card away. If its subject is still open, present makes a new one.
func (a *attachment) clearCard() {
	a.onCard = nil
	a.screen.change(func(f *footer) tea.Cmd {
		f.setCard(nil, nil)
		return nil
	})
}

func (a *attachment) printRequest(ctx context.Context, approval protocol.Approval) error {
	text, err := transcript.Request(ctx, a.client, approval, a.screen.styles)
	if err != nil {
		return err
	}
	a.say("%s", text)
	if a.ReadOnly {
		return nil
	}
	var commands []string
	for _, way := range waysToAnswer(approval) {
		commands = append(commands, strings.Fields(way)[0])
	}
	elsewhere := "rcd approve"
	if approval.Kind == protocol.AskQuestion {
		elsewhere = "rcd answer"
	}
	hint := "? code " + transcript.Code(approval) + ", for " + strings.Join(commands, " ") + " or " + elsewhere
	a.say("%s\n", a.screen.styles.Faint.Render(hint))
	return nil
}

// answered acts on what a card's keys gave.
func (a *attachment) answered(ctx context.Context, given answer) error {
	own, isQuestion := given.subject.(*question)
	switch {
	case !isQuestion:
		words := line{answer: &given}.words()
		refused := func() {
			a.say("%s", notSent(words))
			a.clearCard()
		}
		typed := strings.TrimSpace(string(given.verdict.Verdict) + " " + words)
		return a.issue(ctx, protocol.Decide.Name, given.verdict, request{typed: typed, otherwise: refused})
	case own != a.question:
		return nil // it was dropped meanwhile, and that has been said
	case given.verdict.Verdict != protocol.Allow:
		a.dropQuestion()
		return nil
	}
	a.question = nil
	a.clearCard()
	return own.yes(ctx)
}

// confirm asks a question of rcd's own, about what has just been printed.
func (a *attachment) confirm(text string, yes func(context.Context) error) {
	a.question = &question{text, yes}
	a.printed = nil // a request is printed again when its card comes back
}

func (a *attachment) dropQuestion() {
	if a.question != nil {
		a.say("- %s No.\n", plain.Line(a.question.text))
		a.question = nil
	}
}

// escape acts on Esc. It fetches the session, since the last snapshot may be older than the last prompt.
func (a *attachment) escape(ctx context.Context) error {
	if a.question != nil {
		a.dropQuestion()
		return nil
	}
	session, err := client.Call(ctx, a.client, protocol.GetSession, a.name())
	if err != nil || !busy(session) {
		return err
	}
	return a.ask(ctx, "/interrupt", protocol.Interrupt.Name, a.name())
}
