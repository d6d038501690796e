// Package disk has small operations on files and paths that package os lacks.
package disk

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// SameBytes reports whether two regular files have the same content. If unsure, it says no.
func SameBytes(ctx context.Context, path, other string) bool {
	first, err := os.Open(path)
	if err != nil {
		return false
	}
	defer first.Close()
	second, err := os.Open(other)
	if err != nil {
		return false
	}
	defer second.Close()
	const chunk = 32 << 10
	ours, theirs := make([]byte, chunk), make([]byte, chunk)
	for ctx.Err() == nil {
		n, readErr := first.Read(ours)
		if readErr != nil {
			_, err := second.Read(theirs)
			return readErr == io.EOF && err == io.EOF
		}
		_, err := io.ReadFull(second, theirs[:n])
		if err != nil || !bytes.Equal(ours[:n], theirs[:n]) {
			return false
		}
	}
	return false
}

// RemoveAll is os.RemoveAll that also gets through read-only folders, such as a Go module cache.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		openFolders(path)
	}
	return os.RemoveAll(path)
}

// openFolders goes through a root, since a process that still runs there can put a symlink in a folder's place.
func openFolders(path string) {
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return
	}
	defer func() { _ = parent.Close() }()
	_ = fs.WalkDir(parent.FS(), filepath.Base(path), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = parent.Chmod(name, 0o700)
		}
		return nil
	})
}

// WriteNew writes content to a file, which gets mode if it is new and is emptied first if it is not.
func WriteNew(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// RealPath resolves the symlinks in as much of path as exists, as git does.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(RealPath(filepath.Dir(path)), filepath.Base(path))
}

// Exists reports whether anything is at path. A symlink that leads nowhere counts.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Within reports whether path is folder or lies below it, going by their names alone.
func Within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return folder == "." || ok && (rest == "" || rest[0] == '/')
}
