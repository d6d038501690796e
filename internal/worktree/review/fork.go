package review

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
)

// A Fork is where the session and a branch last agreed. The review shows the changes since
// it, and a merge applies the changes since it, so the two cannot tell different stories.
type Fork struct {
	// Tree is empty if the two have no history in common.
	Tree string
	// Tip is the branch's commit, and Head the session's.
	Tip, Head string
	// Ahead counts the session's commits whose changes the branch lacks, and Behind the reverse.
	Ahead, Behind int
	// Squashed holds the session's commits whose changes the branch has taken in under others since the last update.
	Squashed []string
	// theirs holds the paths that the branch has changed since.
	theirs git.PathSet
}

// ForkOf compares the session's commit head with the branch that m describes.
func ForkOf(ctx context.Context, s *store.Store, m Marks, head string) (Fork, error) {
	return forkOf(ctx, s.Site.Stored(), m, head)
}

func forkOf(ctx context.Context, g git.Command, m Marks, head string) (Fork, error) {
	tip, err := m.pulledTip(ctx, g, head)
	if err != nil {
		return Fork{}, err
	}
	m = m.At(tip)
	f := Fork{Tip: m.BaseTip, Head: head}
	f.Ahead, f.Behind, err = g.Distance(ctx, head, m.BaseTip)
	if err != nil {
		return f, err
	}
	if f.Behind == 0 {
		f.Tree, err = m.treeOf(ctx, g, m.BaseTip)
		return f, err
	}
	since, err := m.pendingSquash(ctx, g, head)
	if err != nil {
		return f, err
	}
	if since != "" {
		f.Squashed = []string{m.Merged}
	}
	out, err := g.Lookup(ctx, slices.Concat([]string{"merge-base", "--all", head, f.Tip}, f.Squashed)...)
	if err != nil || out == "" {
		return f, err
	}
	f.Tree, err = commonTree(ctx, g, strings.Fields(out))
	if err != nil {
		return f, err
	}
	f.theirs, err = g.Changed(ctx, f.Tree, f.Tip, "")
	if err != nil || f.Ahead == 0 {
		return f, err
	}
	err = f.skipAbsorbed(ctx, g, since)
	if err == nil && len(f.Squashed) > 0 {
		f.Ahead, err = g.CountCommits(ctx, head, append([]string{f.Tip}, f.Squashed...))
	}
	return f, err
}

// Incoming returns the commits of a merge that is under way in the worktree.
func Incoming(t site.Site) []string {
	ids, _ := os.ReadFile(filepath.Join(filepath.Dir(t.IndexPath()), "MERGE_HEAD")) // absent as a rule
	return slices.DeleteFunc(strings.Fields(string(ids)), func(id string) bool { return !git.IsObjectID(id) })
}

// ForkWith is ForkOf as it will be once a merge under way is committed, since the files already hold what it brings.
func ForkWith(ctx context.Context, s *store.Store, m Marks, now *store.Snapshot, incoming []string) (Fork, error) {
	if len(incoming) == 0 {
		return ForkOf(ctx, s, m, now.Head)
	}
	concluded, err := s.Site.Stored().Record(ctx, now.Tree, "the merge", append([]string{now.Head}, incoming...)...)
	if err != nil {
		return Fork{}, err
	}
	return ForkOf(ctx, s, m, concluded)
}

// commonTree returns the tree of the one merge base or, as git does, the merge of several.
// A base that conflicts with the others is left out.
func commonTree(ctx context.Context, g git.Command, bases []string) (string, error) {
	merged := bases[0]
	for _, base := range bases[1:] {
		result, err := g.MergeTrees(ctx, merged, base)
		if err != nil {
			return "", err
		}
		if result.Conflicted {
			continue
		}
		merged, err = g.Record(ctx, result.Tree, "merge bases", merged, base)
		if err != nil {
			return "", err
		}
	}
	return g.TreeOf(ctx, merged)
}

// MergeSides returns the files of the branch and the session together.
func MergeSides(ctx context.Context, s *store.Store, f Fork) (git.MergeResult, error) {
	g := s.Site.Stored()
	tip, err := g.TreeOf(ctx, f.Tip)
	if err != nil {
		return git.MergeResult{}, err
	}
	head, err := g.TreeOf(ctx, f.Head)
	if err != nil || tip == f.Tree {
		return git.MergeResult{Tree: head}, err
	}
	return g.As(s.Site.Job()).MergeFrom(ctx, f.Tree, tip, head)
}
