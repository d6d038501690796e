package transcript

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

// penCode matches the only escape sequences that the daemon leaves in a command's output.
var penCode = pattern.Lazy(`\x1b\[0(;[12])?(;3[1-6])?m`)

// exec prints what is new of a command that a person ran.
func (p *Printer) exec(ctx context.Context, c *client.Client, item protocol.Item, before *shown) error {
	tool := item.Tool
	if before.state == string(tool.Status) && tool.Status != protocol.ToolRunning {
		return nil
	}
	output := tool.Ending
	if tool.Output != nil && (output == "" || !p.brief) {
		var err error
		output, err = c.Whole(ctx, *tool.Output)
		if err != nil {
			return err
		}
	}
	text := p.freshOutput(slices.Collect(strings.Lines(output)), item.Exec.Lines, before)
	if tool.Status != protocol.ToolRunning {
		style := p.styles.Warning
		if tool.Status == protocol.ToolDone {
			style = p.styles.Faint
		}
		text += paint(style, "  ["+plain.Line(execState(item))+"]\n")
		before.printed = nil
	}
	switch {
	case before.state == "":
		text = paint(p.styles.Strong, "$ "+actor(item.By)+": "+hanging(tool.Detail.Body.Text)) + text
	case text == "":
		return nil
	case p.parent != item.ID:
		text = paint(p.styles.Faint, "- more of: "+plain.Line(item.Text)+"\n") + text
	}
	before.state = string(tool.Status)
	err := p.Say(text)
	p.parent = item.ID
	return err
}

// freshOutput takes the last lines of a command's output, which has had total lines. It returns those that have not
// been printed as they now are.
func (p *Printer) freshOutput(lines []string, total int, before *shown) string {
	var out strings.Builder
	first, firstPrinted := total-len(lines), before.lines-len(before.printed)
	if skipped := first - before.lines; skipped > 0 {
		out.WriteString(paint(p.styles.Faint, fmt.Sprintf("  … %d lines are left out\n", skipped)))
	}
	for i, line := range lines {
		old := first + i - firstPrinted
		if old >= len(before.printed) || old >= 0 && before.printed[old] != line {
			out.WriteString("  │ " + p.coloured(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	before.printed, before.lines = lines, total
	return out.String()
}

// coloured makes a line inert but for its colours. It does not count on the daemon, which may be another machine's.
func (p *Printer) coloured(line string) string {
	codes := penCode().FindAllString(line, -1)
	var out strings.Builder
	for i, part := range penCode().Split(line, -1) {
		out.WriteString(plain.Text(part))
		if i < len(codes) && p.styles.Colour {
			out.WriteString(codes[i])
		}
	}
	if len(codes) > 0 && p.styles.Colour {
		out.WriteString(ansi.ResetStyle)
	}
	return out.String()
}

func markdownExec(item protocol.Item) string {
	text := "\n## Command from " + span(actor(item.By)) + ", " + stamp(item.At) + "\n"
	text += markdownDetail(item.Tool.Detail)
	if output := item.Tool.Output; output != nil {
		label := "Output"
		if item.Exec.Dropped > 0 {
			label = fmt.Sprintf("Output, without its first %d lines", item.Exec.Dropped)
		}
		text += labelled(label, penCode().ReplaceAllString(output.Text, ""))
	}
	return text + "\n" + span(execState(item)) + "\n"
}

func execState(item protocol.Item) string {
	switch {
	case item.Exec.Exit != nil:
		return item.Exec.Exit.Text
	case item.Tool.Status == protocol.ToolRunning:
		return "Running"
	}
	return "Result unknown" // after a repair of the journal
}
