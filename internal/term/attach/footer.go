package attach

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"rcd/internal/term/card"
	"rcd/internal/term/composer"
	"rcd/internal/term/console"
	"rcd/internal/term/pager"
)

var keyHelp = [][]string{
	{"Esc", "end the turn"},
	{"Ctrl-J, Alt-Enter", "add a line to the prompt"},
	{"↑, ↓", "bring back earlier prompts"},
	{"Shift-Tab", "answer a request and keep a half-written prompt"},
}

// A footer is the Bubble Tea model of all that is not printed for good: the card, the composer and the status, or the
// pager in their place. It calls nothing that waits, and passes what the person wants to the attachment as lines.
type footer struct {
	lines       chan<- line
	pagerClosed chan<- struct{}
	leave       func()
	styles      console.Styles

	width, height int
	status        status
	composer      *composer.Composer
	closed        bool

	// card, if there is one, answers subject. onCard says that it has the keys although a prompt is half-written.
	card    *card.Card
	subject any
	onCard  bool

	pager *pager.Pager
	// afterPager words what closing the pager leads to.
	afterPager string
}

// A status is what the attachment tells the footer of the session.
type status struct {
	state string
	// unfinished is the end of the agent's text, which may still change.
	unfinished            string
	online, interruptible bool
}

// A change is a message from the attachment.
type change func(*footer) tea.Cmd

func (f *footer) Init() tea.Cmd { return nil }

func (f *footer) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	key, _ := msg.(tea.KeyPressMsg)
	if size, ok := msg.(tea.WindowSizeMsg); ok {
		f.resize(size.Width, size.Height)
	}
	switch c, isChange := msg.(change); {
	case isChange:
		return f, c(f)
	case key.String() == "ctrl+c":
		f.leave()
	case f.pager != nil:
		f.read(msg)
	case f.card == nil:
		f.compose(msg)
	case key.String() == "shift+tab":
		f.onCard = !f.onCard
		return f, f.answer(nil) // which only tells the card whether it has the keys
	default:
		return f, f.answer(msg)
	}
	return f, nil
}

func (f *footer) resize(width, height int) {
	f.width, f.height = width, height
	f.composer.Resize(width-1, height/3)
	if f.pager != nil {
		f.pager.Resize(width, height-1)
	}
}

// setCard replaces the card, with none if next is nil. What was typed for the old one moves to the composer.
func (f *footer) setCard(next *card.Card, subject any) {
	if f.card != nil {
		f.composer.Insert(f.card.Draft())
	}
	f.card, f.subject, f.onCard = next, subject, false
}

// aside reports whether letters belong to the composer, and so answer nothing.
func (f *footer) aside() bool { return !f.onCard && !f.composer.Empty() }

// answer gives a message to the card, and to the composer what the card has no use for.
func (f *footer) answer(msg tea.Msg) tea.Cmd {
	result, cmd := f.card.Update(msg, f.aside())
	if result.Verdict != nil {
		given := line{answer: &answer{f.subject, *result.Verdict}}
		if !f.pass(given) {
			f.composer.Insert(given.words())
		}
	}
	for _, unused := range result.Unused {
		f.onCard = false
		f.compose(unused)
	}
	return cmd
}

func (f *footer) compose(msg tea.Msg) {
	key, _ := msg.(tea.KeyPressMsg)
	switch name := key.String(); {
	case name == "enter":
		if !f.composer.Empty() && f.pass(line{text: f.composer.Text()}) {
			f.composer.Clear()
		}
	case name == "ctrl+d" && f.composer.Empty():
		if !f.status.online || !f.pass(line{err: errLeft}) {
			f.leave()
		}
	case name == "tab":
		f.pass(line{text: f.composer.Before(), tab: true})
	case name == "esc":
		if f.status.online { // or it would wait, and end some later turn
			f.pass(line{escape: true})
		}
	default:
		if err := f.composer.Update(msg); err != nil {
			f.pass(line{err: err})
		}
	}
}

// pass gives a line to the attachment, unless too many are waiting.
func (f *footer) pass(entered line) bool {
	select {
	case f.lines <- entered:
		return true
	default:
		return false
	}
}

func (f *footer) openPager(text, then string) {
	f.pager, f.afterPager = pager.New(text, f.width, f.height-1), then
}

func (f *footer) read(msg tea.Msg) {
	switch key, _ := msg.(tea.KeyPressMsg); key.String() {
	case "q", "esc":
		f.pager = nil
		f.pagerClosed <- struct{}{}
	default:
		f.pager.Update(msg)
	}
}

// unsent returns what is typed and has not been entered.
func (f *footer) unsent() []string {
	f.setCard(nil, nil)
	return f.composer.Unsent()
}

// words returns what a person wrote for a line, which must not be lost if it has no effect.
func (l line) words() string {
	switch {
	case l.tab:
		return ""
	case l.answer == nil:
		return l.text
	}
	var parts []string
	for _, labels := range l.answer.verdict.Answers {
		parts = append(parts, strings.Join(labels, ", "))
	}
	return l.answer.verdict.Reason + strings.Join(parts, "\n")
}
