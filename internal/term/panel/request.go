package panel

import (
	"context"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/card"
	"rcd/internal/term/pager"
	"rcd/internal/term/transcript"
)

// A request is the screen that shows one approval whole, and takes its answer. It never turns to another approval,
// and if someone else answers first it stays, since the keys on their way were meant for it.
type request struct {
	panel    *panel
	session  protocol.Session
	approval protocol.Approval
	text     *pager.Pager
	// card is nil until the text is on the screen.
	card    *card.Card
	sending bool
}

// asking returns the session whose request is next to be shown: the selected one, or else the first that has any.
func (v *view) asking() (_ protocol.Session, found bool) {
	selected, _ := v.session(v.selected)
	for _, s := range append([]protocol.Session{selected}, v.ordered()...) {
		if len(s.Approvals) > 0 {
			return s, true
		}
	}
	return protocol.Session{}, false
}

func (p *panel) openRequest() tea.Cmd {
	s, found := p.asking()
	if !found {
		p.tell("No request is open.")
		return nil
	}
	approval, styles := s.Approvals[0], p.styles
	r := &request{panel: p, session: s, approval: approval, text: p.newText("Reading the request…")}
	p.choose(s.ID)
	p.open(r)
	read := func(ctx context.Context, c *client.Client) (string, error) {
		return transcript.Request(ctx, c, approval, styles)
	}
	return await(p, read, func(text string, err error) tea.Cmd {
		if err != nil {
			r.text = p.newText("The request could not be read.")
			p.report(err)
			return nil
		}
		r.text = p.newText(text)
		return r.newCard()
	})
}

func (r *request) newCard() (wait tea.Cmd) {
	r.card, wait = card.New(r.approval, r.panel.styles)
	return wait
}

// closed reports whether the request is known to have ended without this screen's answer.
func (r *request) closed() bool {
	s, _ := r.panel.session(r.session.ID)
	open := slices.ContainsFunc(s.Approvals, func(a protocol.Approval) bool { return a.ID == r.approval.ID })
	return r.panel.synced && !open && !r.sending
}

func (r *request) update(message tea.Msg) tea.Cmd {
	pressed, _ := message.(tea.KeyPressMsg)
	answerable := r.card != nil && !r.closed()
	cardTakesEsc := answerable && r.card.Engaged() && pressed.Code == tea.KeyEscape
	if key.Matches(pressed, keyBack) && !cardTakesEsc {
		r.panel.open(nil)
		return nil
	}
	if !answerable {
		r.text.Update(message)
		return nil
	}
	result, wait := r.card.Update(message, false)
	for _, unused := range result.Unused {
		r.text.Update(unused)
	}
	if result.Verdict == nil {
		return wait
	}
	return r.send(*result.Verdict)
}

func (r *request) send(verdict protocol.DecideArgs) tea.Cmd {
	p := r.panel
	r.sending = true
	return call(p, protocol.Decide, verdict, func(_ protocol.None, err error) tea.Cmd {
		r.sending = false
		if err != nil {
			p.report(err)
			p.notice.text += "\n" + unsent(verdict.Reason+strings.Join(slices.Concat(verdict.Answers...), ", "))
			return r.newCard()
		}
		if p.screen == r {
			p.open(nil)
		}
		p.tell(pastTense(verdict.Verdict) + ": " + transcript.Call(r.approval.Tool, r.approval.Summary))
		return nil
	})
}

func pastTense(verdict protocol.Verdict) string {
	switch verdict {
	case protocol.Deny:
		return "Denied"
	case protocol.Reply:
		return "Answered"
	}
	return "Allowed"
}

// unsent gives a person's words back to them.
func unsent(typed string) string {
	if typed == "" {
		return ""
	}
	return "You had written: " + typed
}

func (r *request) layout() []string {
	p := r.panel
	var below []string
	switch {
	case r.closed():
		text := "This request has closed: it was answered elsewhere, expired or was withdrawn.\n"
		if r.card != nil && r.card.Engaged() {
			text += unsent(r.card.Draft())
		}
		below = paragraphs(text, p.width, p.styles.Warning.Render)
	case r.card != nil:
		below = p.cardRows(r.card)
	}
	return p.sheetRows(sheet{heading: p.about(r.session), text: r.text, below: below, keys: []key.Binding{keyBack}})
}
