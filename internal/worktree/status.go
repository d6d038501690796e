package worktree

import (
	"context"
	"strings"
)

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
	records, err := g.records(ctx, append([]string{
		"status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none", "--",
	}, literal(scope)...)...)
	if err != nil {
		return nil, err
	}
	var dirty []dirtyPath
	for _, record := range records {
		switch record[0] {
		case '?':
			path, nested := strings.CutSuffix(record[2:], "/")
			dirty = append(dirty, dirtyPath{path: path, edited: !nested, untracked: true, nested: nested})
		case '1': // 1 XY submodule mode mode mode id id path
			f := strings.SplitN(record, " ", 9)
			states, submodule := f[1], f[2]
			d := dirtyPath{path: f[8], staged: states[0] != '.', missing: states[1] == 'D'}
			d.edited = states[1] != '.' && !d.missing && (states[1] != 'M' || !strings.HasPrefix(submodule, "S."))
			d.dirtyInside = submodule[0] == 'S' && submodule[2:] != ".."
			dirty = append(dirty, d)
		case 'u': // u XY submodule mode mode mode mode id id id path
			f := strings.SplitN(record, " ", 11)
			missing := f[6] == absentMode
			dirty = append(dirty, dirtyPath{path: f[10], unmerged: true, edited: !missing, missing: missing})
		}
	}
	return dirty, nil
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
