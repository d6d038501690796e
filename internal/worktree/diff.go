package worktree

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"rcd/internal/protocol"
)

const (
	absentMode    = "000000"
	fileMode      = "100644"
	programMode   = "100755"
	submoduleMode = "160000"
)

// A change is one path's difference between two trees. The two paths differ only in a rename.
type change struct {
	from, to       entry
	added, deleted int
	binary         bool
}

// diffTrees runs plumbing, with the few settings that reach it overridden. It
// has no use for the index, which takes long to read in a large repository.
func (g git) diffTrees(ctx context.Context, from, to string, paths []string, options ...string) (string, error) {
	return g.with("GIT_INDEX_FILE=/nonexistent/index").output(ctx, slices.Concat([]string{
		"-c", "diff.suppressBlankEmpty=false", "-c", "core.attributesFile=" + os.DevNull, "-c", "core.bigFileThreshold=512m",
		"diff-tree", "-r", "-l2000", "--no-ext-diff", "--no-textconv",
		"--indent-heuristic", "--full-index", "--ignore-submodules=none",
	}, options, []string{from, to, "--"}, literal(paths...))...)
}

// changes lists what differs under scope. Options may ask for renames (-M) and counts (--numstat).
func (g git) changes(ctx context.Context, from, to, scope string, options ...string) ([]change, error) {
	out, err := g.diffTrees(ctx, from, to, []string{scope}, append([]string{"-z", "--raw"}, options...)...)
	if err != nil {
		return nil, err
	}
	return parseChanges(out)
}

func (c change) file() protocol.ChangedFile {
	f := protocol.ChangedFile{
		Path: showPath(c.to.path), Status: protocol.FileModified, OldMode: c.from.mode, Mode: c.to.mode,
		Added: c.added, Deleted: c.deleted, Binary: c.binary,
	}
	switch {
	case c.from.mode == absentMode:
		f.Status, f.OldMode = protocol.FileAdded, ""
	case c.to.mode == absentMode:
		f.Status, f.Mode = protocol.FileDeleted, ""
	case c.from.path != c.to.path:
		f.Status, f.OldPath = protocol.FileRenamed, showPath(c.from.path)
	}
	return f
}

// showPath gives a path a form that survives JSON. ownPath reverses it.
func showPath(path string) string {
	if !utf8.ValidString(path) || strings.HasPrefix(path, `"`) {
		return strconv.Quote(path)
	}
	return path
}
