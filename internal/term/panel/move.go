package panel

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/card"
)

// A moveQuestion asks, above the status, whether a device may move to another address.
type moveQuestion struct {
	protocol.Move
	card *card.Card
}

// presentMove asks about the oldest device that waits. Its card is new whenever it comes into view.
func (p *panel) presentMove() (wait tea.Cmd) {
	moves := p.machine.Bridge.Moves
	switch {
	case len(moves) == 0 || p.screen != nil:
		p.move = nil
	case p.move == nil || p.move.Code != moves[0].Code:
		p.move = &moveQuestion{Move: moves[0]}
		p.move.card, wait = card.Confirm("Does it?", p.styles)
	}
	return wait
}

func (v *view) moveRows(width int) []string {
	if v.move == nil {
		return nil
	}
	text := fmt.Sprintf("%s asks to move to %s. Its screen must show %s.", v.move.Name, v.move.To, v.move.Code)
	rows := wrap(plain.Line(text), width, v.styles.Warning.Render)
	return append(rows, strings.Split(v.move.card.View(width), "\n")...)
}

// answerMove gives a message to the question's card, and to the status the keys that were no answer.
func (p *panel) answerMove(message tea.Msg) tea.Cmd {
	result, wait := p.move.card.Update(message, false)
	if result.Verdict == nil {
		next := []tea.Cmd{wait}
		for _, unused := range result.Unused {
			next = append(next, p.updateStatus(unused))
		}
		return tea.Batch(next...)
	}
	args := protocol.ConfirmArgs{Code: p.move.Code, Allow: result.Verdict.Verdict == protocol.Allow}
	return call(p, protocol.ConfirmMove, args, func(_ protocol.Move, err error) tea.Cmd {
		if err != nil {
			p.report(fmt.Errorf("not answered: %w", err))
			p.move = nil // so that it is asked anew
		}
		return nil
	})
}
