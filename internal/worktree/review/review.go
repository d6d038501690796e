// Package review compares a session's work with its base branch, and reads the files and diffs to show.
package review

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/folder"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// Show lists what the session would bring to its base branch or, given a
// checkpoint, what changed between that and the next.
func Show(ctx context.Context, t site.Site, checkpoint int) (protocol.Review, error) {
	v, err := OpenSurvey(ctx, t)
	if err != nil {
		return protocol.Review{}, err
	}
	defer v.Store.Close()
	_, noGH := exec.LookPath("gh")
	review := protocol.Review{
		From: v.From, To: v.Now.Tree, State: v.state(), Files: []protocol.ChangedFile{}, Omitted: v.Now.Omissions(),
		Ahead: v.Fork.Ahead, Upstream: v.Marks.Upstream.Name(),
		Merging: v.Merging(), Uncommitted: len(v.Uncommitted), PullRequests: noGH == nil && !t.InPlace,
	}
	if v.Marks.BaseTip != "" { // a branch that has been deleted is nowhere to land
		review.BaseBranch = v.Marks.Branch
	}
	review.Head, review.Unpushed = v.Now.Head, v.Marks.Upstream.Ahead
	review.Behind, err = v.behind(ctx)
	if err != nil {
		return review, err
	}
	changes := v.Changes
	if checkpoint == 0 {
		withdrawn := v.withdrawn()
		review.Withdrawn = tell.Paths(withdrawn[:min(len(withdrawn), tell.MaxListed)])
		unresolved, err := v.Unresolved(ctx)
		if err != nil {
			return review, err
		}
		review.Unresolved = tell.Paths(unresolved[:min(len(unresolved), tell.MaxListed)])
	} else {
		at, next, err := v.Store.Find(checkpoint)
		if err != nil {
			return review, err
		}
		review.From, review.To, review.State = at.Tree, cmp.Or(next.Tree, v.Now.Tree), ""
		changes, err = v.list(ctx, review.From, review.To)
		if err != nil {
			return review, err
		}
	}
	review.More = max(0, len(changes)-tell.MaxListed)
	tell.Counters.Add("review_files_unlisted", uint64(review.More))
	committed := v.committed
	if !t.InPlace {
		committed = git.PathsOf(v.Changes)
	}
	for _, c := range changes[:len(changes)-review.More] {
		file := c.File()
		file.Uncommitted = v.Uncommitted[c.To.Path] || v.Uncommitted[c.From.Path]
		file.Committed = !file.Uncommitted && committed[c.To.Path]
		review.Files = append(review.Files, file)
	}
	return review, nil
}

// Patch returns the diff between two states that Review named.
func Patch(ctx context.Context, t site.Site, args protocol.PatchArgs) (protocol.FileText, error) {
	files, err := folder.Open(t)
	if err != nil {
		return protocol.FileText{}, err
	}
	defer files.Close()
	if !git.IsObjectID(args.From) || !git.IsObjectID(args.To) {
		return protocol.FileText{}, protocol.Errorf(protocol.CodeInvalid, "from and to are not those of a review").
			Fix("list the files again")
	}
	paths := []string{t.Scope()}
	if args.Path != "" {
		path, err := files.Path(args.Path)
		oldPath, oldErr := files.Path(cmp.Or(args.OldPath, args.Path))
		err = cmp.Or(err, oldErr)
		if err != nil {
			return protocol.FileText{}, err
		}
		paths = []string{path, oldPath}
	}
	g := t.Stored().UpTo(protocol.MaxFileText).Without(files.Withheld())
	patch, err := g.DiffTrees(ctx, args.From, args.To, paths, "-M", "--patch")
	if errors.Is(err, git.ErrTooLarge) {
		return tooLarge(), nil
	}
	if git.ExitCode(err) > 0 {
		const message = "that state of the files cannot be read: %v"
		return protocol.FileText{}, protocol.Errorf(protocol.CodeNotFound, message, err).
			Fix("list the files again")
	}
	starting := func(prefix string) int { return strings.Count(patch, "\n"+prefix) }
	return fileText(patch, starting("+")+starting("-")-starting("+++ ")-starting("--- ")), err
}

// Unlanded totals the review, or returns nil if nothing is left to commit or merge.
func Unlanded(ctx context.Context, t site.Site) (*protocol.ChangeCount, error) {
	review, err := Show(ctx, t, 0)
	canLand := review.BaseBranch != "" || t.InPlace && !t.Private
	settled := canLand && review.Uncommitted == 0 && review.Ahead == 0 && !review.Merging
	if err != nil || len(review.Files) == 0 || settled {
		return nil, err
	}
	total := &protocol.ChangeCount{Files: len(review.Files) + review.More}
	for _, file := range review.Files {
		total.Added += file.Added
		total.Deleted += file.Deleted
	}
	return total, nil
}
