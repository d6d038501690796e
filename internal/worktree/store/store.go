// Package store records a session's files as snapshots, and keeps some of those as checkpoints,
// in a repository of rcd's own with a limit on its size.
package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/state/statefile"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// A Store holds a session's checkpoints and the snapshots behind its reviews, so that nothing
// uncommitted enters the user's repository. It is a bare repository with no refs, beside these files:
//
//	checkpoints.json  the list; a store without it is not yet made
//	details/N.json    what checkpoint N holds besides its tree
//	snapshot          what the last snapshot read, so that the next can skip unchanged files
//
// It borrows the files of one commit, its anchor, from the user's repository, where the session's
// "start" ref keeps them from git gc. It has its own copy of all else that it names.
type Store struct {
	Site site.Site
	storeContents
	// Close lets the next user in. It is safe to repeat.
	Close func()
}

const storeVersion = 1

// storeContents is checkpoints.json.
type storeContents struct {
	Version int `json:"version"`
	// Anchor is empty where there was no commit to borrow from.
	Anchor string `json:"anchor,omitempty"`
	// EmptyTree is the id of a tree with no files, which depends on the repository's hash function.
	EmptyTree string `json:"empty_tree"`
	// Base, numbered zero, is the user's own files as an in-place session found them.
	Base        *Checkpoint  `json:"base,omitempty"`
	Checkpoints []Checkpoint `json:"checkpoints"`
	// Pins is set while the session is in the trash: its pinning commit, and then,
	// each after a ^, the commits and trees that refs keep in the user's repository.
	Pins []string `json:"pins,omitempty"`
}

func listPath(t site.Site) string { return filepath.Join(t.Store, "checkpoints.json") }

// Open waits for the store, and makes it if it is not there.
func Open(ctx context.Context, t site.Site) (*Store, error) {
	unlock, err := t.LockStore(ctx)
	if err != nil {
		return nil, err
	}
	s := &Store{Site: t, Close: unlock}
	err = statefile.ReadJSON(listPath(t), storeVersion, &s.storeContents)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.create(ctx)
	} else if err != nil {
		err = protocol.Errorf(protocol.CodeStorage, "the session's checkpoints cannot be read: %v", err).
			Fix("to go on without them, delete %s", t.Store)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return s, nil
}

// NoConversion is the attributes under which git reads and writes a file's bytes as they are.
const NoConversion = "* -text -filter -ident -working-tree-encoding\n"

func (s *Store) save() error { return statefile.WriteJSON(listPath(s.Site), s.storeContents) }

// Remove waits for the store's last user, and deletes it.
func Remove(ctx context.Context, t site.Site) error {
	unlock, err := t.LockStore(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return disk.RemoveAll(t.Store)
}

// own runs git on the store alone, so that all it writes lands there. With no
// threshold for big files, every object is a file of its own that trim can delete.
func (s *Store) own() git.Command {
	return git.In(s.Site.Store).With("GIT_DIR="+s.Site.Store, s.Site.Marker()).
		Set("core.bigFileThreshold=1024g", "core.autocrlf=false", "core.hooksPath="+os.DevNull)
}

// borrowing is own, and can read the objects of the user's repository too.
func (s *Store) borrowing() git.Command { return s.own().With(s.Site.Alternates()) }

// Verbatim runs git on the session's files with no line-ending rule or filter.
func (s *Store) Verbatim() git.Command {
	g := s.own().With("GIT_WORK_TREE=" + s.Site.Path)
	g.Dir = s.Site.Path
	return s.Site.Fence(g)
}
