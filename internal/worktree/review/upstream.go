package review

import (
	"context"

	"rcd/internal/worktree/git"
)

// This file deals with a base branch whose upstream has commits that the branch lacks. Those are no work of the
// session's, even once an update has brought them in, so the session is compared with the branch as a pull would
// leave it.

// At returns the marks of a branch that is at tip and has no upstream.
func (m Marks) At(tip string) Marks {
	m.BaseTip, m.Upstream, m.UpstreamTip = tip, git.Upstream{}, ""
	return m
}

// pulledTip returns the commit to compare head with.
func (m Marks) pulledTip(ctx context.Context, g git.Command, head string) (string, error) {
	if m.UpstreamTip == "" {
		return m.BaseTip, nil
	}
	if !m.Upstream.Ahead {
		return m.UpstreamTip, nil
	}
	// Both have moved on. Only the part of the upstream that the session has is merged, since the rest may conflict.
	taken, err := m.TakenFromUpstream(ctx, g, head)
	if err != nil || taken == "" {
		return m.BaseTip, err
	}
	both, err := g.MergeTrees(ctx, m.BaseTip, taken)
	if err != nil || both.Conflicted { // the review then lists the upstream's changes too, and so hides nothing
		return m.BaseTip, err
	}
	return g.Record(ctx, both.Tree, "the branch and its upstream", m.BaseTip, taken)
}

// TakenFromUpstream returns the newest commit of the upstream that head has and the branch lacks, if there is one.
func (m Marks) TakenFromUpstream(ctx context.Context, g git.Command, head string) (string, error) {
	if m.UpstreamTip == "" {
		return "", nil
	}
	shared, err := g.Lookup(ctx, "merge-base", head, m.UpstreamTip)
	if err != nil || shared == "" {
		return "", err
	}
	if known, err := g.Contains(ctx, m.BaseTip, shared); err != nil || known {
		return "", err
	}
	return shared, nil
}

// behind counts the commits that an update would bring.
func (v *Survey) behind(ctx context.Context) (int, error) {
	if v.Marks.UpstreamTip == "" || !v.Marks.Upstream.Ahead || v.Now.Head == "" {
		return v.Fork.Behind, nil
	}
	return v.Store.Site.Stored().CountCommits(ctx, v.Marks.BaseTip, []string{v.Now.Head}, v.Marks.UpstreamTip)
}
