package landing

import (
	"context"
	"slices"
	"strings"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/tell"
)

// buriedDoubts words the ignored files that one of the session's commits adds and a later one takes out, as when an
// agent has committed a .env by mistake. No review shows them, and the history would keep them. Other files that come
// and go are everyday work, and worth no question. known holds arguments of git rev-list for what is there already.
func buriedDoubts(ctx context.Context, v *review.Survey, known ...string) (doubts []string, _ error) {
	if v.Now.Head == "" {
		return nil, nil
	}
	g := v.Store.Site.Repo()
	commits, err := g.Words(ctx, slices.Concat([]string{"rev-list", v.Now.Head, "--not"}, known, []string{"--"})...)
	if err != nil || len(commits) < 2 {
		return nil, err
	}
	written, err := g.Input(strings.Join(commits, "\n")+"\n").Records(ctx,
		"diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--name-only", "--no-renames", "--diff-filter=AM")
	if err != nil {
		return nil, err
	}
	slices.Sort(written)
	written = slices.Compact(written)
	kept, err := g.Among(ctx, written, "ls-tree", "-z", "--name-only", "--full-tree", v.Now.Head)
	if err != nil {
		return nil, err
	}
	gone := slices.DeleteFunc(written, func(path string) bool { return kept[path] })
	ignored := git.PathSet{}
	for _, rules := range []string{v.From, v.Now.Head} {
		paths, err := v.Store.IgnoredUnder(ctx, rules, gone)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			ignored[path] = true
		}
	}
	if len(ignored) == 0 {
		return nil, nil
	}
	names := tell.SomePaths(ignored.Sorted())
	return []string{
		"the history would keep " + names + ", which git ignores and a later commit takes out",
		"to leave that out, squash the commits, or have the agent rewrite them",
	}, nil
}
