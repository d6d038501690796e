package card

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/plain"
	"rcd/internal/term/transcript"
)

// title names the request, or its present question, on one row.
func (c *Card) title(width int) string {
	title := transcript.Call(c.approval.Tool, c.approval.Summary)
	switch question := c.question(); {
	case c.yesOrNo:
		title = plain.Line(c.approval.Summary)
	case len(c.approval.Questions) > 1:
		title = fmt.Sprintf("%d of %d: %s", len(c.answers)+1, len(c.approval.Questions), plain.Line(question.Text))
	case question != nil:
		title = plain.Line(question.Text)
	}
	return c.styles.Warning.Render(ansi.Truncate("? "+title, width, "…"))
}

// View returns the title, and under it the keys or the field. The keys get their brackets once one would count.
func (c *Card) View(width int) string {
	var parts []string
	switch {
	case c.done:
		parts = []string{c.styles.Faint.Render("answered")}
	case c.writing != "":
		c.field.Prompt = map[string]string{keyReason: "  reason: ", keyWrite: "  answer: "}[c.writing]
		c.field.SetWidth(max(1, width-len(c.field.Prompt)-1))
		return c.title(width) + "\n" + c.field.View() + "\n" + c.styles.Faint.Render("  enter sends · esc goes back")
	case c.guard.held != nil:
		chosen, _ := c.choice(c.guard.held.String())
		parts = []string{c.styles.Strong.Render(chosen.label + "…")}
	default:
		parts = c.keys()
	}
	return c.title(width) + "\n" + fill(parts, width)
}

func (c *Card) keys() (parts []string) {
	for _, offered := range c.choices() {
		switch {
		case slices.Contains(c.picked, offered.option):
			parts = append(parts, c.styles.Good.Render("["+offered.key+"] ✓ "+offered.label))
		case len(c.picked) > 0 && offered.option == "":
		case c.guard.ready && !c.aside || len(c.picked) > 0:
			parts = append(parts, c.styles.Accent.Render("["+offered.key+"]")+" "+offered.label)
		default:
			parts = append(parts, c.styles.Faint.Render(" "+offered.key+"  "+offered.label))
		}
	}
	if len(c.picked) > 0 {
		parts = append(parts, c.styles.Accent.Render("[enter]")+" send")
	}
	return parts
}

// fill puts as many parts on each row as fit.
func fill(parts []string, width int) string {
	const gap = "  "
	rows := []string{""}
	for _, part := range parts {
		if last := rows[len(rows)-1]; last != "" && ansi.StringWidth(last+gap+part) > width {
			rows = append(rows, "")
		}
		rows[len(rows)-1] += ansi.Truncate(gap+part, width, "…")
	}
	return strings.Join(rows, "\n")
}
