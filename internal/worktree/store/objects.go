package store

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rcd/internal/worktree/git"
)

func (s *Store) objectPath(id string) string {
	return filepath.Join(s.Site.Store, "objects", id[:2], id[2:])
}

// objectSize returns the bytes on disk of the store's own copy of an object, if it has one.
func (s *Store) objectSize(id string) (size int64, own bool) {
	var stat syscall.Stat_t
	err := syscall.Lstat(s.objectPath(id), &stat)
	return stat.Blocks * 512, err == nil
}

// unanchored is reachable without the anchor's files, of which the store needs no copy.
func (s *Store) unanchored(ctx context.Context, roots []string, options ...string) ([]string, error) {
	if s.Anchor != "" {
		roots = append(slices.Clip(roots), "^"+s.Anchor+"^{tree}")
	}
	return s.borrowing().Reachable(ctx, roots, options...)
}

// KeepCopies gives the store its own copy of what the roots lead to, so that the user's git gc
// cannot take it away. It returns the bytes that those objects take.
func (s *Store) KeepCopies(ctx context.Context, roots []string, options ...string) (int64, error) {
	if len(roots) == 0 {
		return 0, nil
	}
	ids, err := s.unanchored(ctx, roots, options...)
	if err != nil {
		return 0, err
	}
	_, borrowed := s.measure(ids)
	if err := git.CopyObjects(ctx, s.borrowing(), s.own(), borrowed); err != nil {
		return 0, err
	}
	size, _ := s.measure(ids)
	return size, nil
}

// measure returns the bytes of those objects that the store has, and the ids of the others.
func (s *Store) measure(ids []string) (total int64, borrowed []string) {
	for _, id := range ids {
		size, own := s.objectSize(id)
		total += size
		if !own {
			borrowed = append(borrowed, id)
		}
	}
	return total, borrowed
}

// HandOver copies what the roots lead to from the store into the user's repository.
func (s *Store) HandOver(ctx context.Context, roots ...string) error {
	ids, err := s.borrowing().Reachable(ctx, roots)
	if err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		_, own := s.objectSize(id)
		return !own
	})
	return git.CopyObjects(ctx, s.own(), s.Site.Repo(), ids)
}

// EditTree returns the tree that results from putting entries into another. One with AbsentMode deletes.
func (s *Store) EditTree(ctx context.Context, tree string, entries []git.Entry) (string, error) {
	if len(entries) == 0 {
		return tree, nil
	}
	var script strings.Builder
	script.WriteString("commit refs/scratch\ncommitter " + git.Recorder + "\ndata 0\nM 040000 " + tree + " \"\"\n")
	for _, e := range entries { // first, since a file may take a folder's place
		if e.Mode == git.AbsentMode {
			script.WriteString("D " + git.Quote(e.Path) + "\n")
		}
	}
	for _, e := range entries {
		if e.Mode != git.AbsentMode {
			script.WriteString("M " + e.Mode + " " + e.ID + " " + git.Quote(e.Path) + "\n")
		}
	}
	script.WriteString("ls \"\"\n\nreset refs/scratch\n") // the reset keeps the ref from being written
	g := s.borrowing().Set("fastimport.unpackLimit=2000000000", "core.ignoreCase=false", "core.fsync=none")
	out, err := g.Input(script.String()).Line(ctx, "fast-import", "--quiet", "--depth=0")
	if err != nil {
		return "", err
	}
	f := strings.Fields(out) // 040000 tree ID
	if len(f) != 3 || !git.IsObjectID(f[2]) {
		return "", git.Unreadable(out)
	}
	return f[2], nil
}

// BlobID returns the id that git would give a regular file's exact bytes.
func (s *Store) BlobID(path string) (string, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	sum := sha1.New()
	if len(s.EmptyTree) == 2*sha256.Size {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", info.Size())
	_, err = io.Copy(sum, io.LimitReader(file, info.Size()))
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// AddFiles stores the files at paths as g would commit them. A path that is gone has no entry.
// known holds the index's entries for them, from which git takes line endings and modes.
func AddFiles(ctx context.Context, g git.Command, paths []string, known []git.Entry) (map[string]git.Entry, error) {
	stored := map[string]git.Entry{}
	if len(paths) == 0 {
		return stored, nil
	}
	index, err := g.Scratch("")
	if err != nil {
		return nil, err
	}
	defer index.Close()
	// Git LFS would keep a copy of each of its files in the user's repository.
	index.Command = index.Set("lfs.storage="+index.Path+".lfs", "core.bigFileThreshold=1024g")
	if err := index.AddOver(ctx, known, paths); err != nil {
		return nil, err
	}
	entries, err := index.Entries(ctx, "--stage")
	for _, e := range entries {
		stored[e.Path] = e.Entry
	}
	return stored, err
}
