package review

import (
	"context"
	"maps"
	"slices"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// tipRefs holds the commits that the base branch was at when the session began or was updated. They tell which commits
// were taken off it even if it has no reflog, as in a bare repository or after the usual advice for purging a secret.
const tipRefs = "tips/"

// NotedTips returns commits that the base branch has been at.
func NotedTips(ctx context.Context, t site.Site) ([]string, error) {
	refs, err := t.Repo().Refs(ctx, t.Ref(tipRefs))
	return slices.Collect(maps.Values(refs)), err
}

// FirstNote returns the instructions by which UpdateRefs does NoteTip's work for a session that has no refs yet.
func FirstNote(ctx context.Context, t site.Site) (_ []string, err error) {
	tip := git.LooseRef(t.GitDir, git.Heads+t.BaseBranch)
	if tip != t.Base { // only that is known to be a commit
		tip, err = t.Repo().Commit(ctx, git.Heads+t.BaseBranch)
	}
	if err != nil || tip == "" {
		return nil, err
	}
	return []string{"update " + t.Ref(tipRefs+tip) + " " + tip}, nil
}

// NoteTip records where the base branch is now, in place of the earlier notes that this commit contains.
func NoteTip(ctx context.Context, t site.Site) error {
	g := t.Repo()
	tip, err := g.Commit(ctx, git.Heads+t.BaseBranch)
	if err != nil || tip == "" {
		return err
	}
	contained, err := g.Refs(ctx, "--merged="+tip, t.Ref(tipRefs))
	if err != nil {
		return err
	}
	note := t.Ref(tipRefs + tip)
	delete(contained, note)
	return g.UpdateRefs(ctx, append(git.Deletions(contained), "update "+note+" "+tip)...)
}
