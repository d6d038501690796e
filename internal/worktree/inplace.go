package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// InPlace describes a session that works on the user's own files. Outside a
// repository that git can read, its records go into a private one below under. It changes nothing.
func InPlace(ctx context.Context, workspace, under, slug string) Tree {
	t, root, err := locate(ctx, workspace)
	t.ID, t.Workspace, t.Path, t.Dir, t.Slug, t.InPlace = newID(slug), workspace, root, realPath(workspace), slug, true
	// A folder that its repository ignores, as one for dotfiles does most of a home, would show no change.
	if err != nil || t.Dir != root && in(root).run(ctx, "check-ignore", "--quiet", "--", t.Dir+"/") == nil {
		t.Path, t.GitDir, t.Private = t.Dir, filepath.Join(realPath(under), t.ID+".git"), true
	}
	return t
}

// RecordBase records an in-place session's files as it finds them, once.
func (t Tree) RecordBase(ctx context.Context) error {
	if t.Private && !exists(t.indexPath()) {
		if err := t.initPrivate(ctx); err != nil {
			return err
		}
	}
	if base, err := t.repo().commit(ctx, t.ref("base")); err != nil || base != "" {
		return err
	}
	now, err := t.snapshot(ctx)
	if err != nil {
		return err
	}
	defer now.close()
	if t.Private { // so that later snapshots read only the files that changed
		if err := copyIndex(now.index.path, t.indexPath()); err != nil {
			return err
		}
	}
	commit, err := t.repo().record(ctx, now.tree, "the files as the session found them")
	if err != nil {
		return err
	}
	return t.repo().updateRefs(ctx, "create "+t.ref("base")+" "+commit)
}

func (t Tree) initPrivate(ctx context.Context) error {
	info := filepath.Join(t.GitDir, "info")
	if err := os.MkdirAll(info, 0o700); err != nil {
		return err
	}
	if err := t.repo().run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	// A workspace such as the home folder contains rcd's state, keys and all.
	if state, inside := strings.CutPrefix(filepath.Dir(filepath.Dir(t.GitDir)), t.Path+"/"); inside {
		pattern := "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(state) + "/\n"
		if err := os.WriteFile(filepath.Join(info, "exclude"), []byte(pattern), 0o600); err != nil {
			return err
		}
	}
	const asIs = "* -text -filter -ident -working-tree-encoding\n"
	return os.WriteFile(filepath.Join(info, "attributes"), []byte(asIs), 0o600)
}
