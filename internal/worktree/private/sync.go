package private

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// outsideRef is where a session finds the commits that were added to its branch from outside while it added others.
const outsideRef = "refs/remotes/outside/HEAD"

// Sync brings the session's branch and its private HEAD to the same commit: that of whichever has moved.
func Sync(ctx context.Context, t site.Site) error {
	return with(ctx, t, func(r repository) error { return r.sync(ctx) })
}

func (r repository) sync(ctx context.Context) error {
	// On its way through a rebase or a bisection, HEAD is at commits that are no result.
	if slices.ContainsFunc([]string{"rebase-merge", "rebase-apply", "BISECT_START"}, r.has) {
		return nil
	}
	agreed := r.agreed()
	outside, err := r.site.Outside().Commit(ctx, "HEAD")
	if err != nil {
		return err
	}
	inside, err := r.head(ctx)
	if err != nil {
		return err
	}
	switch inside = cmp.Or(inside, agreed); { // a new branch with no commit changes nothing yet
	case inside == agreed && outside == agreed:
	case inside == agreed:
		err = r.showInside(ctx, outside)
	default:
		err = r.bringOut(ctx, inside, outside, agreed)
	}
	if err != nil {
		return err
	}
	return r.mirrorMerge(ctx)
}

func (r repository) has(name string) bool {
	_, err := r.files.Lstat(name)
	return err == nil
}

// branch returns the full name of the ref that HEAD names, or "".
func (r repository) branch() string {
	if name, named := strings.CutPrefix(r.line("HEAD"), "ref: "); named {
		return name
	}
	return ""
}

// head starts the sandbox only if the ref is packed, since every look at the session's files comes here.
func (r repository) head(ctx context.Context) (string, error) {
	if id := r.line(cmp.Or(r.branch(), "HEAD")); git.IsObjectID(id) {
		return id, nil
	}
	id, err := r.site.Inside().Commit(ctx, "HEAD")
	if id != "" && !git.IsObjectID(id) {
		return "", git.Unreadable(id)
	}
	return id, err
}

func (r repository) showInside(ctx context.Context, commit string) error {
	if err := r.site.Inside().Run(ctx, "reset", "--quiet", commit, "--"); err != nil {
		return err
	}
	return r.agree(commit)
}

func (r repository) bringOut(ctx context.Context, inside, outside, agreed string) error {
	g := r.site.Outside()
	if err := r.receive(ctx, inside, outside); err != nil {
		return err
	}
	if outside != agreed {
		if behind, _ := g.Contains(ctx, outside, inside); behind && inside != outside {
			return r.showInside(ctx, outside)
		}
		if contained, err := g.Contains(ctx, inside, outside); err != nil || !contained {
			return errors.Join(err, r.site.Inside().UpdateRefs(ctx, "update "+outsideRef+" "+outside), errDiverged)
		}
	}
	g = g.Set("core.hooksPath=" + os.DevNull)
	if err := g.Run(ctx, "update-ref", "-m", "rcd: from the sandbox", "HEAD", inside, outside); err != nil {
		return err
	}
	if err := r.site.Work().Run(ctx, "reset", "--quiet"); err != nil {
		return err
	}
	return r.agree(inside)
}

var errDiverged = protocol.Errorf(protocol.CodeConflict,
	"the session has made commits, and others were added to its branch from outside").
	Fix("ask the agent to run: git merge outside")

// mirrorMerge tells the real worktree of a merge under way inside, so that the review leaves out what that brings.
func (r repository) mirrorMerge(ctx context.Context) error {
	mark := filepath.Join(filepath.Dir(r.site.IndexPath()), "MERGE_HEAD")
	mirrored := r.layer.File("merging")
	incoming := r.line("MERGE_HEAD")
	if git.IsObjectID(incoming) {
		if known, _ := r.site.Outside().Commit(ctx, incoming); known == incoming {
			return errors.Join(os.WriteFile(mirrored, nil, 0o600), os.WriteFile(mark, []byte(incoming+"\n"), 0o666))
		}
	}
	if _, err := os.Stat(mirrored); err != nil {
		return nil //nolint:nilerr // any merge outside is the user's own
	}
	return errors.Join(os.RemoveAll(mark), os.Remove(mirrored))
}
