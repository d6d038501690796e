package worktree

import (
	"context"
	"fmt"
)

// StartsAt reports whether Plan would still choose the tree's commit for base, and the branch that its work lands in.
func (t Tree) StartsAt(ctx context.Context, base string) (bool, error) {
	now, _, err := locateBase(ctx, t.Workspace, base)
	return now.Base == t.Base && now.BaseBranch == t.BaseBranch, err
}

// Sources returns a text that changes whenever Fill, the setup or Guard would give the worktree something else.
func (t Tree) Sources(ctx context.Context, layout Layout, settings Settings) (string, error) {
	originals, err := t.copies().Originals(ctx, layout, settings.Copy)
	return fmt.Sprintf("%#v %s", settings, originals), err
}
