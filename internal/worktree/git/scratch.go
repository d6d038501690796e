package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"rcd/internal/base/disk"
)

// A Scratch is an index of rcd's own. Commands that use it neither read
// nor lock the user's.
type Scratch struct {
	Command
	Path string
}

var scratchPrefix = "rcd-index-"

// ClaimScratch puts owner in the names of this process's temporary folders, and returns those that
// an earlier process of that owner left. It must come before any other use of the package.
func ClaimScratch(owner string) (left []string) {
	scratchPrefix = "rcd-index-" + owner + "-"
	names, _ := fs.Glob(os.DirFS(os.TempDir()), scratchPrefix+"*") // fails only for a bad pattern
	for _, name := range names {
		left = append(left, filepath.Join(os.TempDir(), name))
	}
	return left
}

// Scratch returns a copy of the index at from, or an empty one if there is none.
func (g Command) Scratch(from string) (Scratch, error) {
	dir, err := os.MkdirTemp("", scratchPrefix)
	if err != nil {
		return Scratch{}, err
	}
	path := filepath.Join(dir, "index")
	index := Scratch{g.AlsoWriting(dir).With("GIT_INDEX_FILE=" + path), path}
	if err := CopyIndex(from, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		index.Close()
		return Scratch{}, err
	}
	return index, nil
}

// Close deletes the index, and any file that was put beside it.
func (x Scratch) Close() { _ = os.RemoveAll(filepath.Dir(x.Path)) }

// Write runs a command that rewrites the index, whole and with no side effects.
func (x Scratch) Write(ctx context.Context, stdin []string, args ...string) (string, error) {
	return x.Input(JoinNUL(stdin)).Line(ctx, append([]string{
		"-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "index.skipHash=true",
		"-c", "core.hooksPath=" + os.DevNull,
	}, args...)...)
}

// Update gives records to git update-index, unless there are none.
func (x Scratch) Update(ctx context.Context, records []string, options ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := x.Write(ctx, records, append([]string{"update-index", "-z"}, options...)...)
	return err
}

// Put sets entries of the index. One with AbsentMode goes.
func (x Scratch) Put(ctx context.Context, entries []Entry) error {
	records := make([]string, len(entries))
	for i, e := range entries {
		records[i] = e.Mode + " " + e.ID + "\t" + e.Path
	}
	return x.Update(ctx, records, "--index-info")
}

// AddOver puts entries into the index, and then adds the files at paths over them, or drops those that are gone.
func (x Scratch) AddOver(ctx context.Context, entries []Entry, paths []string) error {
	const onCommandLine = 50 // even long paths then fit, which saves the process that reads more from its input
	options := []string{"--add", "--remove", "--replace"}
	if len(entries) > onCommandLine {
		if err := x.Put(ctx, entries); err != nil {
			return err
		}
		entries = nil
	}
	for _, e := range entries {
		options = append(options, "--cacheinfo", e.Mode+","+e.ID+","+e.Path)
	}
	return x.Update(ctx, paths, append(options, "--stdin")...)
}

// TreeWithout drops paths from the index, and returns the tree of what is left.
func (x Scratch) TreeWithout(ctx context.Context, paths []string) (string, error) {
	if err := x.Update(ctx, paths, "--force-remove", "--stdin"); err != nil {
		return "", err
	}
	return x.Write(ctx, nil, "write-tree", "--missing-ok")
}

// CopyIndex keeps the time, by which git knows which entries it cannot trust.
func CopyIndex(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if err := disk.WriteNew(to, source, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

// PutBack makes the copy the index again, under git's own lock.
func (x Scratch) PutBack(index string) error {
	lock := index + ".lock"
	file, err := os.OpenFile(lock, os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("the files stay staged: %w", err)
	}
	err = file.Close()
	if disk.Exists(x.Path) {
		err = cmp.Or(err, CopyIndex(x.Path, lock))
		if err == nil {
			return os.Rename(lock, index)
		}
	} else if disk.Exists(index) { // there was none before
		err = os.Remove(index)
	}
	return errors.Join(err, os.Remove(lock))
}
