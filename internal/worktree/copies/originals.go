package copies

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"

	"rcd/internal/worktree/git"
)

// Originals returns a digest that changes whenever a file that would be copied from the checkout comes, goes or is
// written: the agent's project-level files, and the included ones. named is as for IncludeNamed.
func (t Target) Originals(ctx context.Context, layout Layout, named []string) (string, error) {
	signatures := map[string]signature{layout.FromMain: signatureOf(layout.FromMain)}
	guards, err := t.agentFiles(ctx, layout)
	if err != nil {
		return "", err
	}
	for _, file := range guards {
		signatures[file.path] = file.signature
	}
	included, err := t.includedPaths(ctx, named)
	if err != nil {
		return "", err
	}
	sign := func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			signatures[path] = signatureOf(path)
		}
		return cmp.Or(err, ctx.Err())
	}
	for _, path := range included {
		if err := filepath.WalkDir(path, sign); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", signatures))), nil // fmt sorts a map's keys
}

// includedPaths returns the whole paths of the include files, and of the files and folders that are to be included.
func (t Target) includedPaths(ctx context.Context, named []string) (paths []string, _ error) {
	add := func(folder string, names []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	matched, err := git.In(t.SourceRoot()).IgnoredUnder(ctx, named)
	if err != nil {
		return nil, err
	}
	add(t.SourceRoot(), matched)
	for _, folder := range t.IncludeFolders() {
		matched, err := t.matchIncludes(ctx, folder)
		if err != nil {
			return nil, err
		}
		ignored, err := git.In(folder).Ignored(ctx, matched)
		if err != nil {
			return nil, err
		}
		add(folder, append(ignored, includeFile))
	}
	return paths, nil
}
