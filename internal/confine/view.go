package confine

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rcd/internal/base/disk"
	"rcd/internal/cell"
)

const (
	// maxCopy bounds a file that is copied into a cell. A larger one is shown read-only.
	maxCopy = 8 << 20
	// maxHops is how many symlinks in a row are followed.
	maxHops = 16
)

// systemFolders are shown whole. They leave out /run, /var and /tmp, where the machine's sockets are.
var systemFolders = []string{
	"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/sys", "/nix/store", "/snap",
	"/var/lib/ca-certificates",
}

// A view gathers what a cell sees of the machine. What is missing, or would show too much, is left out.
type view struct {
	// own lists rcd's folders. No folder is shown that is in one, or that holds one of those or of private.
	own, private []string
	mountPoints  []string
	mounts       map[string]cell.Mount
	files        map[string]cell.File
	// unfollowed counts the symlinks to programs that were past the limit.
	unfollowed int
}

func newView(own, private []string) *view {
	v := &view{mounts: map[string]cell.Mount{}, files: map[string]cell.File{}}
	for _, path := range own {
		v.own = append(v.own, disk.RealPath(path))
	}
	for _, path := range private {
		v.private = append(v.private, disk.RealPath(path))
	}
	table, _ := os.ReadFile("/proc/self/mountinfo") // without it, bubblewrap refuses what this would have avoided
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			v.mountPoints = append(v.mountPoints, strings.ReplaceAll(fields[4], `\040`, " "))
		}
	}
	return v
}

func holds(folder, path string) bool { return folder == "/" || disk.Within(path, folder) }

func (v *view) tooMuch(real string) bool {
	holdsIt := func(folder string) bool { return holds(real, folder) }
	isIn := func(folder string) bool { return holds(folder, real) }
	return slices.ContainsFunc(v.own, isIn) || slices.ContainsFunc(slices.Concat(v.own, v.private), holdsIt)
}

func inSystem(path string) bool {
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return holds(folder, path) })
}

func (v *view) showSystem() {
	for _, folder := range systemFolders {
		v.showLive(folder)
	}
	v.show("/opt")
}

// showLive shows a path read-only, as it is at each moment.
func (v *view) showLive(path string) {
	if real, found := v.follow(path); found {
		v.mounts[real] = cell.Mount{Kind: cell.ReadOnly, Path: real}
	}
}

// show shows a folder with a private layer over it, or a regular file read-only. It reports whether the cell sees it.
func (v *view) show(path string) bool {
	real, err := filepath.EvalSymlinks(path)
	if err == nil && inSystem(real) {
		v.follow(path)
		return true
	}
	return v.showWritable(path)
}

// showWritable is show, even for a folder among the system's.
func (v *view) showWritable(path string) bool {
	real, err := filepath.EvalSymlinks(path)
	info, statErr := os.Stat(real)
	if err != nil || statErr != nil || !filepath.IsAbs(path) || v.tooMuch(real) {
		return false
	}
	mountBelow := func(point string) bool { return point != real && holds(real, point) }
	kind := cell.ReadOnly
	switch {
	case !info.IsDir() && !info.Mode().IsRegular():
		return false
	case info.IsDir() && !slices.ContainsFunc(v.mountPoints, mountBelow): // no overlay may hide a mount
		kind = cell.Overlay
	}
	v.follow(path)
	if _, shown := v.mounts[real]; !shown {
		v.mounts[real] = cell.Mount{Kind: kind, Path: real}
	}
	return true
}

// showWithLinks is show for a folder whose entries may be symlinks into a folder of dotfiles.
func (v *view) showWithLinks(path string) {
	if !v.show(path) {
		return
	}
	entries, _ := os.ReadDir(path) // a file has none
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink {
			v.show(filepath.Join(path, entry.Name()))
		}
	}
}

// follow returns a path's real form, and makes each spelling on the way there lead to that in the cell too.
func (v *view) follow(path string) (real string, found bool) {
	real, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return "", false
	}
	path = filepath.Clean(path)
	for range maxHops {
		if path != real {
			v.mounts[path] = cell.Mount{Kind: cell.Link, Path: path, Target: real}
		}
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			next = filepath.Join(disk.RealPath(filepath.Dir(path)), next)
		}
		path = filepath.Clean(next)
	}
	return real, true
}

// copy gives the cell a copy of a file, which a program there can replace as it would its own.
func (v *view) copy(path string) {
	if content, small := readSmall(path); small && !v.tooMuch(disk.RealPath(path)) {
		v.write(path, content)
	} else {
		v.showWithLinks(path)
	}
}

func (v *view) write(path string, content []byte) {
	info, err := os.Stat(path)
	v.files[path] = cell.File{Path: path, Content: content, Program: err == nil && info.Mode()&0o100 != 0}
}

// readSmall returns a regular file that is small enough to copy.
func readSmall(path string) (content []byte, ok bool) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxCopy {
		return nil, false
	}
	content, err = io.ReadAll(io.LimitReader(file, maxCopy))
	return content, err == nil && filepath.IsAbs(path)
}

// finish returns the mounts, each after any that it lies in, and the copies. It drops what another shows already.
// In particular nothing is mounted inside an overlay, where the session could have put a symlink in its way.
func (v *view) finish() (mounts []cell.Mount, files []cell.File) {
	around := func(path string) (nearest cell.Mount) {
		for _, m := range mounts {
			if holds(m.Path, path) {
				nearest = m
			}
		}
		return nearest
	}
	for _, path := range slices.Sorted(maps.Keys(v.mounts)) {
		m, outer := v.mounts[path], around(path)
		if outer.Kind == "" || outer.Kind == cell.ReadOnly && m.Kind == cell.Overlay {
			mounts = append(mounts, m)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(v.files)) {
		if around(path).Kind == "" {
			files = append(files, v.files[path])
		}
	}
	return mounts, files
}
