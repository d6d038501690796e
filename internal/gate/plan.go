package gate

import (
	"context"

	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/state/home"
	"rcd/internal/worktree"
)

// PlanFiles chooses where a new session's files are to be, if its workspace's mode allows what is asked for.
func PlanFiles(
	ctx context.Context, paths home.Paths, r *session.Record, args protocol.NewSessionArgs,
) (worktree.Tree, error) {
	under, err := NewWorktreeRoot(paths, r.Mode)
	place := worktree.Home{Under: under, Confined: r.Confined()}
	switch {
	case err != nil:
		return worktree.Tree{}, err
	case args.Branch != "" && args.Base != "":
		return worktree.Tree{}, protocol.Errorf(protocol.CodeInvalid,
			"a session takes over a branch or starts one from a base, not both").Fix("leave one out")
	case args.Branch != "" && r.Mode != protocol.ModeWorktree:
		const format = "taking over a branch needs worktree mode, and %s is in %s mode"
		return worktree.Tree{}, protocol.Errorf(protocol.CodeInvalid, format, r.Workspace, r.Mode).
			Fix("leave the branch out")
	case args.Branch != "":
		return worktree.PlanTakeOver(ctx, r.Workspace, place, r.Slug, args.Branch)
	case r.Mode == protocol.ModeWorktree:
		return worktree.Plan(ctx, r.Workspace, place, r.Slug, args.Base)
	default:
		return worktree.InPlace(ctx, r.Workspace, under, r.Slug), nil
	}
}
