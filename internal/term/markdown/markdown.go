// Package markdown renders an agent's Markdown for a terminal, as inert text. It goes line by line, so that what has
// streamed in can be printed for good, and it hides nothing but marks: a link shows its address, and HTML stays text.
package markdown

import (
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/term/console"
)

const (
	// A line is broken at longestLine bytes, and a table ends at longestTable, since each is held until it is whole.
	longestLine  = 16 << 10
	longestTable = 64 << 10
	// codeIndent sets a block of code off from prose.
	codeIndent = "  "
)

var (
	fenceLine = pattern.Lazy("^\\s*(?:(```+)([^`]*)|(~~~+)(.*))$")
	ruleLine  = pattern.Lazy(`^ {0,3}(?:---+|\*\*\*+|___+)\s*$`)
	// marks matches what may begin a line of prose: indentation, quotation marks, a bullet, a heading's marks, and more
	// indentation. None of that may reach the parser, which drops an indented line.
	marks = pattern.Lazy(`^([ \t]*)((?:> ?)*)([-*+] +)?(#{1,6} +)?([ \t]*)`)
)

// A Stream renders a text that comes in pieces. Set Styles, and it is ready.
type Stream struct {
	Styles console.Styles

	line  string // the start of a line whose end has not come
	table string // the lines so far of what may be a table
	fence string // the marks that opened the block of code which the text is in
}

// Render returns a whole text's lines.
func Render(text string, styles console.Styles) string {
	s := Stream{Styles: styles}
	lines := s.Add(text)
	return lines + s.Flush()
}

// Add takes the next piece, and returns the lines that nothing later can change.
func (s *Stream) Add(piece string) string {
	var out strings.Builder
	rest := s.line + plain.Text(piece)
	for {
		head := plain.Head(rest, longestLine)
		line, _, whole := strings.Cut(head, "\n")
		if !whole && head == rest {
			s.line = rest
			return out.String()
		}
		rest = strings.TrimPrefix(rest[len(line):], "\n")
		out.WriteString(s.take(line))
	}
}

// Held returns the lines that Flush would, and leaves them open to change.
func (s *Stream) Held() string {
	trial := *s
	return trial.Flush()
}

// Flush returns all that is held. A block of code stays open, for a text that goes on after an interruption.
func (s *Stream) Flush() (lines string) {
	if s.line != "" {
		lines = s.take(s.line)
		s.line = ""
	}
	return lines + s.endTable()
}

func (s *Stream) take(line string) string {
	if s.fence == "" && strings.HasPrefix(strings.TrimSpace(line), "|") && len(s.table) < longestTable {
		s.table += strings.TrimSpace(line) + "\n"
		return ""
	}
	return s.endTable() + s.render(line) + "\n"
}

func (s *Stream) render(line string) string {
	var fence, info string
	if found := fenceLine().FindStringSubmatch(line); found != nil {
		fence, info = found[1]+found[3], strings.TrimSpace(found[2]+found[4])
	}
	switch {
	case s.fence == "" && fence != "":
		s.fence = fence
		return s.Styles.Faint.Render("┌ " + info)
	case s.fence != "" && strings.HasPrefix(fence, s.fence) && info == "":
		s.fence = ""
		return s.Styles.Faint.Render("└")
	case s.fence != "":
		return codeIndent + s.Styles.Accent.Render(line)
	case ruleLine().MatchString(line):
		return s.Styles.Faint.Render("────────")
	}
	return s.prose(line)
}

func (s *Stream) prose(line string) string {
	found := marks().FindStringSubmatch(line)
	lead, quotes, bullet, heading := found[1], found[2], found[3], found[4]
	lead += strings.Repeat("┆ ", strings.Count(quotes, ">"))
	if bullet != "" {
		lead += "• "
	}
	style := s.unstyled()
	if heading != "" {
		style = s.Styles.Strong
	}
	if !s.Styles.Colour {
		lead += heading
	}
	lead += found[5]
	source := []byte(line[len(found[0]):])
	return lead + s.inline(lineParser().Parse(source), source, style)
}
