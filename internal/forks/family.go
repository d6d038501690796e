package forks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// familyOf returns the id that a session shares with its other tries. The first try may not know that it has any.
func familyOf(r *session.Record) string { return cmp.Or(r.Family, r.ID) }

// tries returns the listed sessions of a family, oldest first.
func (h handlers) tries(ctx context.Context, family string) (found []protocol.Session, _ error) {
	err := h.Sessions.Walk(ctx, journal.Containing(`"`+family+`"`), func(s Session) {
		if view := s.View(); view != nil && familyOf(s.Record()) == family {
			found = append(found, *view)
		}
	})
	return found, err
}

func (h handlers) list(call *server.Call, s Session, _ protocol.SessionArgs) (protocol.SessionList, error) {
	tries, err := h.tries(call.Ctx, familyOf(s.Record()))
	return protocol.SessionList{Sessions: append([]protocol.Session{}, tries...)}, err
}

func (h handlers) keep(call *server.Call, s Session, args protocol.KeepArgs) (result protocol.Change, _ error) {
	kept := s.Record()
	others, err := h.tries(call.Ctx, familyOf(kept))
	if err != nil {
		return result, err
	}
	others = slices.DeleteFunc(others, func(other protocol.Session) bool { return other.ID == kept.ID })
	name := kept.NameFor(call.Actor)
	if len(others) == 0 {
		return protocol.Change{Summary: name + " has no other try."}, nil
	}
	var lines, slugs []string
	for _, other := range others {
		lines = append(lines, describeTry(other))
	}
	question := fmt.Sprintf("Keep %s, by %s, and move these to the trash?", name, kept.Agent)
	result.Ask = worktree.Ask(question, lines, args.Confirm)
	if result.Ask != nil {
		return result, nil
	}

	var failures []error
	for _, other := range others {
		own := server.Call{Ctx: call.Ctx, Actor: call.Actor, ID: "keep/" + other.ID + "/" + call.ID}
		if _, err := server.Do(h.server, own, protocol.Remove, protocol.RemoveArgs{Session: other.ID}); err != nil {
			failures = append(failures, err)
			continue
		}
		slugs = append(slugs, other.Slug)
	}
	result.Summary = "Kept " + name + ". Its other tries are in the trash."
	result.SummaryHint = "To undo: rcd restore " + strings.Join(slugs, " ")
	return result, errors.Join(failures...)
}

// describeTry is a try's line in the question of keep.
func describeTry(try protocol.Session) string {
	line := fmt.Sprintf("%s, by %s", try.Slug, try.Agent)
	if pull := try.PullRequest; pull != nil && pull.State == protocol.PullOpen {
		line += fmt.Sprintf(": its pull request #%d stays open, and rcd stops following it", pull.Number)
	}
	return line
}
