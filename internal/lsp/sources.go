package lsp

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"rcd/internal/base/counter"
	"rcd/internal/base/dirwatch"
)

// maxEntries bounds one look at a directory, which may be a whole home folder.
const maxEntries = 200_000

// The kinds of change to a watched file, as LSP numbers them.
const (
	created = 1
	changed = 2
	deleted = 3
)

type stamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// sources knows which of a folder's files a server cares about, and which of them have changed.
type sources struct {
	folder   folder
	wanted   func(name string) bool
	counters *counter.Set

	files map[string]stamp
	// watcher reports which paths have changed. Without one, each scan looks at everything.
	watcher *dirwatch.Watcher
	// refused says that this folder cannot be watched.
	refused bool
	// top is the directory that is watched, and nil if the next scan must look at everything.
	top fs.FileInfo
	// generated holds the folders that are skipped because they are virtual environments or build caches.
	generated set
}

func (s *sources) has(path string) bool {
	_, known := s.files[path]
	return known
}

func (s *sources) distrust() { s.top = nil }

func (s *sources) unwatch() {
	if s.watcher != nil {
		s.watcher.Close()
	}
	s.watcher = nil
}

// scan returns what has changed since the last. It sees every write that ended before it began.
func (s *sources) scan() (map[string]int, error) {
	top, err := os.Stat(string(s.folder))
	if err != nil {
		return nil, err
	}
	touched, enough := s.touched()
	enough = enough && s.top != nil && os.SameFile(s.top, top)
	s.distrust() // until this scan has succeeded

	found, suspects := map[string]stamp{}, maps.Keys(touched)
	if enough {
		err = s.lookAt(touched, found)
	} else {
		err, suspects = s.lookAtAll(found), maps.Keys(s.files)
	}
	if err != nil {
		return nil, err
	}
	changes := map[string]int{}
	for path := range suspects {
		if _, still := found[path]; !still && s.has(path) {
			changes[path] = deleted
			delete(s.files, path)
		}
	}
	if s.files == nil {
		s.files = make(map[string]stamp, len(found))
	}
	for path, now := range found {
		if !s.has(path) {
			changes[path] = created
		} else if s.files[path] != now || touched[path] {
			changes[path] = changed
		}
		s.files[path] = now
	}
	s.top = top
	return changes, nil
}

// touched returns the paths that the watcher has heard of, and whether nothing else can have changed.
func (s *sources) touched() (paths set, enough bool) {
	if s.watcher == nil {
		if s.refused {
			s.counters.Inc(countUnwatched)
		}
		return nil, false
	}
	paths, enough = set{}, true
	complete := s.watcher.Drain(func(path string, isDir, added bool) {
		switch name := filepath.Base(path); {
		case marksGenerated(name):
			enough = false
		case s.generated[filepath.Dir(path)] || isDir && leftOut(name):
		case isDir && !added:
			enough = false
		case isDir || s.wanted(name):
			paths[path] = true
		}
	})
	if !complete {
		s.counters.Inc(countUnwatched)
	}
	return paths, enough && complete
}

func (s *sources) lookAt(paths set, found map[string]stamp) error {
	var dirs []string
	for path := range paths {
		switch info, err := os.Lstat(s.folder.absolute(path)); {
		case err != nil:
		case info.IsDir() && !leftOut(info.Name()):
			dirs = append(dirs, path)
		case info.Mode().IsRegular() && s.wanted(info.Name()):
			found[path] = stampOf(info)
		}
	}
	return s.walk(dirs, found, len(s.files))
}

func (s *sources) lookAtAll(found map[string]stamp) error {
	s.unwatch()
	if !s.refused {
		s.watcher = dirwatch.New()
	}
	s.refused, s.generated = s.watcher == nil, set{}
	return s.walk([]string{"."}, found, 0)
}

// walk watches each folder before it lists it, so that no change falls between the two.
func (s *sources) walk(queue []string, found map[string]stamp, entries int) error {
	for ; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if s.watcher != nil && !s.watcher.Add(s.folder.absolute(dir), dir) {
			s.unwatch()
			s.refused = true
		}
		listing, err := os.ReadDir(s.folder.absolute(dir))
		if dir == "." && err != nil {
			return err
		}
		isMark := func(entry fs.DirEntry) bool { return marksGenerated(entry.Name()) }
		if dir != "." && slices.ContainsFunc(listing, isMark) {
			s.generated[dir] = true
			continue
		}
		entries += len(listing)
		if entries > maxEntries {
			return fmt.Errorf("%s holds over %d files", s.folder, maxEntries)
		}
		for _, entry := range listing {
			if name := entry.Name(); entry.IsDir() && !leftOut(name) {
				queue = append(queue, filepath.Join(dir, name))
			} else if entry.Type().IsRegular() && s.wanted(name) {
				if info, err := entry.Info(); err == nil {
					found[filepath.Join(dir, name)] = stampOf(info)
				}
			}
		}
	}
	return nil
}

// leftOut recognises by its name a folder that is not the project's own.
func leftOut(name string) bool {
	return name[0] == '.' || name == "node_modules" || name == "__pycache__"
}

// marksGenerated recognises the file by which a virtual environment or a build cache is known.
func marksGenerated(name string) bool { return name == "pyvenv.cfg" || name == "CACHEDIR.TAG" }
