package panel

import (
	"context"
	"errors"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/reconnect"
)

// newsFor is how long a new pairing stays announced.
const newsFor = time.Minute

// A panel is the model that Bubble Tea runs. Only Update changes it.
type panel struct {
	view
	Options
	ctx    context.Context
	events <-chan reconnect.Event
	client *client.Client // nil while the daemon is away

	// screen covers the status, and has the keys. It is nil while the status shows.
	screen screen
	// backedOutAt is when attach last ended, or Ctrl-C last closed a screen.
	backedOutAt time.Time
	form        *form // kept, with its prompt, until a session has started
	chosen      bool  // the first screen has been picked
	// attaching is set from the key that attaches until the person is back.
	attaching bool
	// landing counts the commits and merges that are under way.
	landing int

	renewal
	clock clock
	frame string
	// cursor is set by a screen's layout, if it has a place to type at.
	cursor *tea.Cursor

	left    bool
	failure error
}

// A screen is one task that takes the whole terminal.
type screen interface {
	// update takes keys, pastes and the messages of its components.
	update(tea.Msg) tea.Cmd
	// layout returns the rows of the next frame.
	layout() []string
}

func newPanel(ctx context.Context, o Options, events <-chan reconnect.Event, styles console.Styles) *panel {
	return &panel{view: view{styles: styles, owner: o.Owner}, Options: o, ctx: ctx, events: events}
}

func (p *panel) Init() tea.Cmd { return p.listen }

func (p *panel) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	p.now = time.Now().Round(0) // the wall clock, which runs on while the machine sleeps
	var next tea.Cmd
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		p.width, p.height = message.Width, message.Height
	case []reconnect.Event:
		next = p.hear(message)
	case outcome:
		next = message()
	case tea.KeyPressMsg:
		next = p.press(message)
	default:
		next = p.pass(message)
	}
	renewal := p.renewPairing()
	move := p.presentMove()
	p.draw()
	return p, tea.Batch(next, renewal, move, p.clock.set(p.ctx, p.nextChange()))
}

func (p *panel) draw() {
	p.cursor = nil
	var rows []string
	if p.screen == nil {
		rows = p.layout()
	} else {
		rows = p.screen.layout()
	}
	p.frame = strings.Join(p.crop(rows), "\n")
}

func (p *panel) View() tea.View {
	shown := tea.NewView(p.frame)
	shown.AltScreen, shown.Cursor = true, p.cursor
	return shown
}

// open shows a screen, or with nil the status.
func (p *panel) open(s screen) { p.screen = s }

func (p *panel) press(pressed tea.KeyPressMsg) tea.Cmd {
	if key.Matches(pressed, keyRedraw) {
		return tea.ClearScreen
	}
	p.notice = notice{}
	if p.screen != nil && key.Matches(pressed, keyStopDaemon) {
		p.backedOutAt = p.now
	}
	return p.pass(pressed)
}

// pass gives a message to whatever has the keys.
func (p *panel) pass(message tea.Msg) tea.Cmd {
	switch {
	case p.screen != nil:
		return p.screen.update(message)
	case p.move != nil:
		return p.answerMove(message)
	}
	return p.updateStatus(message)
}

func (p *panel) updateStatus(message tea.Msg) tea.Cmd {
	switch pressed, isKey := message.(tea.KeyPressMsg); {
	case !isKey:
	case key.Matches(pressed, keyStopDaemon), key.Matches(pressed, keyDetach) && !p.owner:
		return p.quit()
	case key.Matches(pressed, keyPairing):
		p.pairScreen = !p.pairScreen
	case key.Matches(pressed, keyInvert):
		p.lightTerminal = !p.lightTerminal
	case key.Matches(pressed, keyStart) && p.synced:
		p.openForm()
	case key.Matches(pressed, keyAnswer) && p.synced:
		return p.openRequest()
	case p.listed:
		return p.pressInList(pressed)
	default:
		p.scroll(pressed)
	}
	return nil
}

// pressInList takes a key while the sessions are on the screen. Past either end of the list, the arrows scroll.
func (p *panel) pressInList(pressed tea.KeyPressMsg) tea.Cmd {
	s, found := p.session(p.selected)
	switch {
	case key.Matches(pressed, keyUp) && p.neighbour(-1) != "":
		p.choose(p.neighbour(-1))
	case key.Matches(pressed, keyDown) && p.neighbour(1) != "":
		p.choose(p.neighbour(1))
	case key.Matches(pressed, keyAttach) && found:
		return p.attach(s)
	case key.Matches(pressed, keyReview) && found:
		return p.openReview(s)
	case key.Matches(pressed, keyStop) && found:
		return p.askToStop(s)
	default:
		p.scroll(pressed)
	}
	return nil
}

// tell shows a result until the next key.
func (p *panel) tell(text string) { p.notice = notice{text: text} }

// report shows an error, if there is one, until the next key.
func (p *panel) report(err error) {
	if err != nil {
		p.notice = notice{text: explain(err), bad: true}
	}
}

func explain(err error) string {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok && refusal.Remedy != "" {
		return err.Error() + "\nhint: " + refusal.Remedy
	}
	if errors.Is(err, client.ErrDisconnected) {
		return err.Error() + "\nhint: it may have taken effect, so look before you try again"
	}
	return err.Error()
}
