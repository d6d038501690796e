package private

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// outsideRef is where a session finds the commits that were added to its branch from outside while it added others.
const outsideRef = "refs/remotes/outside/HEAD"

// Sync brings the session's branch and its private HEAD to the same commit: that of whichever has moved.
// It also shows the real worktree what is staged inside.
func Sync(ctx context.Context, t site.Site) error {
	return with(ctx, t, func(r repository) error { return r.sync(ctx) })
}

func (r repository) sync(ctx context.Context) error {
	agreed := r.noted(noteAgreed)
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
		err = r.moveOutside(ctx, outside, inside) // the session may have switched branches
	case inside == agreed:
		err = r.showInside(ctx, outside)
	default:
		err = r.bringOut(ctx, inside, outside, agreed)
	}
	if err != nil {
		return err
	}
	if err := r.mirrorIndex(ctx); err != nil {
		return err
	}
	return r.mirrorMerge(ctx)
}

func (r repository) has(name string) bool {
	_, err := r.files.Lstat(name)
	return err == nil
}

func (r repository) showInside(ctx context.Context, commit string) error {
	if err := r.give(ctx, commit); err != nil {
		return err
	}
	if err := r.site.Inside().Run(ctx, "reset", "--quiet", commit, "--"); err != nil {
		return err
	}
	return errors.Join(r.note(noteStaged, digestOf(commit, nil)), r.note(noteAgreed, commit))
}

func (r repository) bringOut(ctx context.Context, inside, outside, agreed string) error {
	g := r.site.Outside()
	if err := r.receive(ctx, []string{inside + "^{commit}"}, outside); err != nil {
		const format = "the session's commits up to %.7s are not on its branch: %s"
		return protocol.Errorf(protocol.CodeFailed, format, inside, protocol.Reason(err)).
			Fix("ask the agent to make them again, after: git reset %.12s", outside)
	}
	if outside != agreed {
		if behind, _ := g.Contains(ctx, outside, inside); behind && inside != outside {
			return r.showInside(ctx, outside)
		}
		if contained, err := g.Contains(ctx, inside, outside); err != nil || !contained {
			// The files already hold the changes of both sides, so an ordinary merge would refuse to write over them.
			const join = "git merge -s ours --no-commit outside && git add -A && git commit --no-edit"
			return errors.Join(err, r.diverged(ctx, outside, join))
		}
	}
	if err := r.moveOutside(ctx, outside, inside); err != nil {
		return err
	}
	return r.note(noteAgreed, inside)
}

// diverged shows the session the commit that its branch has outside, and returns the refusal with the way to join it.
func (r repository) diverged(ctx context.Context, outside, command string) error {
	const message = "the session has made commits, and others were added to its branch from outside"
	if err := r.give(ctx, outside); err != nil {
		return err
	}
	return errors.Join(r.site.Inside().UpdateRefs(ctx, "update "+outsideRef+" "+outside),
		protocol.Errorf(protocol.CodeConflict, message).Fix("ask the agent to run: %s", command))
}

// mirrorMerge tells the real worktree of a merge under way inside, so that the review leaves out what that brings.
func (r repository) mirrorMerge(ctx context.Context) error {
	mark := filepath.Join(filepath.Dir(r.site.IndexPath()), "MERGE_HEAD")
	incoming := r.line("MERGE_HEAD")
	if git.IsObjectID(incoming) {
		if known, _ := r.site.Outside().Commit(ctx, incoming); known == incoming {
			return errors.Join(r.note(noteMerging, incoming), os.WriteFile(mark, []byte(incoming+"\n"), 0o666))
		}
	}
	if r.noted(noteMerging) == "" {
		return nil // any merge outside is the user's own
	}
	return errors.Join(os.RemoveAll(mark), r.note(noteMerging, ""))
}
