package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Spend notes that the store has grown by some bytes, and trims it when its room is used up. The bytes that
// are left are noted in the file "room". Without that file none count as left, so a trim measures them again.
func (s *Store) Spend(ctx context.Context, now *Snapshot, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	text, _ := os.ReadFile(s.roomPath())
	var room, limit int64
	_, _ = fmt.Sscan(string(text), &room, &limit)
	room -= bytes
	if room < 0 || limit != s.Site.StoreLimit {
		var err error
		room, err = s.trim(ctx, now.objects())
		if err != nil {
			return err
		}
	}
	return s.noteRoom(room)
}

func (s *Store) roomPath() string { return filepath.Join(s.Site.Store, "room") }

func (s *Store) noteRoom(room int64) error {
	_ = os.Remove(s.roomPath()) // ext4 would wait for the disk if a file's content were replaced
	return os.WriteFile(s.roomPath(), fmt.Appendln(nil, room, s.Site.StoreLimit), 0o600)
}

// trim deletes the objects that nothing needs, and the oldest checkpoints as far as the limit asks.
// The base, the newest checkpoint and the roots in current always stay. It returns how many
// bytes may be added before the next trim.
func (s *Store) trim(ctx context.Context, current []string) (room int64, _ error) {
	needed := neededObjects{store: s, ids: map[string]bool{s.EmptyTree: true}}
	if _, err := needed.add(ctx, current, unlimited); err != nil {
		return 0, err
	}
	if s.Base != nil {
		if _, err := needed.addCheckpoint(ctx, *s.Base, unlimited); err != nil {
			return 0, err
		}
	}
	budget := unlimited
	for i, c := range slices.Backward(s.Checkpoints) {
		fits, err := needed.addCheckpoint(ctx, c, budget)
		if err != nil {
			return 0, err
		}
		if !fits {
			if err := s.dropOldest(i + 1); err != nil {
				return 0, err
			}
			break
		}
		// Staying below the limit leaves room for some turns before this work is due again.
		budget = s.Site.StoreLimit / 4 * 3
	}
	return max(s.Site.StoreLimit-needed.bytes, s.Site.StoreLimit/8), s.sweep(needed.ids)
}

const unlimited = int64(1) << 62

// neededObjects gathers the objects that a trim keeps.
type neededObjects struct {
	store *Store
	ids   map[string]bool
	bytes int64
	// last is the tree that was added last. Most of the next one is the same, and need not be listed again.
	last string
}

// add takes in what the roots lead to, unless that passes the budget. The first root is a tree.
func (n *neededObjects) add(ctx context.Context, roots []string, budget int64) (fits bool, _ error) {
	tree := roots[0]
	if n.last != "" {
		roots = append(roots, "^"+n.last)
	}
	ids, err := n.store.unanchored(ctx, roots)
	if err != nil {
		return false, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return n.ids[id] })
	size, _ := n.store.measure(ids)
	if n.bytes+size > budget {
		return false, nil
	}
	for _, id := range ids {
		n.ids[id] = true
	}
	n.bytes += size
	n.last = tree
	return true, nil
}

func (n *neededObjects) addCheckpoint(ctx context.Context, c Checkpoint, budget int64) (fits bool, _ error) {
	detail, err := n.store.Detail(c.Number)
	if err != nil {
		return false, err
	}
	size := n.store.DetailSize(c.Number)
	fits, err = n.add(ctx, append([]string{c.Tree}, detail.Blobs()...), budget-size)
	if fits {
		n.bytes += size
	}
	return fits, err
}

// sweep deletes every other object, what a git that was killed left half
// written, and the packs that a partial clone fetched for a diff.
func (s *Store) sweep(needed map[string]bool) error {
	objects := filepath.Join(s.Site.Store, "objects")
	folders, err := os.ReadDir(objects)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		files, _ := os.ReadDir(filepath.Join(objects, folder.Name())) // it may be a stray file
		for _, file := range files {
			if needed[folder.Name()+file.Name()] {
				continue
			}
			if err := os.Remove(filepath.Join(objects, folder.Name(), file.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
