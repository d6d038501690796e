package review

import (
	"context"
	"fmt"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

func commit(call *server.Call, s Session, args protocol.CommitArgs) (none protocol.Change, _ error) {
	message, err := session.CleanMessage(args.Message, s.Record().Title)
	if err != nil {
		return none, err
	}
	args.Message = message
	return change(call, s, session.JobCommit, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.Commit(ctx, args)
	})
}

func merge(call *server.Call, s Session, args protocol.MergeArgs) (none protocol.Change, _ error) {
	s.FollowBranch(call.Ctx) // the message names it
	otherwise := s.Record().Title
	if !args.Squash {
		otherwise = fmt.Sprintf("Merge branch '%s'", s.Record().Branch)
	}
	message, err := session.CleanMessage(args.Message, otherwise)
	if err != nil {
		return none, err
	}
	args.Message, args.Into = message, strings.TrimSpace(args.Into)
	warning := s.LandingWarning(call.Ctx)
	return change(call, s, session.JobMerge, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		result, err := s.MergeChecked(ctx, tree, args)
		if result.Commit != "" && warning != "" {
			result.Warning = strings.TrimSpace(result.Warning + " " + warning)
			result.WarningHint = "See more with: rcd lsp check " + tree.Slug
		}
		return result, err
	})
}

func update(call *server.Call, s Session, args protocol.BranchArgs) (protocol.Change, error) {
	return change(call, s, session.JobUpdate, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.Update(ctx, args.Confirm)
	})
}

func push(call *server.Call, s Session, args protocol.BranchArgs) (protocol.Change, error) {
	return change(call, s, session.JobPush, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.Push(ctx, args.Confirm)
	})
}

func pull(call *server.Call, s Session, args protocol.BranchArgs) (protocol.Change, error) {
	return change(call, s, session.JobUpdate, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.Pull(ctx, args.Confirm)
	})
}

func pushBase(call *server.Call, s Session, _ protocol.SessionArgs) (protocol.Change, error) {
	return change(call, s, session.JobPush, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.PushBase(ctx)
	})
}
