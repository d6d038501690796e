package attach

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"rcd/internal/protocol"
	"rcd/internal/term/card"
	"rcd/internal/term/console"
)

var (
	enterKey  = tea.KeyPressMsg{Code: tea.KeyEnter}
	escapeKey = tea.KeyPressMsg{Code: tea.KeyEscape}
	shiftTab  = tea.KeyPressMsg{Code: tea.KeyTab, Mod: tea.ModShift}
)

// A typist drives a footer, and holds back its commands until a pause.
type typist struct {
	*footer
	entered chan line
	waiting []tea.Cmd
}

// A pause lets every timer end, and the terminal reply.
type pause struct{}

func newTypist() *typist {
	entered := make(chan line, mostWaiting)
	f := &footer{
		lines: entered, pagerClosed: make(chan struct{}, 100), styles: console.NewStyles(false),
		composer: Drafts{}.take(""), status: status{online: true},
	}
	f.resize(80, 24)
	return &typist{footer: f, entered: entered}
}

// shown is the change that brings a request's card.
func shown(id string) change {
	return func(f *footer) tea.Cmd {
		open := &asked{Approval: protocol.Approval{
			ID: id, Summary: id, Verdicts: []protocol.Verdict{protocol.Allow, protocol.Deny},
		}}
		next, wait := card.New(open.Approval, f.styles)
		f.setCard(next, open)
		return wait
	}
}

// play takes a string as keys.
func (p *typist) play(steps ...any) {
	for _, step := range steps {
		switch step := step.(type) {
		case string:
			for _, r := range step {
				p.play(tea.KeyPressMsg{Code: r, Text: string(r)})
			}
		case pause:
			for len(p.waiting) > 0 {
				next := p.waiting[0]
				p.waiting = p.waiting[1:]
				p.play(next())
			}
		case console.RoundTrip:
			p.play(step.Then)
		default:
			_, cmd := p.Update(step)
			if cmd != nil {
				p.waiting = append(p.waiting, cmd)
			}
		}
	}
}

// passed words the lines that the attachment would get.
func (p *typist) passed() (lines []string) {
	for len(p.entered) > 0 {
		switch l := <-p.entered; {
		case l.answer != nil:
			lines = append(lines, string(l.answer.verdict.Verdict)+" "+l.answer.verdict.Approval)
		case l.escape:
			lines = append(lines, "escape")
		default:
			lines = append(lines, l.text)
		}
	}
	return lines
}

func TestAKeyGoesToTheCardOrToThePrompt(t *testing.T) {
	offline := change(func(f *footer) tea.Cmd {
		f.status.online = false
		return nil
	})
	for name, c := range map[string]struct {
		steps  []any
		passed []string
		left   string
	}{
		"an answer":         {steps: []any{shown("a"), pause{}, "y"}, passed: []string{"allow a"}},
		"typed ahead":       {steps: []any{"y", shown("a")}, left: "y"},
		"too soon":          {steps: []any{shown("a"), "y"}, left: "y"},
		"within a prompt":   {steps: []any{"tr", shown("a"), pause{}, "y"}, left: "try"},
		"a sentence":        {steps: []any{shown("a"), pause{}, "not so", enterKey}, passed: []string{"not so"}},
		"for the last card": {steps: []any{shown("a"), pause{}, "y", shown("b")}, left: "y"},
		"a reason, cut off": {steps: []any{shown("a"), pause{}, "r", pause{}, "wh", shown("b"), "y"}, left: "why"},
		"Esc in a reason":   {steps: []any{shown("a"), pause{}, "r", pause{}, escapeKey}},
		"Esc":               {steps: []any{"kept", escapeKey}, passed: []string{"escape"}, left: "kept"},
		"Esc while offline": {steps: []any{offline, escapeKey}},
		"past a prompt": {
			steps:  []any{"tr", shown("a"), pause{}, shiftTab, "n", pause{}, shown("b"), pause{}, "y"},
			passed: []string{"deny a"}, left: "try",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newTypist()
			p.play(c.steps...)
			p.play(pause{})
			if got := p.passed(); !slices.Equal(got, c.passed) || p.composer.Text() != c.left {
				t.Errorf("%s: %q is passed on, and %q left", name, got, p.composer.Text())
			}
		})
	}
}

func TestALineThatCannotWaitStaysInThePrompt(t *testing.T) {
	p := newTypist()
	for range mostWaiting {
		p.play("a", enterKey)
	}
	p.play("last", enterKey)
	if got := p.unsent(); len(p.passed()) != mostWaiting || !slices.Equal(got, []string{"last"}) {
		t.Errorf("%q is unsent", got)
	}
}

// Bubble Tea would scroll a larger footer into the transcript.
func TestTheFooterLeavesRoomToPrint(t *testing.T) {
	streaming := change(func(f *footer) tea.Cmd {
		f.status.unfinished = "  " + strings.Repeat("世界 ", 500)
		return nil
	})
	steps := rapid.SampledFrom([]any{
		"word ", "世界", tea.PasteMsg{Content: "a\nb\nc\n"}, enterKey, shown(strings.Repeat("long ", 50)), streaming,
	})
	rapid.Check(t, func(t *rapid.T) {
		p := newTypist()
		size := tea.WindowSizeMsg{
			Width: rapid.IntRange(20, 160).Draw(t, "width"), Height: rapid.IntRange(4, 50).Draw(t, "height"),
		}
		p.play(size)
		p.play(rapid.SliceOfN(steps, 0, 12).Draw(t, "steps")...)
		rows := strings.Split(p.View().Content, "\n")
		tooWide := func(row string) bool { return ansi.StringWidth(row) > size.Width }
		if len(rows)+printRows(size.Height) > size.Height || slices.ContainsFunc(rows, tooWide) {
			t.Errorf("at %v the footer is:\n%s", size, p.View().Content)
		}
	})
}
