package site

import (
	"crypto/rand"
	"crypto/sha1"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sys/unix"

	"rcd/internal/worktree/git"
)

// Git compares times to the second, so it reads every file that was written in the same second as the index. The
// index has the nanoseconds too. With those, an lstat proves a file unchanged unless it is as new as the index itself,
// and git can then be given a copy of the index that is dated a second later.

// Past these sizes the work is left to git, which takes none of the daemon's memory.
const (
	maxPostdatedIndex = 16 << 20
	maxComparedBytes  = 8 << 20
)

// postdateCopy puts a copy of one version of the index at to, if git will miss no edit so far by trusting it.
func (s Site) postdateCopy(version fs.FileInfo, to string) (written bool) {
	if version.Size() > maxPostdatedIndex || len(s.Base) != 2*sha1.Size {
		return false
	}
	check := indexCheck{room: maxComparedBytes}
	content, err := os.ReadFile(s.IndexPath())
	if err != nil || unix.Stat(s.IndexPath(), &check.index) != nil || !version.ModTime().Equal(check.written()) {
		return false
	}
	entries, ok := git.EntriesOfSecond(content, version.ModTime().Unix())
	if !ok || s.WithFiles(func(files *os.Root) error { return check.all(files, entries) }) != nil {
		return false
	}
	partial, later := to+"."+rand.Text(), time.Unix(version.ModTime().Unix()+1, 0)
	defer os.Remove(partial)
	return os.WriteFile(partial, content, 0o600) == nil && os.Chtimes(partial, time.Time{}, later) == nil &&
		os.Rename(partial, to) == nil
}

// An indexCheck compares entries of the index with their files.
type indexCheck struct {
	index unix.Stat_t
	// room is how many more bytes of files it may read.
	room int64
}

func (c *indexCheck) written() time.Time { return time.Unix(c.index.Mtim.Unix()) }

// all fails if any of the entries may hide an edit.
func (c *indexCheck) all(files *os.Root, entries []git.StatEntry) error {
	for len(entries) > 0 {
		folder, n := path.Dir(entries[0].Path), 1
		for n < len(entries) && path.Dir(entries[n].Path) == folder {
			n++
		}
		if err := c.neighbours(files, folder, entries[:n]); err != nil {
			return err
		}
		entries = entries[n:]
	}
	return nil
}

// neighbours is all for the entries of one folder. With that open, the kernel need not find it again for each.
func (c *indexCheck) neighbours(files *os.Root, folder string, entries []git.StatEntry) error {
	dir, err := files.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, entry := range entries {
		var file unix.Stat_t
		err := unix.Fstatat(int(dir.Fd()), path.Base(entry.Path), &file, unix.AT_SYMLINK_NOFOLLOW)
		if entry.Mode == git.SubmoduleMode || err == unix.ENOENT { // git goes by no time for these
			continue
		}
		if err != nil || !c.hidesNoEdit(files, entry, &file) {
			return fs.ErrInvalid
		}
	}
	return nil
}

// hidesNoEdit reports whether an entry's file is unchanged, or changed in a way that git sees without reading it.
func (c *indexCheck) hidesNoEdit(files *os.Root, entry git.StatEntry, file *unix.Stat_t) bool {
	modified, changed := time.Unix(file.Mtim.Unix()), time.Unix(file.Ctim.Unix())
	switch {
	case file.Dev != c.index.Dev || c.index.Mtim.Nsec == 0: // their clocks may tick differently, or only in seconds
		return false
	case uint32(file.Size) != entry.Size || modified.Unix() != entry.Modified.Unix():
		return true
	case modified.Equal(entry.Modified) && changed.Equal(entry.Changed) && changed.Before(c.written()):
		return true
	}
	c.room -= file.Size
	if c.room < 0 {
		return false
	}
	content, err := readEntry(files, entry)
	return err == nil && plumbing.ComputeHash(plumbing.BlobObject, content).String() == entry.ID
}

func readEntry(files *os.Root, entry git.StatEntry) ([]byte, error) {
	if entry.Mode == git.SymlinkMode {
		target, err := files.Readlink(entry.Path)
		return []byte(target), err
	}
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := files.OpenFile(entry.Path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return io.ReadAll(io.LimitReader(file, int64(entry.Size)+1))
}
