// Package transcript turns a session's items into inert text. Only rcd's own
// lines start at the left edge, so that an agent cannot imitate one.
package transcript

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

const (
	indent = "  "
	quoted = "  │ "
)

// Code is a short name for an open approval. Nobody can know it before the request is shown, so nothing typed ahead,
// or meant for another request, can answer.
func Code(approval protocol.Approval) string {
	sum := sha256.Sum256([]byte(approval.ID))
	return fmt.Sprintf("%x", sum[:3])[:5]
}

// Approval returns the whole of a request, however long, ending in a newline.
func Approval(ctx context.Context, c *client.Client, approval protocol.Approval) (string, error) {
	return request(ctx, c, approval, func(body string) string { return detail(body, nil) })
}

// Request is Approval for a person at a terminal: a diff has its colours, and a plan's Markdown is rendered.
func Request(ctx context.Context, c *client.Client, approval protocol.Approval, styles console.Styles) (string, error) {
	text, err := request(ctx, c, approval, func(body string) string {
		return rendered(approval.Detail.Kind, body, styles)
	})
	if err != nil {
		return "", err
	}
	heading, rest, _ := strings.Cut(text, "\n")
	return styles.Warning.Render(heading) + "\n" + rest, nil
}

func request(
	ctx context.Context, c *client.Client, approval protocol.Approval, render func(body string) string,
) (string, error) {
	var within string
	if approval.Delegate != "" {
		within = indent + "from a sub-agent: " + plain.Line(approval.Delegate) + "\n"
	}
	if approval.Kind == protocol.AskQuestion {
		text := "? the agent asks\n" + within
		for _, question := range approval.Questions {
			text += Question(question)
		}
		return text, nil
	}
	body, err := c.Whole(ctx, approval.Detail.Body)
	if err != nil {
		return "", fmt.Errorf("fetch approval %s: %w", approval.ID, err)
	}
	text := fmt.Sprintf("? %s wants approval, in %s\n", plain.Line(approval.Tool), plain.Line(approval.Dir))
	if approval.Kind == protocol.AskPlan {
		text = "? the agent proposes a plan\n"
	} else if approval.Tool == protocol.NetworkTool {
		text = "? " + plain.Line(approval.Summary) + "\n"
	}
	text += within + render(body) + detail("", approval.Detail.Notes)
	if approval.Warning != "" {
		text += block(indent+"! ", approval.Warning)
	}
	if approval.Rule != nil {
		text += Rule(*approval.Rule)
	}
	return text, nil
}

func detail(body string, notes []string) string {
	// A shell keeps the carriage return of a CRLF, so it must show.
	text := block(quoted, strings.ReplaceAll(body, "\r", `\x0d`))
	for _, note := range notes {
		text += block(indent, note)
	}
	return text
}

// block makes text inert and starts each of its lines with prefix.
func block(prefix, text string) string { return prefixed(prefix, plain.Text(text)) }

// prefixed is block for text that is inert already.
func prefixed(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(prefix + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}

// Stderr returns an agent's last lines on its standard error.
func Stderr(lines []string) string {
	if len(lines) == 0 {
		return "- the agent has written nothing to stderr\n"
	}
	return "- the agent's stderr:\n" + block(quoted, strings.Join(lines, "\n"))
}
