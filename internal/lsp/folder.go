package lsp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rcd/internal/plain"
)

const (
	maxFile = 2 << 20
	// maxEntries bounds one look at a directory, which may be a whole home folder.
	maxEntries = 200_000
)

// The kinds of change to a watched file, as LSP numbers them.
const (
	created = 1
	changed = 2
	deleted = 3
)

var errTooLarge = fmt.Errorf("it is over %d MiB", maxFile>>20)

// A folder is a session's directory. Paths in this package are relative to it.
type folder struct {
	dir   string
	files map[string]*file
}

type file struct {
	size, modified int64
	// imports is nil until it is needed.
	imports []string
}

func (f *folder) absolute(path string) string { return filepath.Join(f.dir, path) }

// relative returns any other path unchanged.
func (f *folder) relative(path string) (_ string, inside bool) {
	return strings.CutPrefix(path, f.dir+"/")
}

// scan returns what changed since the last. Unlike a watcher it cannot lag behind a write or lose one.
func (f *folder) scan(watched func(string) bool) (map[string]int, error) {
	changes, files, entries := map[string]int{}, make(map[string]*file, len(f.files)), 0
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		listing, err := os.ReadDir(f.absolute(queue[0]))
		if top := queue[0] == "."; top && err != nil {
			return nil, err
		} else if !top && slices.ContainsFunc(listing, marksGenerated) {
			continue
		}
		if entries += len(listing); entries > maxEntries {
			return nil, fmt.Errorf("%s holds over %d files", f.dir, maxEntries)
		}
		for _, entry := range listing {
			name := entry.Name()
			if entry.IsDir() && name[0] != '.' && name != "node_modules" && name != "__pycache__" {
				queue = append(queue, filepath.Join(queue[0], name))
			}
			if !entry.Type().IsRegular() || !watched(name) {
				continue
			}
			info, err := entry.Info()
			if err != nil {
				continue
			}
			path, now := filepath.Join(queue[0], name), &file{size: info.Size(), modified: info.ModTime().UnixNano()}
			switch before := f.files[path]; {
			case before == nil:
				changes[path] = created
			case before.size != now.size || before.modified != now.modified:
				changes[path] = changed
			default:
				now = before
			}
			files[path] = now
		}
	}
	for path := range f.files {
		if files[path] == nil {
			changes[path] = deleted
		}
	}
	f.files = files
	return changes, nil
}

// marksGenerated recognises a virtual environment or a build cache, whatever its name.
func marksGenerated(entry fs.DirEntry) bool {
	return entry.Name() == "pyvenv.cfg" || entry.Name() == "CACHEDIR.TAG"
}

// read returns a file's text. No name or symlink leads it out of the folder.
func (f *folder) read(path string) (string, error) {
	root, err := os.OpenRoot(f.dir)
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
