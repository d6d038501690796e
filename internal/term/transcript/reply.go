package transcript

import (
	"context"
	"slices"

	"rcd/internal/client"
	"rcd/internal/protocol"
)

// A Reply is what came of one prompt, with the retries that its check caused.
type Reply struct {
	// Sent is false for a prompt that the transcript lacks.
	Sent bool
	// End closes the last of its turns, if one has ended. Answer is the last text of that turn.
	End    *protocol.Item
	Answer string
	// Followed is set if a later prompt has been sent too.
	Followed bool
}

// ReplyTo reads the reply to the prompt with an id, or with none to the session's first.
func ReplyTo(ctx context.Context, c *client.Client, session, prompt string) (reply Reply, _ error) {
	items, err := since(ctx, c, session, prompt)
	if err != nil {
		return reply, err
	}
	var texts []protocol.Item
	for _, item := range items {
		retry := item.By != nil && *item.By == protocol.CheckActor
		if item.Kind == protocol.KindUser && reply.Sent && !retry {
			reply.Followed = true
			break
		}
		switch {
		case item.Kind == protocol.KindUser:
			reply.Sent, reply.End, texts = true, nil, nil
		case item.Kind == protocol.KindTurnEnd:
			reply.End = &item
		case item.Kind == protocol.KindText && item.Parent == "":
			texts = append(texts, item)
		}
	}
	if len(texts) == 0 {
		return reply, nil
	}
	last := streamOf(texts[len(texts)-1])
	texts = slices.DeleteFunc(texts, func(item protocol.Item) bool { return streamOf(item) != last })
	err = each(ctx, c, texts, func(item protocol.Item) error {
		reply.Answer = item.Text
		return nil
	})
	return reply, err
}

// Output returns what the command of an item printed, or nothing if the transcript no longer has it.
func Output(ctx context.Context, c *client.Client, session, id string) (string, error) {
	items, err := since(ctx, c, session, id)
	if err != nil || len(items) == 0 || items[0].Tool == nil || items[0].Tool.Output == nil {
		return "", err
	}
	output, err := c.Whole(ctx, *items[0].Tool.Output)
	return penCode().ReplaceAllString(output, ""), err
}

// since returns the item with an id and all after it, or nothing if there is no such item. With no id it returns all.
func since(ctx context.Context, c *client.Client, session, id string) (items []protocol.Item, _ error) {
	if id == "" {
		return history(ctx, c, session)
	}
	for args := (protocol.HistoryArgs{Session: session}); ; {
		page, err := client.Call(ctx, c, protocol.History, args)
		if i := slices.IndexFunc(page.Items, func(item protocol.Item) bool { return item.ID == id }); i >= 0 {
			return append(page.Items[i:], items...), nil
		}
		if err != nil || !page.More || len(page.Items) == 0 {
			return nil, err
		}
		items, args.Before = append(page.Items, items...), page.Items[0].Pos
	}
}
