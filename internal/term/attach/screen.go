package attach

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"rcd/internal/protocol"
	"rcd/internal/term/composer"
	"rcd/internal/term/console"
)

const (
	// mostWaiting is how many entered lines can wait for the daemon. The next stays in the composer.
	mostWaiting = 64
	// mostHeld is how much output is kept while the pager covers the screen. The rest waits in the daemon.
	mostHeld = 1 << 20
)

// A screen is the attachment's handle on a Bubble Tea program, which takes the keys and draws the footer. The
// transcript is printed above that for good, so the terminal's own scrolling, search and selection work on it. The
// program has a goroutine of its own, so typing and Ctrl-C never wait for the daemon.
type screen struct {
	// lines carries what the person has entered.
	lines chan line
	// pagerClosed signals that the person has closed what page showed.
	pagerClosed chan struct{}

	out     *os.File
	styles  console.Styles
	program *tea.Program
	footer  *footer // the program's, until ended is closed
	ended   chan struct{}
	err     error

	status status
	paging bool
	held   strings.Builder
}

// openScreen takes over a terminal. The context that it returns ends when the person leaves or the terminal fails.
func openScreen(
	ctx context.Context, in, out *os.File, styles console.Styles, field *composer.Composer,
) (*screen, context.Context) {
	ctx, leave := context.WithCancel(ctx)
	s := &screen{
		lines: make(chan line, mostWaiting), pagerClosed: make(chan struct{}, 1), ended: make(chan struct{}),
		out: out, styles: styles,
	}
	s.footer = &footer{lines: s.lines, pagerClosed: s.pagerClosed, leave: leave, styles: styles, composer: field}
	s.footer.resize(console.Size(out))
	s.program = console.NewProgram(s.footer, in, out, styles)
	go func() {
		defer close(s.ended)
		defer leave()
		_, s.err = s.program.Run()
	}()
	return s, ctx
}

// close gives the terminal back, and prints what was typed and never sent.
func (s *screen) close() error {
	s.change(func(f *footer) tea.Cmd {
		f.closed = true
		return tea.Quit
	})
	<-s.ended
	var text string
	for _, row := range console.Wrap(s.held.String(), s.footer.width-1) {
		text += row + "\n"
	}
	for len(s.lines) > 0 {
		text += notSent((<-s.lines).words())
	}
	for _, unsent := range s.footer.unsent() {
		text += notSent(unsent)
	}
	_, _ = s.out.WriteString(text) // a terminal that is gone takes nothing
	if s.err != nil {
		return fmt.Errorf("use the terminal: %w", s.err)
	}
	return nil
}

func notSent(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return "- not sent: " + indented(text)
}

// change runs c in the program's goroutine, after all that has been printed.
func (s *screen) change(c change) { s.program.Send(c) }

// Write prints whole lines above the footer.
func (s *screen) Write(lines []byte) (int, error) {
	if s.paging {
		return s.held.Write(lines)
	}
	width, height := console.Size(s.out)
	// Bubble Tea makes room by moving the cursor, so one print must fit on the screen together with the footer.
	for rows := range slices.Chunk(console.Wrap(string(lines), width-1), printRows(height)) {
		s.program.Println(ansi.ResetStyle + strings.Join(rows, "\n")) // it would skip an empty text
	}
	return len(lines), nil
}

// printRows is how many of a screen's rows the footer leaves free.
func printRows(height int) int { return max(height/3, 1) }

func (s *screen) setStatus(now status) {
	if now == s.status {
		return
	}
	s.status = now
	s.change(func(f *footer) tea.Cmd {
		f.status = now
		return nil
	})
}

// page covers the screen with a text until pagerClosed signals. Call resume then.
func (s *screen) page(text, then string) {
	s.paging = true
	s.change(func(f *footer) tea.Cmd {
		f.openPager(text, then)
		return nil
	})
}

// full reports whether no more output should come until the pager is closed.
func (s *screen) full() bool { return s.held.Len() > mostHeld }

// resume prints what came while the pager was open.
func (s *screen) resume() {
	held := s.held.String()
	s.paging = false
	s.held.Reset()
	_, _ = s.Write([]byte(held))
}

func (s *screen) compose(edit func(*composer.Composer)) {
	s.change(func(f *footer) tea.Cmd {
		edit(f.composer)
		return nil
	})
}

func (s *screen) insert(prompt string) {
	s.compose(func(c *composer.Composer) { c.InsertPrompt(prompt) })
}

// replace changes the word at the cursor, unless the text up to the cursor is no longer before.
func (s *screen) replace(before, word, with string) {
	s.compose(func(c *composer.Composer) { c.Replace(before, word, with) })
}

// remember puts the prompts among items in the history, so that it reaches back past this attachment.
func (s *screen) remember(items []protocol.Item) {
	var prompts []string
	for _, item := range items {
		if item.Kind == protocol.KindUser && item.TextRef == nil && item.Text != "" {
			prompts = append(prompts, item.Text)
		}
	}
	s.compose(func(c *composer.Composer) { c.Remember(prompts) })
}
