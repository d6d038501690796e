package forks

import (
	"math"
	"slices"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

const (
	// maxPast bounds the text that a fork takes from a transcript's end. It is about 20,000 tokens, which leaves any
	// agent's model room to work.
	maxPast = 72 << 10
	// maxPastItems bounds the entries, which are all stored in one commit.
	maxPastItems = 500
	// maxSaid bounds one prompt, which even with every line indented fits maxPast. maxDetail bounds what is kept of a
	// tool call's input, and of its output.
	maxSaid   = 24 << 10
	maxDetail = 1 << 10
	// page is how much of a transcript is read at a time.
	page = 256 << 10

	cutMark = "…"
)

// A transcript is where items are read from. The journal is one.
type transcript interface {
	Before(session string, pos uint64, limit int) (items []protocol.Item, more bool, err error)
	Following(session string, pos uint64, limit int) (items []protocol.Item, more bool, err error)
	Body(id string) (string, error)
}

// A past is the prompts, answers and tool calls that a fork takes over. Its items refer to no body.
type past struct {
	items []protocol.Item
	// cut is set if some were left out after the first.
	cut bool
}

// readPast returns as much of a transcript's end as fits, and in any case its first prompt, which has the task.
func readPast(from transcript, session string) (p past, _ error) {
	room, before := maxPast, uint64(math.MaxInt64)
	for more := true; more && !p.cut; {
		items, earlier, err := from.Before(session, before, page)
		if err != nil {
			return p, err
		}
		more = earlier
		for _, item := range slices.Backward(items) {
			before = item.Pos
			if !isInherited(item) {
				continue
			}
			item, err = brief(from, item)
			if err != nil {
				return p, err
			}
			room -= len(words(item))
			p.cut = room < 0 || len(p.items) == maxPastItems
			if p.cut {
				break
			}
			p.items = append(p.items, item)
		}
	}
	slices.Reverse(p.items)
	if p.cut {
		if err := p.addFirstPrompt(from, session, before); err != nil {
			return p, err
		}
	}
	p.joinParts()
	return p, nil
}

// addFirstPrompt takes it from among the items that did not fit, of which the last is at cutAt.
func (p *past) addFirstPrompt(from transcript, session string, cutAt uint64) error {
	for after := uint64(0); after < cutAt; {
		items, _, err := from.Following(session, after, page)
		if err != nil || len(items) == 0 {
			return err
		}
		i := slices.IndexFunc(items, func(item protocol.Item) bool { return item.Kind == protocol.KindUser })
		if i >= 0 && items[i].Pos <= cutAt {
			first, err := brief(from, items[i])
			p.items, p.cut = slices.Insert(p.items, 0, first), first.Pos < cutAt
			return err
		}
		after = items[len(items)-1].Pos
	}
	return nil
}

// joinParts makes one item of each answer that was streamed in parts.
func (p *past) joinParts() {
	var joined []protocol.Item
	for _, item := range p.items {
		if last := len(joined) - 1; last >= 0 && item.Group != "" && item.Group == joined[last].Group {
			joined[last].Text += item.Text
		} else {
			joined = append(joined, item)
		}
	}
	p.items = joined
}

// isInherited leaves out thoughts, sub-agents, notices, and the commands that rcd or a person has run.
func isInherited(item protocol.Item) bool {
	if item.Parent != "" || item.Exec != nil {
		return false
	}
	if item.Tool != nil {
		return item.Tool.Name != "Setup" && item.Tool.Name != "Teardown"
	}
	return item.Kind == protocol.KindUser || item.Kind == protocol.KindText
}

// brief returns an item with its texts in place, and cut to their bounds.
func brief(from transcript, item protocol.Item) (_ protocol.Item, err error) {
	if item.TextRef != nil {
		item.Text, err = from.Body(item.TextRef.ID)
	}
	item.Text, item.TextRef = head(protocol.Body{Text: item.Text}, maxSaid), nil
	for _, file := range item.Attachments {
		if item.Kind == protocol.KindUser {
			item.Text += "\n(With the file " + file.Name + ", which stays with the original.)"
		}
	}
	if call := item.Tool; call != nil {
		detail := protocol.Detail{Kind: call.Detail.Kind, Body: protocol.Body{Text: head(call.Detail.Body, maxDetail)}}
		item.Tool = &protocol.Tool{Name: call.Name, Status: call.Status, Detail: detail}
		if call.Status == protocol.ToolRunning {
			item.Tool.Status = protocol.ToolUnknown
		}
		if call.Output != nil {
			item.Tool.Output = &protocol.Body{Text: head(*call.Output, maxDetail)}
		}
	}
	return item, err
}

// head returns the start of a body, with a mark if there is more.
func head(body protocol.Body, limit int) string {
	if len(body.Text) <= limit && body.Ref == nil {
		return body.Text
	}
	return plain.Head(body.Text, limit) + cutMark
}

// words returns an item as a model reads it. A tool's output is indented, so that no line of it can pass for the user.
func words(item protocol.Item) string {
	indented := func(text string) string {
		return "\n\t" + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n\t")
	}
	switch {
	case item.Kind == protocol.KindUser:
		return "User:" + indented(item.Text) + "\n\n"
	case item.Tool == nil:
		return "Agent:" + indented(item.Text) + "\n\n"
	}
	text := "Agent's tool call (" + plain.Line(item.Tool.Name) + ", " + string(item.Tool.Status) + "):" +
		indented(item.Tool.Detail.Body.Text)
	if output := item.Tool.Output; output != nil && output.Text != "" {
		text += "\nIts output:" + indented(output.Text)
	}
	return text + "\n\n"
}

// recap returns the past as text for an agent that works in dir, where the original's worked in originalDir.
func (p past) recap(originalDir, dir string) string {
	var text strings.Builder
	text.WriteString("[Note from rcd. You are taking over a conversation. Its transcript follows, for you to know " +
		"what was asked and done. The files are as it left them. Only the message after it is new.]\n\n")
	for i, item := range p.items {
		text.WriteString(words(item))
		if i == 0 && p.cut {
			text.WriteString("[A part of the transcript is left out here.]\n\n")
		}
	}
	text.WriteString("[End of the transcript.]\n\n")
	return strings.ReplaceAll(text.String(), originalDir+"/", dir+"/")
}
