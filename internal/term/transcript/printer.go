package transcript

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/markdown"
)

const (
	// remembered bounds what a Printer keeps. An older item that changes prints whole again.
	remembered = 4096
	// A brief Printer shows this much of a tool's output.
	briefLines = 8
	briefBytes = 1024
	restInLog  = "  … rcd log shows the rest\n"
)

// A Printer turns snapshots of items into text that only grows: each prints
// what its last one did not.
type Printer struct {
	out    io.Writer
	styles console.Styles
	brief  bool
	// rendering is nil unless NewRenderer made the Printer.
	rendering *rendering
	// asked holds what open approvals are about to show, which their tool calls then leave out.
	asked []string

	seed  maphash.Seed
	shown map[string]*shown
	order []string
	// stream is the text or thought that was printed last, and midLine says
	// that its line is unfinished.
	stream  string
	midLine bool
	// parent is the tool call that was printed last, or whose sub-agent's work was.
	parent string
}

type shown struct {
	length int    // of the text printed
	sum    uint64 // of the same, to notice a rewrite
	state  string
	doubt  bool
	// asked says that a tool call has had a request.
	asked bool
	// call is the summary of a tool call, which heads the work of its sub-agent.
	call string
	// printed is the end of a running command's output as it was last seen, and lines the number of its last line.
	printed []string
	lines   int
}

// NewPrinter returns a Printer. A brief one shows only the start of tools' output.
func NewPrinter(out io.Writer, styles console.Styles, brief bool) *Printer {
	return &Printer{out: out, styles: styles, brief: brief, seed: maphash.MakeSeed(), shown: map[string]*shown{}}
}

// Say prints whole lines of rcd's own.
func (p *Printer) Say(lines string) error {
	if p.midLine {
		lines = "\n" + lines
	}
	p.stream, p.parent, p.midLine = "", "", false
	_, err := io.WriteString(p.out, p.rendering.flush()+lines)
	return err
}

// Item prints what is new in a snapshot. After an error it may be given again.
func (p *Printer) Item(ctx context.Context, c *client.Client, item protocol.Item) error {
	text, err := c.Whole(ctx, protocol.Body{Text: item.Text, Ref: item.TextRef})
	if err != nil {
		return err
	}
	before := p.recall(item.ID)
	if item.Exec != nil && item.Tool != nil {
		return p.exec(ctx, c, item, before)
	}
	if item.Parent == "" && (item.Kind == protocol.KindText || item.Kind == protocol.KindThinking) {
		return p.prose(item, text, before)
	}
	lines, state, err := p.describe(ctx, c, item, text, before)
	if err != nil {
		return err
	}
	if state == before.state {
		lines = ""
	}
	if item.DeliveryUnknown && !before.doubt {
		lines += paint(p.styles.Warning,
			"! delivery unknown; the agent may not have received: "+plain.Short(text, 60)+"\n")
	}
	before.state, before.doubt = state, item.DeliveryUnknown
	if lines == "" {
		return nil
	}
	if item.Tool != nil {
		before.call = plain.Line(text)
	}
	err = p.Say(p.nest(item.Parent, lines))
	p.parent = cmp.Or(item.Parent, item.ID)
	return err
}

// nest puts a sub-agent's lines under its call, which it names again if something has come between.
func (p *Printer) nest(parent, lines string) string {
	if parent == "" {
		return lines
	}
	var out strings.Builder
	if parent != p.parent {
		out.WriteString(paint(p.styles.Faint, "* in "+cmp.Or(p.recall(parent).call, "a sub-agent")+"\n"))
	}
	for line := range strings.Lines(lines) {
		out.WriteString("  ┆ " + line)
	}
	return out.String()
}

func (p *Printer) recall(id string) *shown {
	if p.shown[id] == nil {
		if len(p.order) == remembered {
			delete(p.shown, p.order[0])
			p.order = p.order[1:]
		}
		p.shown[id] = &shown{}
		p.order = append(p.order, id)
	}
	return p.shown[id]
}

// prose continues a text or thought where it left off.
func (p *Printer) prose(item protocol.Item, text string, before *shown) error {
	if item.Streaming {
		text = strings.TrimSuffix(text, "\r") // it may be half of a CRLF
	}
	if before.length > 0 && (before.length > len(text) || maphash.String(p.seed, text[:before.length]) != before.sum) {
		if err := p.Say(paint(p.styles.Faint, "- corrected to:\n")); err != nil {
			return err
		}
		before.length = 0
		if p.rendering != nil {
			p.rendering.stream = "" // so that a block of code in the old text ends
		}
	}
	fresh := text[before.length:]
	before.length, before.sum = len(text), maphash.String(p.seed, text)
	if fresh == "" {
		return nil
	}
	prefix := indent
	if item.Kind == protocol.KindThinking {
		prefix = "  ~ "
	}
	if p.rendering != nil {
		p.parent = ""
		_, err := io.WriteString(p.out, p.rendering.add(streamOf(item), prefix, fresh, p.styles))
		return err
	}
	var out strings.Builder
	if stream := streamOf(item); stream != p.stream {
		if p.midLine {
			out.WriteString("\n")
		}
		p.stream, p.parent, p.midLine = stream, "", false
	}
	for line := range strings.Lines(plain.Text(fresh)) {
		if !p.midLine && line != "\n" {
			out.WriteString(prefix)
		}
		out.WriteString(line)
		p.midLine = !strings.HasSuffix(line, "\n")
	}
	_, err := io.WriteString(p.out, out.String())
	return err
}

// streamOf is the same for all the parts of one text or thought.
func streamOf(item protocol.Item) string {
	if item.Group != "" {
		return "group " + item.Group
	}
	return "item " + item.ID
}

// describe returns an item's lines, and a state that changes when they are worth printing again.
func (p *Printer) describe(
	ctx context.Context, c *client.Client, item protocol.Item, text string, before *shown,
) (lines, state string, err error) {
	switch {
	case item.Kind == protocol.KindUser:
		prompt := text + attached(item.Attachments) + fromEditor(item.Editor)
		return paint(p.styles.Strong, "> "+actor(item.By)+": "+hanging(prompt)), "sent", nil
	case item.Kind == protocol.KindText && p.rendering != nil:
		return prefixed(indent, markdown.Render(text, p.styles)), "said", nil
	case item.Kind == protocol.KindText:
		return block(indent, text), "said", nil
	case item.Kind == protocol.KindTasks:
		lines = tasks(item.Tasks)
		return lines, lines, nil
	case item.Tool != nil:
		lines, err = p.tool(ctx, c, item.Tool, text, before)
		return lines, string(item.Tool.Status), err
	case item.Approval != nil:
		lines, err = p.approval(ctx, c, *item.Approval)
		return lines, string(item.Approval.State), err
	case item.Turn != nil:
		style := p.styles.Faint
		if item.Turn.Outcome != protocol.TurnDone {
			style = p.styles.Warning
		}
		return paint(style, turnEnd(item.Turn, text)), string(item.Turn.Outcome), nil
	}
	return paint(p.styles.Level(item.Level), "! "+hanging(text)), fmt.Sprint(maphash.String(p.seed, text)), nil
}

func (p *Printer) tool(
	ctx context.Context, c *client.Client, tool *protocol.Tool, summary string, before *shown,
) (string, error) {
	style := p.styles.Faint
	if tool.Status != protocol.ToolRunning && tool.Status != protocol.ToolDone {
		style = p.styles.Warning
	}
	lines := "* " + Call(tool.Name, summary) + " " + style.Render("["+plain.Line(string(tool.Status))+"]") + "\n"
	lines += p.edit(tool, before)
	if before.state == "" && !p.brief {
		body, err := c.Whole(ctx, tool.Detail.Body)
		if err != nil {
			return "", err
		}
		if tool.Status != protocol.ToolRunning || !slices.Contains(p.asked, body) {
			lines += detail(body, tool.Detail.Notes)
		}
	}
	if tool.Output == nil {
		return lines, nil
	}
	if !p.brief {
		output, err := c.Whole(ctx, *tool.Output)
		return lines + block("  → ", output), err
	}
	start := strings.SplitAfterN(plain.Head(tool.Output.Text, briefBytes), "\n", briefLines+1)
	output := strings.Join(start[:min(len(start), briefLines)], "")
	lines += paint(p.styles.Faint, block("  → ", output))
	if len(output) < len(tool.Output.Text) || tool.Output.Ref != nil {
		lines += paint(p.styles.Faint, restInLog)
	}
	return lines, nil
}

func (p *Printer) approval(ctx context.Context, c *client.Client, approval protocol.Approval) (string, error) {
	if approval.State == protocol.ApprovalOpen {
		return Approval(ctx, c, approval)
	}
	state := string(approval.State)
	if approval.Verdict == protocol.Reply {
		state = "answered"
	}
	lines := "? " + Call(approval.Tool, approval.Summary) + " [" + plain.Line(state)
	if approval.By != nil {
		lines += " by " + actor(approval.By)
	}
	lines += "]\n" + block(indent, approval.Reason)
	for _, answer := range approval.Answers {
		lines += block(indent+"→ ", strings.Join(answer, ", "))
	}
	if approval.Verdict == protocol.AllowAlways && approval.Rule != nil {
		lines += block(indent+"saved: ", approval.Rule.Text)
	}
	if approval.Edited == nil {
		return lines, nil
	}
	edited, err := c.Whole(ctx, approval.Edited.Body)
	return lines + indent + "edited to:\n" + detail(edited, approval.Edited.Notes), err
}

// hanging is block for text that goes on from a line already begun.
func hanging(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(block(indent, text), indent), "\n") + "\n"
}

// paint styles lines one by one, since lipgloss pads a block to its widest line.
func paint(style lipgloss.Style, lines string) string {
	var out strings.Builder
	for line := range strings.Lines(lines) {
		out.WriteString(style.Render(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}
