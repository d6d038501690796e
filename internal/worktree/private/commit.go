package private

import (
	"context"
	"errors"
	"path/filepath"

	"rcd/internal/worktree/site"
)

// Commit runs git commit in the sandbox, with its hooks, on what is staged outside. If that fails, the session's own
// index is as it was.
func Commit(ctx context.Context, t site.Site, command []string) error {
	return with(ctx, t, func(r repository) error {
		tree, err := t.Work().Line(ctx, "write-tree")
		if err != nil {
			return err
		}
		if err := r.give(ctx, tree); err != nil {
			return err
		}
		const index = "rcd-index"
		defer func() { _ = r.files.RemoveAll(index) }()
		g, indexPath := t.Inside(), filepath.Join(r.layer.Git(), index)
		if err := g.Run(ctx, "read-tree", "--reset", "--index-output="+indexPath, tree); err != nil {
			return err
		}
		before := r.noted(noteAgreed)
		err = g.With("GIT_INDEX_FILE="+indexPath).As(t.Job()).Run(ctx, command...)
		ctx = context.WithoutCancel(ctx) // a hook that runs after the commit may have been cut short
		if head, _ := r.head(ctx); head == before {
			return err
		}
		return errors.Join(err, g.Run(ctx, "reset", "--quiet"), r.sync(ctx))
	})
}
