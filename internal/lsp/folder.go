package lsp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"rcd/internal/base/plain"
	"rcd/internal/cell/layer"
)

const maxFile = 2 << 20

var errTooLarge = fmt.Errorf("it is over %d MiB", maxFile>>20)

// A folder is a session's directory. Paths in this package are relative to it.
type folder string

func (f folder) absolute(path string) string { return filepath.Join(string(f), path) }

func (f folder) uri(path string) string { return toURI(f.absolute(path)) }

// relative returns a path inside the folder relative to it, and any other path unchanged.
func (f folder) relative(path string) (_ string, inside bool) {
	return strings.CutPrefix(path, string(f)+"/")
}

func (f folder) confined() bool {
	_, confined := layer.Spelled(string(f))
	return confined
}

// read returns a file's text. No name or symlink leads it out of the folder.
func (f folder) read(path string) (string, error) {
	top := string(f)
	if l, confined := layer.Spelled(top); confined { // the agent can put a symlink in a subfolder's place
		top, path = l.Worktree(), filepath.Join(".", strings.TrimPrefix(top, l.Worktree()), path)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return readText(root.OpenFile, path)
}

func readText(open func(string, int, fs.FileMode) (*os.File, error), path string) (string, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	source, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", failure.Err
	} else if err != nil {
		return "", err
	}
	defer source.Close()
	switch info, err := source.Stat(); {
	case err != nil || !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxFile:
		return "", errTooLarge
	}
	text, err := io.ReadAll(plain.Reader(io.LimitReader(source, maxFile)))
	return string(text), err
}
