package transcript

import (
	"io"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/diff"
	"rcd/internal/term/markdown"
)

// briefDiff is how many lines are shown of an edit that nobody was asked about.
const briefDiff = 20

// A rendering is the Markdown of the text or thought that was printed last.
type rendering struct {
	markdown.Stream
	stream, prefix string
}

// NewRenderer returns a brief Printer for a person at a terminal. It renders Markdown and diffs, and so prints only
// whole lines; Unfinished has the rest.
func NewRenderer(out io.Writer, styles console.Styles) *Printer {
	p := NewPrinter(out, styles, true)
	p.rendering = &rendering{}
	return p
}

// Unfinished returns the lines of a renderer's last text that may still change, and that it has not printed.
func (p *Printer) Unfinished() string { return prefixed(p.rendering.prefix, p.rendering.Held()) }

// add takes the next piece of a stream, and returns the lines that are final.
func (r *rendering) add(stream, prefix, piece string, styles console.Styles) (lines string) {
	if stream != r.stream {
		lines = r.flush()
		*r = rendering{markdown.Stream{Styles: styles}, stream, prefix}
	}
	return lines + prefixed(prefix, r.Add(piece))
}

func (r *rendering) flush() string {
	if r == nil {
		return ""
	}
	return prefixed(r.prefix, r.Flush())
}

// Asked tells a renderer that a tool call has a request, which shows what it does.
func (p *Printer) Asked(call string) { p.recall(call).asked = true }

// edit returns the start of what a tool call has changed, unless its request has shown that.
func (p *Printer) edit(tool *protocol.Tool, before *shown) string {
	edited := tool.Status == protocol.ToolDone && tool.Detail.Kind == protocol.DetailDiff
	if p.rendering == nil || before.asked || !edited {
		return ""
	}
	body := tool.Detail.Body
	lines := strings.SplitAfterN(body.Text, "\n", briefDiff+1)
	start := strings.Join(lines[:min(len(lines), briefDiff)], "")
	text := rendered(protocol.DetailDiff, start, p.styles)
	if len(start) < len(body.Text) || body.Ref != nil {
		text += paint(p.styles.Faint, restInLog)
	}
	return text
}

// rendered returns the body of a detail in the form that suits its kind.
func rendered(kind protocol.DetailKind, body string, styles console.Styles) string {
	switch kind {
	case protocol.DetailDiff:
		return prefixed(quoted, diff.Colour(strings.ReplaceAll(body, "\r", `\x0d`), styles))
	case protocol.DetailMarkdown:
		return prefixed(quoted, markdown.Render(body, styles))
	}
	return detail(body, nil)
}
