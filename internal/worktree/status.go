package worktree

import "context"

// A dirtyPath differs between HEAD, the index and the disk.
type dirtyPath struct {
	path      string
	staged    bool
	edited    bool // on disk, against the index
	missing   bool
	untracked bool
	unmerged  bool
	// nested is a repository that is no submodule.
	nested bool
	// dirtyInside is a submodule with uncommitted changes of its own.
	dirtyInside bool
}

// committable reports whether a commit in this repository would change the path.
func (d dirtyPath) committable() bool { return !d.nested && (d.staged || d.edited || d.missing) }

// status lists the dirty paths under scope, whatever the user's settings would hide.
func (g git) status(ctx context.Context, scope string) ([]dirtyPath, error) {
	out, err := g.output(ctx, append([]string{
		"status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none", "--",
	}, literal(scope)...)...)
	if err != nil {
		return nil, err
	}
	return parseStatus(out)
}

// literal makes pathspecs that match the paths as spelled. It drops empty ones.
func literal(paths ...string) []string {
	var specs []string
	for _, path := range paths {
		if path != "" {
			specs = append(specs, ":(literal)"+path)
		}
	}
	return specs
}
