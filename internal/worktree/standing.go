package worktree

import (
	"context"
	"fmt"
	"strconv"

	"rcd/internal/protocol"
)

// A standing is where a session's commits are against its base branch.
type standing struct {
	// base is what the review compares with.
	base          string
	ahead, behind int
}

// marks holds the commits that a session's refs and its base branch name. Any may be empty.
type marks struct {
	base, baseTip string
	// merged is the session's commit that was last merged, and landed the commit that this made.
	merged, landed string
}

func (t Tree) marks(ctx context.Context) (marks, error) {
	refs, err := t.repo().refs(ctx, t.ref("base"), t.ref("merged"), t.ref("landed"), heads+t.BaseBranch)
	return marks{refs[t.ref("base")], refs[heads+t.BaseBranch], refs[t.ref("merged")], refs[t.ref("landed")]}, err
}

func (t Tree) standing(ctx context.Context) (standing, error) {
	m, err := t.marks(ctx)
	s := standing{base: m.base}
	if err != nil {
		return s, err
	}
	if t.InPlace && m.base == "" {
		return s, protocol.Errorf(protocol.CodeNotFound, "%s was deleted, so there is no base to compare with", t.ref("base")).
			Fix("start a new session")
	}
	if m.base == "" { // the user deleted rcd's refs
		s.base = t.Base
	}
	if m.baseTip == "" {
		return s, nil
	}
	g := t.work()
	counts, err := g.line(ctx, "rev-list", "--left-right", "--count", "HEAD..."+m.baseTip, "--")
	if err != nil {
		return s, err
	}
	if _, err = fmt.Sscan(counts, &s.ahead, &s.behind); err != nil || s.ahead == 0 || m.baseTip == s.base {
		return s, err
	}
	if m.merged != "" {
		if s.ahead, err = t.unmergedCommits(ctx, g, m, "HEAD"); err != nil {
			return s, err
		}
	}
	// What came in from the base branch, by merge or rebase, is not the session's change.
	shared, err := g.lookup(ctx, "merge-base", "HEAD", m.baseTip)
	if err != nil || shared == "" || shared == m.merged {
		return s, err
	}
	older, err := g.contains(ctx, s.base, shared)
	if !older {
		s.base = shared
	}
	return s, err
}

// squashedInto returns the session's commit whose content tip has through a merge by rcd, if any.
func (m marks) squashedInto(ctx context.Context, g git, tip string) (string, error) {
	if m.landed == "" || tip == "" {
		return "", nil
	}
	if still, err := g.contains(ctx, tip, m.landed); !still {
		return "", err
	}
	return m.merged, nil
}

// unmergedCommits counts the session's commits up to tip that the base branch lacks.
func (t Tree) unmergedCommits(ctx context.Context, g git, m marks, tip string) (int, error) {
	squashed, err := m.squashedInto(ctx, g, m.baseTip)
	if err != nil {
		return 0, err
	}
	args := []string{"rev-list", "--count", tip}
	for _, known := range []string{t.Base, m.baseTip, squashed} {
		if known != "" {
			args = append(args, "^"+known)
		}
	}
	out, err := g.line(ctx, append(args, "--")...)
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(out)
	if n > 0 && m.baseTip != "" && t.absorbed(ctx, g, m.baseTip, tip) {
		return 0, nil
	}
	return n, err
}

// absorbed reports whether baseTip has all of tip's changes under other
// commits, as after a pull request was squashed. In doubt it has not.
func (t Tree) absorbed(ctx context.Context, g git, baseTip, tip string) bool {
	merged, _, _ := g.mergeTrees(ctx, baseTip, tip)
	if base, err := g.line(ctx, "rev-parse", baseTip+"^{tree}"); err != nil || merged != base {
		return false
	}
	// Commits that cancel out are in no branch, though merging them would change nothing.
	_, err := g.diffTrees(ctx, baseTip, tip, nil, "--quiet", "--merge-base")
	return exitCode(err) == 1
}

// Merged reports whether the session made commits, all are merged, and nothing else would be lost with it.
// In doubt it is not.
func (t Tree) Merged(ctx context.Context) bool {
	if t.InPlace || t.Check() != nil {
		return false
	}
	m, err := t.marks(ctx)
	if err != nil {
		return false
	}
	branch, err := t.work().branch(ctx)
	if err != nil || branch == "" {
		return false
	}
	head, err := t.work().commit(ctx, "HEAD")
	if err != nil || head == "" || m.merged == "" && head == m.base {
		return false
	}
	unmerged, err := t.unmergedCommits(ctx, t.work(), m, head)
	return err == nil && unmerged == 0 && len(t.looseWork(ctx)) == 0
}
