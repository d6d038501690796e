package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/git"
)

// A Checkout is the user's own files around a workspace. Its paths lead from Root.
type Checkout struct {
	Root string
	// Folder is the way from Root to the workspace, or "." if they are the same.
	Folder string
}

// CheckoutOf finds the checkout that a workspace is in.
func CheckoutOf(ctx context.Context, workspace string) (Checkout, error) {
	root, err := git.In(workspace).Line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return Checkout{}, err
	}
	folder, err := filepath.Rel(root, disk.SpelledAs(disk.RealPath(workspace), root))
	return Checkout{root, folder}, err
}

// HasSettings reports whether a workspace has a .rcd.toml, valid or not, that decides its setup.
func HasSettings(workspace string) bool {
	s, err := Tree{Workspace: workspace}.Settings()
	return err != nil || s.DecideSetup()
}

// HasIncludeFile reports whether the workspace's worktrees follow a .worktreeinclude.
func (c Checkout) HasIncludeFile() bool {
	return copies.HasIncludeFile(c.Root) || copies.HasIncludeFile(filepath.Join(c.Root, c.Folder))
}

// Committed returns the files with one of the names that HEAD has, and that a new worktree would therefore have.
func (c Checkout) Committed(ctx context.Context, names []string) ([]string, error) {
	args := []string{"ls-files", "-z", "--"}
	for _, name := range names {
		args = append(args, ":(glob)**/"+name)
	}
	indexed, err := git.In(c.Root).Records(ctx, args...)
	if err != nil || len(indexed) == 0 {
		return nil, err
	}
	inHead, err := git.In(c.Root).Among(ctx, indexed, "ls-tree", "-z", "--name-only", "HEAD")
	return slices.DeleteFunc(slices.Compact(indexed), func(path string) bool { return !inHead[path] }), err
}

// LastChanged returns those of the paths that the latest commit to change any of them changed.
func (c Checkout) LastChanged(ctx context.Context, paths []string) ([]string, error) {
	args := []string{"log", "-1", "-z", "--no-merges", "--no-show-signature", "--name-only", "--format=", "--"}
	return git.In(c.Root).Records(ctx, append(args, git.Literal(paths...)...)...)
}

// Ignored returns the ignored files, without looking into folders that are ignored as a whole. Of those it returns
// only the files among also.
func (c Checkout) Ignored(ctx context.Context, also []string) ([]string, error) {
	listed, err := git.In(c.Root).Records(ctx,
		"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	named, err := git.In(c.Root).IgnoredUnder(ctx, also)
	files := slices.DeleteFunc(append(listed, named...), func(path string) bool { return strings.HasSuffix(path, "/") })
	slices.Sort(files)
	return slices.Compact(files), err
}
