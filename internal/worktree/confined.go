package worktree

import (
	"context"
	"errors"

	"rcd/internal/base/disk"
	"rcd/internal/cell"
	"rcd/internal/cell/layer"
	"rcd/internal/worktree/private"
)

// Layer returns the session's private folders, if it is confined.
func (t Tree) Layer() (layer.Layer, bool) { return t.site().Layer() }

// Confined reports whether all that runs in the worktree is.
func (t Tree) Confined() bool { return t.site().Confined() }

// GitNeeds is what git needs in a sandbox.
type GitNeeds = private.Needs

// ShowGit readies a confined session's private repository for a new sandbox. It returns where the files are now.
func (t Tree) ShowGit(ctx context.Context) (top string, _ GitNeeds, _ error) {
	now := t.site()
	if t.InTrash() {
		now.Path = t.trashPath()
	}
	needs, err := private.Show(ctx, now)
	return now.Path, needs, err
}

// CatchUp brings a confined session's private repository and the real one into step.
func (t Tree) CatchUp(ctx context.Context) error {
	return errors.Join(private.RenewRefs(ctx, t.site()), private.RenewHooks(ctx, t.site()))
}

// closeSandbox ends a confined session's processes, before its files are moved or rewritten.
func (t Tree) closeSandbox() {
	if l, confined := t.Layer(); confined {
		cell.Close(l)
	}
}

// layerDir is "" unless the session is confined.
func (t Tree) layerDir() string {
	if l, confined := t.Layer(); confined {
		return l.Dir()
	}
	return ""
}

func (t Tree) removeLayer() error {
	t.closeSandbox()
	return disk.RemoveAll(t.layerDir())
}
