// Package review has the ops on a session's files: looking at its changes, taking them back, and landing them.
// The package worktree does the work with git. This one makes it a job of the session, and tells the transcript and
// the agent what came of it.
package review

import (
	"context"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// maxFound is about what a person scrolls through before typing more.
const maxFound = 50

// A Session is what the ops need of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
	// Tree returns the session's files, for as long as the user trusts its workspace.
	Tree() (worktree.Tree, error)
	// RunJob does a job, and records its start and its end.
	RunJob(context.Context, session.Job) error
	// FollowBranch records the branch that the session is on, since the agent may have switched.
	FollowBranch(context.Context)
	// MergeChecked is tree.Merge behind the workspace's check.
	MergeChecked(ctx context.Context, tree *worktree.Tree, args protocol.MergeArgs) (protocol.Change, error)
	// LandingWarning words what a person should know before they land the session's work, if anything.
	LandingWarning(context.Context) string
}

// Register adds the ops to a server. find looks up a listed session.
func Register(s *server.Server, find func(name string) (Session, error)) {
	server.HandleSession(s, protocol.GetReview, server.Aside, find, getReview)
	server.HandleSession(s, protocol.GetPatch, server.Aside, find, reading(patch))
	server.HandleSession(s, protocol.ReadFile, server.Aside, find, reading(readFile))
	server.HandleSession(s, protocol.ListCheckpoints, server.Aside, find, reading(listCheckpoints))
	server.HandleSession(s, protocol.FindFiles, server.Aside, find, findFiles)
	server.HandleSession(s, protocol.Revert, server.Aside, find, revert)
	server.HandleSession(s, protocol.Rewind, server.Aside, find, rewind)
	server.HandleSession(s, protocol.Commit, server.Aside, find, commit)
	server.HandleSession(s, protocol.Merge, server.Aside, find, merge)
	server.HandleSession(s, protocol.Update, server.Aside, find, update)
	server.HandleSession(s, protocol.Push, server.Aside, find, push)
	server.HandleSession(s, protocol.Pull, server.Aside, find, pull)
	server.HandleSession(s, protocol.PushBase, server.Aside, find, pushBase)
}

// reading makes the handler of an op that only reads the files, and so needs no job.
func reading[Args, Result any](
	read func(context.Context, worktree.Tree, Args) (Result, error),
) func(*server.Call, Session, Args) (Result, error) {
	return func(call *server.Call, s Session, args Args) (none Result, _ error) {
		tree, err := s.Tree()
		if err != nil {
			return none, err
		}
		return read(call.Ctx, tree, args)
	}
}

// getReview also notices edits that were made outside rcd, since a person reads the check's result beside the review.
func getReview(call *server.Call, s Session, args protocol.ReviewArgs) (protocol.Review, error) {
	r := s.Record()
	found, err := reading(review)(call, s, args)
	if err != nil || args.Checkpoint != 0 || !r.Check.Judged() || r.InTurn() || r.Tallied != r.Edits {
		return found, err
	}
	if !r.Check.Result.Stale && !strings.HasPrefix(r.Check.Before, found.To) {
		_ = s.Update(func(c *session.Change) error { // a review works on a full disk too
			c.Edits++ // which has the files compared again
			return nil
		})
	}
	return found, nil
}

func review(ctx context.Context, tree worktree.Tree, args protocol.ReviewArgs) (protocol.Review, error) {
	found, err := tree.Review(ctx, args.Checkpoint)
	if err == nil && len(args.Paths) > 0 {
		found.Files, err = tree.Among(found.Files, args.Paths)
	}
	return found, err
}

func patch(ctx context.Context, tree worktree.Tree, args protocol.PatchArgs) (protocol.FileText, error) {
	return tree.Patch(ctx, args)
}

func readFile(ctx context.Context, tree worktree.Tree, args protocol.FileArgs) (protocol.FileText, error) {
	if args.Checkpoint != 0 {
		return tree.ReadAfter(ctx, args.Checkpoint, args.Path)
	}
	return tree.Read(args.Path)
}

func listCheckpoints(ctx context.Context, tree worktree.Tree, _ protocol.SessionArgs) (protocol.CheckpointList, error) {
	checkpoints, err := tree.Checkpoints(ctx)
	return protocol.CheckpointList{Checkpoints: checkpoints}, err
}

func findFiles(call *server.Call, s Session, args protocol.FindArgs) (found protocol.Lines, _ error) {
	tree, err := s.Tree()
	if err == nil {
		tree.Dir = s.Record().Dir // an imported conversation may be in a subfolder
		found.Lines, err = tree.Find(call.Ctx, args.Query, maxFound)
	}
	return found, err
}

func revert(call *server.Call, s Session, args protocol.RevertArgs) (protocol.Change, error) {
	return change(call, s, session.JobRevert, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.Revert(ctx, args.Paths, args.Confirm)
	})
}

func rewind(call *server.Call, s Session, args protocol.RewindArgs) (protocol.Change, error) {
	return change(call, s, session.JobRewind, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.Rewind(ctx, args)
	})
}

// An edit changes a session's files or branch. It may change the tree's base branch too.
type edit func(context.Context, *worktree.Tree) (protocol.Change, error)

// change runs an edit as a job of a listed session, and puts its result in the transcript.
func change(call *server.Call, s Session, kind session.JobKind, do edit) (protocol.Change, error) {
	var tree worktree.Tree
	var result protocol.Change
	job := session.Job{Kind: kind, Eligible: session.NotInTrash}
	job.Do = func(ctx context.Context) (err error) {
		tree, err = s.Tree()
		if err != nil {
			return err
		}
		result, err = do(ctx, &tree)
		if err != nil && result.Undo != 0 {
			_ = s.Update(func(c *session.Change) error {
				c.TellAgent("The user began to return files to an earlier state, and only some were.")
				return nil
			})
		}
		return err
	}
	job.Then = func(c *session.Change) {
		c.Answer(call.ID, result)
		if result.Ask != nil || result.Conflict != nil {
			return
		}
		c.Tree.BaseBranch = tree.BaseBranch
		c.Notice(protocol.LevelInfo, result.Summary)
		wentBack := kind == session.JobRevert || kind == session.JobRewind
		if (wentBack || result.Unpushed) && result.Warning != "" { // it names lost files, or a push that is still due
			c.Notice(protocol.LevelWarning, result.Warning)
		}
		if result.Undo != 0 || result.Final || kind == session.JobUpdate && result.Commit != "" {
			c.TellAgent("The user changed the files: " + result.Summary)
		}
	}
	err := s.RunJob(call.Ctx, job)
	return result, err
}
