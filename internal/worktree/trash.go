package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"rcd/internal/base/disk"
	"rcd/internal/state/statefile"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// lockFile keeps git from pruning its folder for a worktree that is in the trash.
const (
	lockFile   = "locked"
	lockReason = "in rcd's trash\n"
)

// Trash moves the worktree to the trash. It is safe to repeat, and Restore undoes any part of it.
func (t Tree) Trash(ctx context.Context) error {
	if t.InPlace || t.InTrash() {
		return nil
	}
	admin := t.adminDir()
	if !t.lostRepository(ctx) && (admin == "" || disk.Exists(filepath.Join(admin, site.ListedLink))) {
		_ = private.Sync(ctx, t.site()) // what cannot be brought out stays in the layer, and counts as work
		if err := pin(ctx, t, admin); err != nil {
			return err
		}
	}
	t.closeSandbox()
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if admin != "" {
		if lock := filepath.Join(admin, lockFile); !disk.Exists(lock) {
			if err := statefile.Write(lock, []byte(lockReason)); err != nil {
				return err
			}
		}
		err := renameIfThere(filepath.Join(admin, site.ListedLink), filepath.Join(admin, site.UnlistedLink))
		if err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(t.trashPath()), 0o700); err != nil {
		return err
	}
	if err := renameIfThere(t.Path, t.trashPath()); err != nil || t.lostRepository(ctx) {
		return err
	}
	unlock()
	if store.StowPins(ctx, t.site()) != nil {
		tell.Counters.Inc("trash_pins_left_in_repository")
	}
	return nil
}

// ReserveDir is where space can be set aside on the repository's disk, or "" if the session has no place there.
// It lies in git's folder for the worktree, so it goes with the purge.
func (t Tree) ReserveDir() string {
	if t.InPlace {
		return ""
	}
	admin := t.adminDir()
	if admin == "" {
		return ""
	}
	return filepath.Join(admin, "rcd-reserve")
}

func renameIfThere(from, to string) error {
	if !disk.Exists(from) {
		return nil
	}
	return os.Rename(from, to)
}

// Purge deletes for good what rcd made for a trashed or in-place session. It is safe to repeat.
func (t Tree) Purge(ctx context.Context) error {
	if err := store.Remove(ctx, t.site()); err != nil {
		return err
	}
	if err := t.DropTrial(); err != nil {
		return err
	}
	if t.Private {
		return disk.RemoveAll(t.GitDir)
	}
	t.closeSandbox()
	if !t.InPlace {
		if err := errors.Join(disk.RemoveAll(t.trashPath()), disk.RemoveAll(t.site().ScratchPath())); err != nil {
			return err
		}
	}
	if !disk.Exists(t.GitDir) {
		return t.removeLayer()
	}
	// A worktree that was moved back by hand would be useless without git's folder for it.
	if !t.InPlace && disk.Exists(filepath.Join(t.Path, ".git")) {
		return t.occupied()
	}
	if err := t.removeLayer(); err != nil {
		return err
	}
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	tip, err := t.repo().Commit(ctx, t.ref("trash/branch"))
	if err != nil {
		return err
	}
	return t.forgetLocked(ctx, tip)
}

// DiskUse returns the bytes that the session's own folders take, in the trash or out of it.
func (t Tree) DiskUse(ctx context.Context) int64 {
	folders := []string{t.Path, t.trashPath(), t.adminDir(), t.Store, t.layerDir()}
	if t.Private {
		folders = []string{t.GitDir, t.Store}
	} else if t.InPlace {
		folders = []string{t.Store}
	}
	const blockSize = 512 // the unit of st_blocks everywhere
	var total int64
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil { // an agent may delete files as we go
				if info, err := entry.Info(); err == nil {
					if stat, ok := info.Sys().(*syscall.Stat_t); ok {
						total += stat.Blocks * blockSize
					}
				}
			}
			return ctx.Err()
		})
	}
	return total
}
