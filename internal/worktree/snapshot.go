package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rcd/internal/protocol"
)

// Snapshots copy uncommitted files into the repository, so they have limits.
const (
	maxRecordedFile  = 64 << 20
	maxRecordedBytes = 1 << 30
	maxRecordedFiles = 50_000
)

// A snapshot is the files on disk, less the ignored ones, as a git tree.
type snapshot struct {
	tree    string
	index   scratchIndex
	dirty   []dirtyPath
	omitted []protocol.Omission
}

func (s snapshot) close() { s.index.close() }

func (t Tree) snapshot(ctx context.Context) (s snapshot, err error) {
	if err := t.Check(); err != nil {
		return s, err
	}
	if s.index, err = t.currentIndex(ctx); err != nil {
		return s, err
	}
	if err = s.take(ctx, t); err != nil {
		s.close()
	}
	return s, err
}

func (s *snapshot) take(ctx context.Context, t Tree) (err error) {
	if s.dirty, err = s.index.status(ctx, t.scope()); err != nil {
		return err
	}
	var drop, add []string
	var total int64
	for _, d := range s.dirty {
		switch {
		case d.nested:
			s.omit(d.path, "a repository of its own")
		case d.dirtyInside:
			s.omit(d.path, "a submodule with uncommitted changes")
		}
		if d.missing {
			drop = append(drop, d.path)
		}
		if !d.edited {
			continue
		}
		if info, err := os.Lstat(filepath.Join(t.Path, d.path)); err == nil {
			if info.Size() > maxRecordedFile && !d.unmerged {
				s.omit(d.path, "larger than 64 MiB")
				continue
			}
			total += info.Size()
		}
		if add = append(add, d.path); len(add) > maxRecordedFiles || total > maxRecordedBytes {
			return protocol.Errorf(protocol.CodeLimit, "%s has over 50,000 uncommitted files or 1 GiB of them, too much to record", t.Dir).
				Fix("list generated files in .gitignore")
		}
	}
	if scope := t.scope(); scope != "" { // a tree cannot be written while any path is in conflict
		conflicts, err := s.index.unmerged(ctx)
		if err != nil {
			return err
		}
		for _, entry := range conflicts {
			if !strings.HasPrefix(entry.path, scope) {
				drop = append(drop, entry.path)
			}
		}
	}
	s.tree, err = s.index.reread(ctx, drop, add)
	return err
}

func (s *snapshot) omit(path, reason string) {
	Counters.Inc("snapshot_paths_omitted")
	if len(s.omitted) < maxListed {
		s.omitted = append(s.omitted, protocol.Omission{Path: showPath(path), Reason: reason})
	}
}

// An entry is one version of a path.
type entry struct{ mode, id, path string }

// unmerged lists every side of each path in conflict.
func (g git) unmerged(ctx context.Context) ([]entry, error) {
	return g.entries(ctx, "--unmerged")
}

func (g git) entries(ctx context.Context, which string) ([]entry, error) {
	out, err := g.output(ctx, "ls-files", "-z", which)
	if err != nil {
		return nil, err
	}
	return parseEntries(out)
}

// record makes a commit for one of rcd's own refs. It needs no identity or key of the user's.
func (g git) record(ctx context.Context, tree, message string, parents ...string) (string, error) {
	var object strings.Builder
	object.WriteString("tree " + tree + "\n")
	for _, parent := range parents {
		if parent != "" {
			object.WriteString("parent " + parent + "\n")
		}
	}
	who := fmt.Sprintf("rcd <rcd@localhost> %d +0000", time.Now().Unix())
	fmt.Fprintf(&object, "author %s\ncommitter %s\n\n%s\n", who, who, message)
	return g.input(object.String()).line(ctx, "hash-object", "-t", "commit", "-w", "--stdin")
}
