package copies

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/site"
)

const (
	// maxCarried bounds the bytes that Carry writes. Blocks that the file system shares do not count.
	maxCarried = 4 << 30
	// maxRetargeted is the size of the largest file that is searched for the worktree's path.
	maxRetargeted = 256 << 10
)

// A carrier copies files from one checkout to another.
type carrier struct {
	from *os.Root
	to   string
	// oldPath matches the path of from, and newPath is what replaces a match.
	oldPath *regexp.Regexp
	newPath []byte
	written int64
}

// Carry copies files and folders of a worktree to another checkout, except where that has a file of its own. They are
// copies and not links, or a build there would overwrite the session's. Links and scripts that name the worktree, as
// those of a Python environment do, are made to name the other checkout, or they would lead back to the session's code.
func Carry(ctx context.Context, from, to site.Site, paths []string) error {
	root, err := os.OpenRoot(from.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	c := carrier{
		from: root, to: to.Path, oldPath: regexp.MustCompile(regexp.QuoteMeta(from.Path) + `([^\w.-]|$)`),
		newPath: []byte(strings.ReplaceAll(to.Path, "$", "$$") + "${1}"),
	}
	for _, path := range paths {
		path = filepath.Clean(path)
		if to.FirstNonFolder(path) != path {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(filepath.Join(to.Path, path)), 0o700); err != nil {
			return err
		}
		if err := c.carry(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

// carry leaves out sockets and pipes, and whatever a running build deletes meanwhile.
func (c *carrier) carry(ctx context.Context, path string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	info, err := c.from.Lstat(path)
	there, missing := os.Lstat(filepath.Join(c.to, path))
	switch {
	case err != nil:
	case info.IsDir() && (missing != nil || there.IsDir()):
		err = c.carryFolder(ctx, path)
	case missing == nil:
	case info.Mode()&fs.ModeSymlink != 0:
		err = c.carryLink(path)
	case info.Mode().IsRegular() && info.Name() != ".git": // a submodule's would lead to the session's index
		err = c.carryFile(path, info)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (c *carrier) carryFolder(ctx context.Context, path string) error {
	folder, err := c.from.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	names, err := folder.Readdirnames(-1)
	err = cmp.Or(err, folder.Close(), os.MkdirAll(filepath.Join(c.to, path), 0o700))
	for i := 0; err == nil && i < len(names); i++ {
		err = c.carry(ctx, filepath.Join(path, names[i]))
	}
	return err
}

func (c *carrier) carryLink(path string) error {
	target, err := c.from.Readlink(path)
	if err != nil {
		return err
	}
	return os.Symlink(string(c.oldPath.ReplaceAll([]byte(target), c.newPath)), filepath.Join(c.to, path))
}

func (c *carrier) carryFile(path string, info fs.FileInfo) error {
	source, err := c.from.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a named pipe by now
	if err != nil {
		return err
	}
	defer source.Close()
	target := filepath.Join(c.to, path)
	if info.Size() <= maxRetargeted || reflink(source, target) != nil {
		if err := c.write(target, source, info.Size()); err != nil {
			return err
		}
	}
	// With their old times, the copies of what was built are older than the checkout's sources, and are built again.
	return cmp.Or(os.Chmod(target, info.Mode().Perm()), os.Chtimes(target, info.ModTime(), info.ModTime()))
}

func (c *carrier) write(target string, source io.Reader, size int64) error {
	c.written += size
	if c.written > maxCarried {
		return fmt.Errorf("the session's ignored files are over %d GiB, which is too much to copy", maxCarried>>30)
	}
	if size > maxRetargeted {
		return disk.WriteNew(target, io.LimitReader(source, size), 0o600)
	}
	content, err := io.ReadAll(io.LimitReader(source, size))
	if err != nil {
		return err
	}
	if isText := !bytes.Contains(content, []byte{0}); isText {
		content = c.oldPath.ReplaceAll(content, c.newPath)
	}
	return disk.WriteNew(target, bytes.NewReader(content), 0o600)
}
