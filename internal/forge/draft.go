package forge

import (
	"context"
	"fmt"
	"strings"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

const (
	// draftLimit covers the start of an agent and one answer of its model.
	draftLimit = 3 * time.Minute
	// The model has the conversation too, so the start of a long diff is enough.
	maxDiff  = 24 << 10
	maxFiles = 8 << 10
)

// draft asks the session's own agent, since that knows why the changes were made.
func (f *Forge) draft(call *server.Call, s Session, args protocol.DraftArgs) (drafted protocol.Drafted, _ error) {
	if !s.Record().Can(protocol.CanDraft) {
		return drafted, session.ErrCannotDraft
	}
	tooSlow := protocol.Errorf(protocol.CodeFailed, "the agent drafted nothing in time").Fix("try again")
	ctx, cancel := context.WithTimeoutCause(call.Ctx, draftLimit, tooSlow)
	defer cancel()
	question, err := questionFor(ctx, s, args)
	if err != nil {
		return drafted, err
	}
	if err := s.Resume(func(*session.Change) error { return nil }); err != nil {
		return drafted, err
	}
	err = f.await(ctx, s, func(r *session.Record) bool { return r.State != protocol.Starting })
	if err != nil {
		return drafted, err
	}
	if err := s.Update(func(c *session.Change) error { return c.AskAside(call.ID, question) }); err != nil {
		return drafted, err
	}
	ours := func(r *session.Record) bool { return r.Run != nil && r.Run.Aside != nil && r.Run.Aside.ID == call.ID }
	waited := f.await(ctx, s, func(r *session.Record) bool { return !ours(r) || r.Run.Aside.Answered })
	if waited != nil && f.Life.Closing() { // the agent lives on, and a repeat of the command takes its answer
		return drafted, server.ErrClosing
	}
	var failure string
	err = s.Update(func(c *session.Change) error {
		if !ours(c.Record) {
			return protocol.Errorf(protocol.CodeConflict, "the agent stopped, or was asked for another draft").
				Fix("try again")
		}
		drafted, failure = parseDraft(c.Run.Aside.Text), c.Run.Aside.Failure
		c.Run.Aside = nil
		if drafted.Title != "" {
			c.Answer(call.ID, drafted)
		}
		return nil
	})
	switch {
	case err != nil || drafted.Title != "":
		return drafted, err
	case waited != nil:
		return drafted, waited
	case failure == "":
		failure = "its answer was empty"
	}
	return drafted, protocol.Errorf(protocol.CodeFailed, "the agent drafted nothing: %s", failure).Fix("try again")
}

func (f *Forge) await(ctx context.Context, s Session, met func(*session.Record) bool) error {
	for {
		changed := f.Sessions.NextChange()
		if met(s.Record()) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// questionFor shows the model the changes, since a person may have edited or reverted what it remembers.
func questionFor(ctx context.Context, s Session, args protocol.DraftArgs) (string, error) {
	tree, err := s.Tree()
	if err != nil {
		return "", err
	}
	review, err := tree.Review(ctx, 0)
	if err != nil {
		return "", err
	}
	whole := args.PullRequest || args.Squash || review.Uncommitted == 0 || review.Merging
	var files []string
	for _, file := range review.Files {
		if whole || file.Uncommitted {
			files = append(files, string(file.Status)+" "+file.Path)
		}
	}
	files = append(files, review.Withdrawn...)
	if len(files) == 0 {
		return "", protocol.Errorf(protocol.CodeConflict, "the session has no changes to describe")
	}
	span := protocol.PatchArgs{From: review.From, To: review.To}
	if head, _, _ := tree.Head(ctx); head != "" && !whole && !tree.InPlace {
		span.From = head
	}
	patch, err := tree.Patch(ctx, span)
	if err != nil {
		return "", err
	}
	wanted := "a git commit message for these changes: a subject of at most 72 characters, a blank line, and a short " +
		"body that says why"
	if args.PullRequest {
		wanted = "a pull request for these changes: a title of at most 72 characters, a blank line, and a " +
			"description in Markdown of what changes, why, and how it was checked. Claim no check that was not run"
	}
	const format = "Write %s. Follow the project's conventions where you know them. " +
		"Answer with that text alone.\n\n%s\n\n%s"
	return fmt.Sprintf(format, wanted, quote(strings.Join(files, "\n"), maxFiles), quote(patch.Text, maxDiff)), nil
}

// parseDraft takes off the fence or the heading in which models like to give a text.
func parseDraft(answer string) protocol.Drafted {
	text := strings.TrimSpace(strings.ReplaceAll(answer, "\r\n", "\n"))
	if strings.HasPrefix(text, "```") && strings.HasSuffix(text, "```") {
		_, text, _ = strings.Cut(strings.TrimRight(text, "`"), "\n")
	}
	title, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if heading, isHeading := strings.CutPrefix(strings.TrimLeft(title, "#"), " "); isHeading {
		title = heading
	}
	return protocol.Drafted{Title: strings.TrimSpace(title), Body: strings.TrimSpace(body)}
}
