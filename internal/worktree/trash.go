package worktree

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rcd/internal/statefile"
)

// A worktree goes to the trash whole: its files by one rename, while git's
// folder for it stays where it is. Without its link file git does not list
// that folder, which frees the branch; with a lock file git does not prune it.
const (
	listedLink   = "gitdir"
	unlistedLink = "gitdir-in-rcd-trash"
	lockFile     = "locked"
	lockReason   = "in rcd's trash\n"
)

// Trash moves the worktree to the trash. It is safe to repeat, and Restore undoes any part of it.
func (t Tree) Trash(ctx context.Context) error {
	if t.InPlace || t.InTrash() {
		return nil
	}
	admin := t.adminDir()
	if exists(t.GitDir) && (admin == "" || exists(filepath.Join(admin, listedLink))) {
		if err := t.pin(ctx, admin); err != nil {
			return err
		}
	}
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if admin != "" {
		if lock := filepath.Join(admin, lockFile); !exists(lock) {
			if err := statefile.Write(lock, []byte(lockReason)); err != nil {
				return err
			}
		}
		if err := renameIfThere(filepath.Join(admin, listedLink), filepath.Join(admin, unlistedLink)); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(t.trashPath()), 0o700); err != nil {
		return err
	}
	return renameIfThere(t.Path, t.trashPath())
}

// InTrash reports whether the trash holds the worktree's files.
func (t Tree) InTrash() bool { return !t.InPlace && exists(t.trashPath()) }

func renameIfThere(from, to string) error {
	if !exists(from) {
		return nil
	}
	return os.Rename(from, to)
}

// looseWork names what the worktree holds beside its commits. What cannot be checked counts as work.
func (t Tree) looseWork(ctx context.Context) []string {
	if !exists(t.Path) {
		return []string{"the checkpoints of a worktree that was deleted by hand"}
	}
	dirty, err := t.work().status(ctx, "")
	if err != nil {
		return []string{unreadableWork}
	}
	var work []string
	if n := len(dirty) + t.hiddenEdits(ctx); n > 0 {
		work = append(work, count(n, "uncommitted file"))
	}
	if t.hasOwnSubmoduleCommits(ctx) {
		work = append(work, submoduleWork)
	}
	return work
}

const (
	unreadableWork = "files that git cannot compare"
	submoduleWork  = "unpushed commits in a submodule"
)

// hiddenEdits counts the edited files that assume-unchanged or skip-worktree hide from git status.
func (t Tree) hiddenEdits(ctx context.Context) int {
	index, err := t.work().scratch(t.indexPath())
	if err != nil {
		return 1
	}
	defer index.close()
	records, err := index.records(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return 1
	}
	var hidden []string
	for _, record := range records {
		if flag, path := record[0], record[2:]; strings.IndexByte("hsS", flag) >= 0 && exists(filepath.Join(t.Path, path)) {
			hidden = append(hidden, path)
		}
	}
	if len(hidden) == 0 {
		return 0
	}
	tree, err := index.reread(ctx, hidden, hidden)
	if err != nil {
		return len(hidden)
	}
	changes, err := t.work().changes(ctx, "HEAD", tree, "")
	if err != nil {
		return len(hidden)
	}
	return len(slices.DeleteFunc(changes, func(c change) bool { return !slices.Contains(hidden, c.to.path) }))
}

// Holds names the work that purging a trashed session would destroy.
func (t Tree) Holds(ctx context.Context) []string {
	if t.InPlace {
		return []string{}
	}
	holds, err := t.holds(ctx)
	if err != nil {
		return []string{unreadableWork}
	}
	return holds
}

func (t Tree) holds(ctx context.Context) ([]string, error) {
	g := t.repo()
	noted, err := g.output(ctx, "cat-file", "commit", t.ref("trash/pins"))
	if err != nil {
		return nil, err
	}
	_, noted, _ = strings.Cut(noted, pinSubject)
	holds := append([]string{}, strings.FieldsFunc(noted, func(r rune) bool { return r == '\n' })...)
	m, err := t.marks(ctx)
	if err != nil {
		return nil, err
	}
	tips, err := g.refs(ctx, t.ref("trash/head"), t.ref("trash/branch"))
	if err != nil {
		return nil, err
	}
	if len(holds) == 0 && t.editedInTrash(ctx, tips[t.ref("trash/head")]) {
		holds = append(holds, "files changed since the removal")
	}
	most := 0
	for _, tip := range slices.Compact(slices.Sorted(maps.Values(tips))) {
		unmerged, err := t.unmergedCommits(ctx, g, m, tip)
		if err != nil {
			return nil, err
		}
		most = max(most, unmerged)
	}
	if most > 0 {
		holds = append(holds, count(most, "unmerged commit"))
	}
	return holds, nil
}

// editedInTrash reports whether the files differ from head, the commit that they were
// removed at. A shell that was in the worktree follows it into the trash.
func (t Tree) editedInTrash(ctx context.Context, head string) bool {
	if !t.InTrash() {
		return exists(t.Path)
	}
	moved := Tree{ID: t.ID, Path: t.trashPath()}.work()
	// The move broke the submodules' relative links.
	edited, err := moved.output(ctx, "-c", "diff.autoRefreshIndex=true", "diff", "--no-ext-diff", "--no-renames", "--name-only",
		"--ignore-submodules=all", "--diff-filter=d", head, "--")
	added, addedErr := moved.output(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	return err != nil || addedErr != nil || edited != "" || added != ""
}

// Purge deletes for good what rcd made for a trashed or in-place session. It is safe to repeat.
func (t Tree) Purge(ctx context.Context) error {
	if t.Private {
		return removeAll(t.GitDir)
	}
	if !t.InPlace {
		if err := errors.Join(removeAll(t.trashPath()), removeAll(t.scratchPath())); err != nil {
			return err
		}
	}
	if !exists(t.GitDir) {
		return nil
	}
	if !t.InPlace && exists(filepath.Join(t.Path, ".git")) { // moved back by hand, and useless without git's folder
		return t.occupied()
	}
	unlock, err := t.lockRepo(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	tip, err := t.repo().commit(ctx, t.ref("trash/branch"))
	if err != nil {
		return err
	}
	return t.forgetLocked(ctx, tip)
}

// DiskUse returns the bytes that the session's own folders take, in the trash or out of it.
func (t Tree) DiskUse(ctx context.Context) int64 {
	folders := []string{t.Path, t.trashPath(), t.adminDir()}
	if t.Private {
		folders = []string{t.GitDir}
	} else if t.InPlace {
		return 0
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
