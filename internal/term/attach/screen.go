package attach

import (
	"context"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/plain"
	"rcd/internal/term/console"
)

// A screen prints output above the line being typed. It redraws two rows, that line and the last unfinished row of
// output, and keeps both narrower than the terminal so that they never wrap.
type screen struct {
	out    *os.File
	styles console.Styles

	mu      sync.Mutex
	editor  editor
	prompt  string
	partial string // the last row of an unfinished line of output
	closed  bool
}

func openScreen(out *os.File, styles console.Styles) *screen {
	_, _ = out.WriteString(ansi.SetBracketedPasteMode)
	return &screen{out: out, styles: styles}
}

func (s *screen) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	_, _ = s.out.WriteString("\r" + ansi.EraseLineRight + ansi.ResetBracketedPasteMode)
}

// edit turns keys into lines until ctx ends. Typing goes on while entered lines wait.
func (s *screen) edit(ctx context.Context, terminal *console.Console) <-chan line {
	lines := make(chan line, 16)
	go func() {
		for {
			var keys []byte
			select {
			case <-ctx.Done():
				return
			case <-terminal.Resized:
			case keys = <-terminal.Keys:
			}
			s.mu.Lock()
			entered := s.editor.receive(keys)
			_ = s.drawLocked("")
			s.mu.Unlock()
			for _, typed := range entered {
				select {
				case lines <- typed:
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	return lines
}

func (s *screen) setPrompt(prompt string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if prompt != s.prompt {
		s.prompt = prompt
		_ = s.drawLocked("")
	}
}

func (s *screen) insert(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.editor.insert(text)
	_ = s.drawLocked("")
}

// replace changes the word at the cursor, unless the text up to the cursor is no longer before.
func (s *screen) replace(before, word, with string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := &s.editor; string(e.text[:e.cursor]) == before {
		e.erase(e.cursor-utf8.RuneCountInString(word), e.cursor)
		e.insert(with)
		_ = s.drawLocked("")
	}
}

func (s *screen) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(text), s.drawLocked(string(text))
}

func (s *screen) drawLocked(text string) error {
	if s.closed {
		return nil
	}
	width, _ := console.Size(s.out)
	width = max(width-1, 8) // the last column would wrap
	var frame strings.Builder
	frame.WriteString("\r" + ansi.EraseLineRight)
	if s.partial != "" {
		frame.WriteString(ansi.CursorUp(1) + ansi.EraseLineRight)
	}
	for line := range strings.Lines(s.partial + strings.ReplaceAll(text, "\t", "    ")) {
		line, finished := strings.CutSuffix(line, "\n")
		for _, row := range console.Wrap(line+"\n", width) {
			frame.WriteString(row + "\r\n")
			s.partial = row
		}
		if finished {
			s.partial = ""
		}
	}
	frame.WriteString(s.inputRow(width))
	_, err := s.out.WriteString(frame.String())
	return err
}

// inputRow shows the part of the line that is around the cursor, and leaves the cursor there.
func (s *screen) inputRow(width int) string {
	visible := func(text []rune) string {
		return strings.NewReplacer("\n", "↵", "\t", " ").Replace(plain.Text(string(text)))
	}
	prompt := ansi.Truncate(s.prompt, width/2, "…] ")
	room := width - ansi.StringWidth(prompt)
	text, cursor := s.editor.text, s.editor.cursor
	before := visible(text[max(0, cursor-width):cursor])
	if over := ansi.StringWidth(before) - room; over > 0 {
		before = ansi.TruncateLeft(before, over+2, "…")
	}
	after := visible(text[cursor:min(len(text), cursor+width)])
	after = ansi.Truncate(after, max(0, room-ansi.StringWidth(before)), "")
	return s.styles.Faint.Render(prompt) + before + after + strings.Repeat("\b", ansi.StringWidth(after))
}
