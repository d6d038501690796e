// Package folder opens a session's files for a client. No name or symlink leads it out of the session's part of the
// checkout, it opens nothing that could make it wait, and it withholds rcd's own files.
package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/worktree/site"
)

// A Folder is the files of one session. Its methods take paths from the top of the checkout, as Path returns them.
type Folder struct {
	site site.Site
	root *os.Root
	// withheld identifies rcd's own files and folders, so that no other name for one gets past.
	withheld []fs.FileInfo
	// withheldPaths lists those that lie in the session's folder, whether or not they exist.
	withheldPaths []string
}

// Open opens a session's folder for one request. The caller closes it.
func Open(t site.Site) (*Folder, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(filepath.Join(t.Path, t.Scope()))
	if err != nil {
		return nil, err
	}
	f := &Folder{site: t, root: root}
	top := disk.RealPath(root.Name())
	for _, own := range t.Withheld {
		if info, err := os.Stat(own); err == nil {
			f.withheld = append(f.withheld, info)
		}
		own = disk.RealPath(own)
		if below, err := filepath.Rel(top, own); err == nil && filepath.IsLocal(below) {
			f.withheldPaths = append(f.withheldPaths, path.Join(t.Scope(), below))
		}
	}
	return f, nil
}

// Close releases the folder. Files that it opened stay open.
func (f *Folder) Close() { _ = f.root.Close() } // nothing was written

// Top is the path of the highest folder that belongs to the session.
func (f *Folder) Top() string { return path.Clean(f.site.Scope()) }

// Path decodes a client's name for a file, and refuses one that is outside the session's folder or withheld.
func (f *Folder) Path(name string) (string, error) {
	own, err := f.site.OwnPath(name)
	if err != nil {
		return "", err
	}
	for _, withheld := range f.withheldPaths {
		if disk.Within(own, withheld) {
			return "", errWithheld(own)
		}
	}
	return own, nil
}

// Withheld lists the paths of rcd's own files and folders within the session's.
func (f *Folder) Withheld() []string { return f.withheldPaths }

// maxPath is PATH_MAX on Linux.
const maxPath = 4096

// Stat describes the regular file or the folder that a path leads to, and refuses anything else.
func (f *Folder) Stat(name string) (fs.FileInfo, error) {
	if len(name) > maxPath {
		return nil, protocol.Errorf(protocol.CodeTooLarge, "the path is over %d bytes", maxPath).
			Fix("give it from the top of the session's folder")
	}
	info, err := f.root.Stat(f.inRoot(name))
	if err != nil {
		return nil, refusal(name, err)
	}
	return info, f.admit(name, info)
}

// Open opens a regular file.
func (f *Folder) Open(name string) (*os.File, fs.FileInfo, error) {
	file, info, err := f.open(name)
	if err == nil && info.IsDir() {
		_ = file.Close()
		return nil, nil, errIrregular(name)
	}
	return file, info, err
}

// Names returns up to limit of the names in a folder, in no order.
func (f *Folder) Names(name string, limit int) ([]string, error) {
	dir, info, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if !info.IsDir() {
		return nil, protocol.Errorf(protocol.CodeInvalid, "%q is not a folder", name)
	}
	names, err := dir.Readdirnames(limit)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

func (f *Folder) open(name string) (*os.File, fs.FileInfo, error) {
	// Merely opening a device can have an effect, so look first.
	if _, err := f.Stat(name); err != nil {
		return nil, nil, err
	}
	// The file may have been replaced since. Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := f.root.OpenFile(f.inRoot(name), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, refusal(name, err)
	}
	info, err := file.Stat()
	if err == nil {
		err = f.admit(name, info)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func (f *Folder) inRoot(name string) string {
	return path.Clean(strings.TrimPrefix(name+"/", f.site.Scope()))
}

func (f *Folder) admit(name string, info fs.FileInfo) error {
	switch {
	case f.isWithheld(info), f.liesInWithheld(name):
		return errWithheld(name)
	case !info.IsDir() && !info.Mode().IsRegular():
		return errIrregular(name)
	}
	return nil
}

func (f *Folder) isWithheld(info fs.FileInfo) bool {
	return slices.ContainsFunc(f.withheld, func(own fs.FileInfo) bool { return os.SameFile(own, info) })
}

// liesInWithheld looks at the folders between a file and the session's own. It looks no higher, since a worktree is
// itself inside rcd's state folder.
func (f *Folder) liesInWithheld(name string) bool {
	if len(f.withheldPaths) == 0 {
		return false
	}
	top := disk.RealPath(f.root.Name())
	at := disk.RealPath(filepath.Join(top, f.inRoot(name)))
	for len(at) > len(top) {
		at = filepath.Dir(at)
		if info, err := os.Stat(at); err != nil || f.isWithheld(info) {
			return true
		}
	}
	return false
}

func refusal(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return protocol.Errorf(protocol.CodeNotFound, "the session has no file %q", name)
	}
	const message = "cannot read %q within the session's directory: %v"
	cause := errors.Unwrap(err)
	if _, fromSystem := errors.AsType[syscall.Errno](cause); !fromSystem { // os.Root has no name for its own refusal
		cause = errors.New("a symlink on its path is absolute, or leads outside")
	}
	return protocol.Errorf(protocol.CodeForbidden, message, name, cause)
}

func errIrregular(name string) error {
	return protocol.Errorf(protocol.CodeInvalid, "%q is not a regular file", name)
}

func errWithheld(name string) error {
	return protocol.Errorf(protocol.CodeForbidden, "%q is rcd's own, and may hold keys, so it is never shown", name)
}
