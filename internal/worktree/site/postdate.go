package site

import (
	"bytes"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"golang.org/x/sys/unix"
)

// Git compares times to the second, so it reads every file that was written in the same second as the index. The
// index has the nanoseconds too. With those, an lstat proves a file unchanged unless it is as new as the index itself,
// and git can then be given a copy of the index that is dated a second later.

// Past these sizes git's own way is as quick, and takes none of the daemon's memory.
const (
	maxPostdatedIndex = 8 << 20
	maxComparedBytes  = 8 << 20
)

// postdateCopy puts a copy of one version of the index at path, if git will miss no edit so far by trusting it.
func (s Site) postdateCopy(version fs.FileInfo, path string) (written bool) {
	if version.Size() > maxPostdatedIndex {
		return false
	}
	var stat unix.Stat_t
	content, err := os.ReadFile(s.IndexPath())
	if err != nil || unix.Stat(s.IndexPath(), &stat) != nil || !version.ModTime().Equal(time.Unix(stat.Mtim.Unix())) {
		return false
	}
	var listed index.Index
	if index.NewDecoder(bytes.NewReader(content)).Decode(&listed) != nil { // as when it is split, sparse or SHA-256
		return false
	}
	check := indexCheck{site: s, index: stat, room: maxComparedBytes}
	for _, entry := range listed.Entries {
		if entry.ModifiedAt.Unix() == version.ModTime().Unix() && !check.hidesNoEdit(entry) {
			return false
		}
	}
	partial, later := path+"."+rand.Text(), time.Unix(version.ModTime().Unix()+1, 0)
	defer os.Remove(partial)
	return os.WriteFile(partial, content, 0o600) == nil && os.Chtimes(partial, time.Time{}, later) == nil &&
		os.Rename(partial, path) == nil
}

// An indexCheck compares entries of the index with their files.
type indexCheck struct {
	site  Site
	index unix.Stat_t
	// room is how many more bytes of files it may read.
	room int64
}

// hidesNoEdit reports whether an entry's file is unchanged, or changed in a way that git sees without reading it.
func (c *indexCheck) hidesNoEdit(entry *index.Entry) bool {
	if entry.Mode == filemode.Submodule { // git always looks inside
		return true
	}
	var file unix.Stat_t
	if err := unix.Lstat(filepath.Join(c.site.Path, entry.Name), &file); err != nil {
		return err == unix.ENOENT || err == unix.ENOTDIR
	}
	modified, changed := time.Unix(file.Mtim.Unix()), time.Unix(file.Ctim.Unix())
	switch {
	case file.Dev != c.index.Dev || c.index.Mtim.Nsec == 0: // their clocks may tick differently, or only in seconds
		return false
	case uint32(file.Size) != entry.Size || modified.Unix() != entry.ModifiedAt.Unix():
		return true
	case modified.Equal(entry.ModifiedAt) && changed.Equal(entry.CreatedAt) &&
		changed.Before(time.Unix(c.index.Mtim.Unix())):
		return true
	}
	c.room -= file.Size
	return c.room >= 0 && c.site.WithFiles(func(files *os.Root) error { return compare(files, entry) }) == nil
}

// compare fails unless an entry's file has the very bytes of its blob.
func compare(files *os.Root, entry *index.Entry) error {
	content, err := readEntry(files, entry)
	if err == nil && plumbing.ComputeHash(plumbing.BlobObject, content) != entry.Hash {
		return fs.ErrInvalid
	}
	return err
}

func readEntry(files *os.Root, entry *index.Entry) ([]byte, error) {
	if entry.Mode == filemode.Symlink {
		target, err := files.Readlink(entry.Name)
		return []byte(target), err
	}
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := files.OpenFile(entry.Name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return io.ReadAll(io.LimitReader(file, int64(entry.Size)+1))
}
