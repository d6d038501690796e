package git

import (
	"context"
	"slices"
	"strings"
)

// A DirtyPath differs between HEAD, the index and the disk.
type DirtyPath struct {
	Path string
	// indexed is the index's version, or in a conflict this side's. Its mode is empty for an untracked path.
	indexed   struct{ mode, id string }
	InHead    bool
	Staged    bool
	Edited    bool // on disk, against the index
	Missing   bool
	untracked bool
	Unmerged  bool
	// Nested is a repository that is no submodule.
	Nested bool
	// DirtyInside is a submodule with uncommitted changes of its own.
	DirtyInside bool
}

// IndexEntry returns the index's version of the path.
func (d DirtyPath) IndexEntry() Entry { return Entry{d.indexed.mode, d.indexed.id, d.Path} }

// InIndex reports whether the index has a version of the path.
func (d DirtyPath) InIndex() bool { return d.indexed.mode != "" && d.indexed.mode != AbsentMode }

// A Status is what git status says.
type Status struct {
	// Head is empty before the first commit.
	Head  string
	Dirty []DirtyPath
	// Ignored ends a folder that is ignored whole with a slash.
	Ignored []string
}

// Status lists the dirty paths under scope, whatever the user's settings would hide.
func (g Command) Status(ctx context.Context, scope string) ([]DirtyPath, error) {
	report, err := g.statusWith(ctx, scope)
	return report.Dirty, err
}

// FullStatus is Status with HEAD and the ignored paths.
func (g Command) FullStatus(ctx context.Context, scope string) (Status, error) {
	return g.statusWith(ctx, scope, "--branch", "--no-ahead-behind", "--ignored=matching")
}

func (g Command) statusWith(ctx context.Context, scope string, options ...string) (Status, error) {
	args := []string{
		"status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", g.SubmoduleOption(),
	}
	args = append(append(args, options...), "--")
	out, err := g.Output(ctx, append(args, Literal(scope)...)...)
	if err != nil {
		return Status{}, err
	}
	return ParseStatus(out)
}

// Literal makes pathspecs that match the paths as spelled. It drops empty ones.
func Literal(paths ...string) []string {
	var specs []string
	for _, path := range paths {
		if path != "" {
			specs = append(specs, ":(literal)"+path)
		}
	}
	return specs
}

// Ignored returns, in sorted order, those of the paths that are untracked and ignored.
func (g Command) Ignored(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// The "./" keeps a leading colon from being read as pathspec magic.
	found, err := g.Input("./"+strings.Join(paths, "\x00./")+"\x00").Records(ctx, "check-ignore", "-z", "--stdin")
	if ExitCode(err) == 1 {
		return nil, nil
	}
	for i, path := range found {
		found[i] = strings.TrimPrefix(path, "./")
	}
	slices.Sort(found)
	return found, err
}

// IgnoredUnder returns the ignored files that exist at or under the paths.
func (g Command) IgnoredUnder(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}
	return g.Records(ctx, append(args, Literal(paths...)...)...)
}

// Among runs a command that lists paths, on the given ones alone.
func (g Command) Among(ctx context.Context, paths []string, args ...string) (map[string]bool, error) {
	const atOnce = 200 // even long paths then fit on a command line
	listed := map[string]bool{}
	for some := range slices.Chunk(paths, atOnce) {
		records, err := g.Records(ctx, slices.Concat(args, []string{"--"}, Literal(some...))...)
		if err != nil {
			return nil, err
		}
		for _, path := range records {
			listed[path] = true
		}
	}
	return listed, nil
}

// Together these options make a command read its paths from JoinNUL's text, so that any number fit.
const (
	PathsFromStdin = "--pathspec-from-file=-"
	NULSeparated   = "--pathspec-file-nul"
)
