package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// Marks holds the commits that say how a session stands to its base branch. Any may be empty.
type Marks struct {
	// Base is the commit that the session started from, or was last updated from.
	Base, BaseTip string
	// Merged is the session's commit that was last merged, and Landed the commit that this made.
	Merged, Landed string
	// Branch is the branch's name now, which differs from the one asked for once it has been renamed.
	Branch string
	// Upstream is what the branch follows. UpstreamTip is its commit, if it has any that the branch lacks.
	Upstream    git.Upstream
	UpstreamTip string
	// read is the branch as it was read, which BaseTip may no longer be.
	read git.Ref
}

// ReadMarks reads the marks of a session and its base branch.
func ReadMarks(ctx context.Context, t site.Site) (Marks, error) {
	m, err := ReadMarksFor(ctx, t, t.BaseBranch)
	if err != nil || m.BaseTip != "" || t.BaseBranch == "" {
		return m, err
	}
	renamed, err := renamedBase(ctx, t, cmp.Or(m.Base, t.Base))
	if err != nil || renamed == "" {
		return m, err
	}
	t.BaseBranch = renamed
	return ReadMarksFor(ctx, t, renamed)
}

// ReadMarksFor is ReadMarks with branch in the base branch's place.
func ReadMarksFor(ctx context.Context, t site.Site, branch string) (Marks, error) {
	merged, landed := t.Ref(MarkName(t, branch, "merged")), t.Ref(MarkName(t, branch, "landed"))
	names := []string{t.Ref("base"), merged, landed}
	if branch != "" { // or git would compare every branch with its upstream
		names = append(names, git.Heads+branch)
	}
	refs, err := t.Repo().Describe(ctx, names...)
	tip := refs[git.Heads+branch]
	m := Marks{
		Base: refs[t.Ref("base")].ID, BaseTip: tip.ID, Merged: refs[merged].ID, Landed: refs[landed].ID,
		Branch: branch, Upstream: tip.Upstream, read: tip,
	}
	if m.Upstream.Behind {
		m.UpstreamTip, err = t.Repo().Commit(ctx, m.Upstream.Ref)
	}
	return m, err
}

// treeOf asks git only for another commit than the branch's.
func (m Marks) treeOf(ctx context.Context, g git.Command, commit string) (string, error) {
	if commit == m.read.ID && m.read.Tree != "" {
		return m.read.Tree, nil
	}
	return g.TreeOf(ctx, commit)
}

// MarkName keeps the marks of merges into other branches apart, since those do not make a session merged.
func MarkName(t site.Site, branch, mark string) string {
	if branch == t.BaseBranch {
		return mark
	}
	return fmt.Sprintf("%s-into-%.8x", mark, sha256.Sum256([]byte(branch)))
}

// pendingSquash returns the commit by which rcd merged the session into the branch, unless head has it.
// Git does not know where a squash came from, until an update brings it back and the histories agree again.
func (m Marks) pendingSquash(ctx context.Context, g git.Command, head string) (string, error) {
	squashed, err := m.squashedInto(ctx, g, m.BaseTip)
	if err != nil || squashed == "" {
		return "", err
	}
	if updated, err := g.Contains(ctx, head, m.Landed); err != nil || updated {
		return "", err
	}
	return m.Landed, nil
}

// squashedInto returns the session's commit whose content tip has through a merge by rcd, if any.
func (m Marks) squashedInto(ctx context.Context, g git.Command, tip string) (string, error) {
	if m.Landed == "" || tip == "" {
		return "", nil
	}
	if still, err := g.Contains(ctx, tip, m.Landed); !still {
		return "", err
	}
	return m.Merged, nil
}

// UnmergedCommits counts the session's commits up to tip that the base branch lacks.
func UnmergedCommits(ctx context.Context, t site.Site, g git.Command, m Marks, tip string) (int, error) {
	squashed, err := m.squashedInto(ctx, g, m.BaseTip)
	if err != nil {
		return 0, err
	}
	known := []string{t.Base, m.BaseTip, m.UpstreamTip, squashed}
	n, err := g.CountCommits(ctx, tip, known)
	if err != nil || n == 0 || m.BaseTip == "" {
		return n, err
	}
	// The search writes objects. If it fails, as on a full disk, the commits count as unmerged.
	if fewer, err := unabsorbed(ctx, g, m, tip, known); err == nil {
		n = fewer
	}
	return n, nil
}

// unabsorbed counts the commits up to tip that are not among the known, and that no squash has taken in.
func unabsorbed(ctx context.Context, g git.Command, m Marks, tip string, known []string) (int, error) {
	f, err := forkOf(ctx, g, m, tip)
	if err != nil {
		return 0, err
	}
	squashed, err := EverSquashed(ctx, g, m, f)
	if err != nil {
		return 0, err
	}
	known = slices.Concat(known, squashed)
	tree, err := m.treeOf(ctx, g, tip)
	if err != nil {
		return 0, err
	}
	if tree == f.Tree { // an update after a squash is a merge that never lands, yet it holds no work
		if n, err := g.CountCommits(ctx, tip, known, "--no-merges"); err != nil || n == 0 {
			return 0, err
		}
	}
	return g.CountCommits(ctx, tip, known)
}

// LeftOnOwnBranch counts the unmerged commits of the session's own branch that head, which the worktree is at, lacks.
func LeftOnOwnBranch(ctx context.Context, t site.Site, m Marks, head string) (int, error) {
	g := t.Work()
	tip, err := g.Commit(ctx, git.Heads+t.Branch)
	if err != nil || tip == "" || tip == head {
		return 0, err
	}
	notInHead, err := g.CountCommits(ctx, tip, []string{head})
	if err != nil || notInHead == 0 {
		return 0, err
	}
	unmerged, err := UnmergedCommits(ctx, t, g, m, tip)
	return min(unmerged, notInHead), err
}
