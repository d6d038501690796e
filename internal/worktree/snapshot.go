package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// A scratchIndex is an index of rcd's own. Commands that use it neither read
// nor lock the user's.
type scratchIndex struct {
	git
	path string
}

// scratch returns a copy of the index at from, or an empty one if there is none.
func (g git) scratch(from string) (scratchIndex, error) {
	dir, err := os.MkdirTemp("", "rcd-index-")
	if err != nil {
		return scratchIndex{}, err
	}
	path := filepath.Join(dir, "index")
	index := scratchIndex{g.with("GIT_INDEX_FILE=" + path), path}
	if err := copyIndex(from, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		index.close()
		return scratchIndex{}, err
	}
	return index, nil
}

func (x scratchIndex) close() { _ = os.RemoveAll(filepath.Dir(x.path)) }

// write runs a command that rewrites the index, whole and with no side effects.
func (x scratchIndex) write(ctx context.Context, stdin []string, args ...string) (string, error) {
	return x.input(joinNUL(stdin)).line(ctx, append([]string{
		"-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "index.skipHash=true", "-c", "core.hooksPath=" + os.DevNull,
	}, args...)...)
}

func (x scratchIndex) update(ctx context.Context, records []string, options ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := x.write(ctx, records, append([]string{"update-index", "-z"}, options...)...)
	return err
}

// reread drops the paths in drop, then reads those in add from disk, and returns the tree.
func (x scratchIndex) reread(ctx context.Context, drop, add []string) (string, error) {
	if err := x.update(ctx, drop, "--force-remove", "--stdin"); err != nil {
		return "", err
	}
	if err := x.update(ctx, add, "--add", "--remove", "--replace", "--stdin"); err != nil {
		return "", err
	}
	return x.write(ctx, nil, "write-tree", "--missing-ok")
}

// copyIndex keeps the time, by which git knows which entries it cannot trust.
func copyIndex(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if err := writeNew(to, source, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

func writeNew(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (t Tree) indexPath() string {
	if t.Private {
		return filepath.Join(t.GitDir, "index")
	}
	dir := filepath.Join(t.Path, ".git")
	if link, err := os.ReadFile(dir); err == nil {
		if dir = strings.TrimRight(strings.TrimPrefix(string(link), "gitdir: "), "\r\n"); !filepath.IsAbs(dir) {
			dir = filepath.Join(t.Path, dir)
		}
	}
	return filepath.Join(dir, "index")
}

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
	if s.index, err = t.work().scratch(t.indexPath()); err != nil {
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
