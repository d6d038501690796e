package private

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"rcd/internal/worktree/git"
)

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

// moveOutside moves the real worktree's HEAD. While the session is away from its work, as in a rebase, that HEAD is
// detached, so the branch keeps its commits and nothing lands.
func (r repository) moveOutside(ctx context.Context, from, to string) error {
	g := r.site.Outside().Set("core.hooksPath=" + os.DevNull)
	move := func(args ...string) error {
		return g.Run(ctx, append([]string{"update-ref", "-m", "rcd: from the sandbox"}, args...)...)
	}
	left := r.noted(noteLeft)
	atWork, err := r.isAtItsWork(ctx, to, cmp.Or(left, from))
	switch {
	case err != nil:
		return err
	case atWork && left != "":
		return r.returnToBranch(ctx, g, left, to)
	case !atWork && left == "":
		branch, err := g.Branch(ctx)
		if err == nil && branch != "" {
			err = errors.Join(r.note(noteLeftAt, from), r.note(noteLeft, git.Heads+branch))
		}
		if err != nil {
			return err
		}
	case from == to:
		return nil
	case atWork:
		return move("HEAD", to, from)
	}
	return move("--no-deref", "HEAD", to, from)
}

// returnToBranch puts the real worktree back on its branch, which the user was free to commit on meanwhile.
func (r repository) returnToBranch(ctx context.Context, g git.Command, branch, to string) error {
	tip, err := g.Commit(ctx, branch)
	if err != nil {
		return err
	}
	if tip != "" && tip != r.noted(noteLeftAt) {
		if contained, err := g.Contains(ctx, to, tip); err != nil || !contained {
			return errors.Join(err, r.diverged(ctx, tip, "git merge outside"))
		}
	}
	if err := g.UpdateRefs(ctx, "update "+branch+" "+to); err != nil {
		return err
	}
	if err := g.Run(ctx, "symbolic-ref", "HEAD", branch); err != nil {
		return err
	}
	return r.note(noteLeft, "")
}

// isAtItsWork reports whether the session is on its own branch, or has gone on from tip under another name.
func (r repository) isAtItsWork(ctx context.Context, head, tip string) (bool, error) {
	branch := r.branch()
	if branch == "" || slices.ContainsFunc([]string{"rebase-merge", "BISECT_START"}, r.has) {
		return false, nil
	}
	if branch == r.noted(noteOwn) || branch == r.noted(noteFollowed) {
		return true, nil
	}
	goesOn, err := r.site.Outside().Contains(ctx, head, tip)
	if !goesOn {
		return false, err
	}
	return true, r.note(noteFollowed, branch)
}
