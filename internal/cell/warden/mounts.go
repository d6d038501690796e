package warden

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/cell"
)

// selfInside is where the cell has rcd. Its own path may lie in a folder that the session can write over.
const selfInside = "/run/rcd/rcd"

// arguments returns bubblewrap's command line, up to the program.
func arguments(spec cell.Spec) []string {
	l := spec.Layer
	args := []string{
		spec.Bubblewrap, "--unshare-user", "--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts",
		// In a user namespace of its own, a process could get around a mount and replace the file below it.
		"--unshare-cgroup-try", "--disable-userns",
		"--cap-drop", "ALL", "--as-pid-1", "--die-with-parent", "--new-session", "--chdir", "/",
		"--bind", l.Root(), "/", "--proc", "/proc", "--dev", "/dev",
		"--perms", "1777", "--size", strconv.FormatInt(spec.Limits.Memory/4, 10), "--tmpfs", "/dev/shm",
		"--remount-ro", "/dev", "--ro-bind", spec.Self, selfInside,
	}
	for _, m := range spec.Mounts {
		switch m.Kind {
		case cell.ReadOnly:
			args = append(args, "--ro-bind", m.Path, m.Path)
		case cell.Overlay:
			upper, work := overlayFolders(spec, m.Path)
			args = append(args, "--overlay-src", m.Path, "--overlay", upper, work, m.Path)
		case cell.Link: // furnish has made it
		}
	}
	return append(args,
		"--ro-bind", l.Shown(), l.Shown(), "--bind", l.Git(), l.Git(), "--bind", l.Trials(), l.Trials(),
		"--bind", spec.Worktree, spec.Worktree, "--ro-bind", l.Link(), filepath.Join(spec.Worktree, ".git"))
}

func overlayFolders(spec cell.Spec, path string) (upper, work string) {
	sum := sha256.Sum256([]byte(path))
	dir := filepath.Join(spec.Layer.Overlays(), fmt.Sprintf("%x", sum[:8]))
	return filepath.Join(dir, "upper"), filepath.Join(dir, "work")
}

// furnish makes the cell's root ready: its folders, symlinks and copies, and a place for each mount. An earlier cell
// may have left anything there, so whatever is in the way goes, and no symlink is followed. Nothing runs there now.
func furnish(spec cell.Spec) error {
	l := spec.Layer
	if info, err := os.Lstat(filepath.Join(spec.Worktree, ".git")); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s has no .git file", spec.Worktree)
	}
	err := cmp.Or(os.MkdirAll(l.Root(), 0o700), os.Chmod(l.Root(), 0o700), os.MkdirAll(l.Trials(), 0o700))
	if err != nil {
		return err
	}
	r := root(l.Root())
	var failure error
	note := func(err error) { failure = errors.Join(failure, err) }
	own := []string{spec.Home, l.Shown(), l.Git(), l.Trials(), spec.Worktree}
	for _, dir := range append(own, "/proc", "/dev", "/tmp", "/var/tmp") {
		note(r.folder(dir))
	}
	for _, file := range append(spec.Files, cell.File{Path: selfInside}) {
		note(r.file(file))
	}
	for _, m := range spec.Mounts {
		info, err := os.Stat(m.Path)
		switch {
		case m.Kind == cell.Link:
			note(r.link(m.Path, m.Target))
		case err != nil:
			note(err)
		case info.IsDir():
			note(r.folder(m.Path))
		default:
			note(r.file(cell.File{Path: m.Path}))
		}
		if m.Kind == cell.Overlay {
			upper, work := overlayFolders(spec, m.Path)
			note(errors.Join(os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700)))
		}
	}
	return failure
}

// A root is the folder that a cell sees as /. Its methods take the cell's paths, and are for when nothing runs there.
type root string

// folder makes each part of the path a real folder that its owner can use.
func (r root) folder(path string) error {
	reached := string(r)
	for part := range strings.SplitSeq(strings.Trim(filepath.Clean(path), "/"), "/") {
		reached = filepath.Join(reached, part)
		info, err := os.Lstat(reached)
		switch {
		case err != nil:
			err = os.Mkdir(reached, 0o755)
		case !info.IsDir():
			err = errors.Join(os.Remove(reached), os.Mkdir(reached, 0o755))
		case info.Mode().Perm()&0o700 != 0o700:
			err = os.Chmod(reached, 0o755)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// clear returns the real place of a path, with its folders made and nothing there.
func (r root) clear(path string) (string, error) {
	if err := r.folder(filepath.Dir(path)); err != nil {
		return "", err
	}
	place := filepath.Join(string(r), path)
	return place, disk.RemoveAll(place)
}

// empty deletes all in a folder but the way to spared.
func (r root) empty(folder, spared string) error {
	if err := r.folder(folder); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(string(r), folder))
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); !disk.Within(spared, path) {
			err = errors.Join(err, disk.RemoveAll(filepath.Join(string(r), path)))
		}
	}
	return err
}

func (r root) file(file cell.File) error {
	place, err := r.clear(file.Path)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if file.Program {
		mode = 0o700
	}
	return os.WriteFile(place, file.Content, mode)
}

func (r root) link(path, target string) error {
	place, err := r.clear(path)
	if err != nil {
		return err
	}
	return os.Symlink(target, place)
}
