package warden

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/cell"
	"rcd/internal/cell/layer"
	"rcd/internal/proctree"
)

// recountEvery is how often a layer is measured although its disk has not filled, since others may have freed space.
const recountEvery = 10 * time.Minute

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// limitMemory kills the cell's largest process if together they are past the limit, and says so. It needs no cgroup,
// which few systems give to a user; the price is that a burst lasts until the next round.
func limitMemory(sandbox proctree.Process, limit int64) (said string) {
	var total, most int64
	var largest int
	for _, pid := range descendants(sandbox.PID) {
		used := ownMemory(pid)
		total += used
		if used > most {
			most, largest = used, pid
		}
	}
	if total <= limit {
		return ""
	}
	name := plain.Short(plain.Line(filepath.Base(proctree.Executable(largest))), 40)
	if process, err := proctree.Find(largest); err == nil {
		process.Signal(syscall.SIGKILL)
	}
	return fmt.Sprintf("The session passed its %s of memory, so its largest process was killed: %s, with %s. "+
		"The limit is confine.memory in config.toml.", sizeText(limit), name, sizeText(most))
}

// descendants reads the kernel's lists of children, which costs nothing for the machine's other processes.
func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may have ended
		for word := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(word); err == nil {
				all = append(append(all, child), descendants(child)...)
			}
		}
	}
	return all
}

// ownMemory returns a process's resident bytes, less those of files, which the kernel can take back.
func ownMemory(pid int) int64 {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // a process that has gone has none
	var size, resident, shared int64
	_, _ = fmt.Sscan(string(statm), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}

// A diskWatch knows whether a layer is past its limit. Measuring means a look at every file, so it does that only when
// the disk has filled by enough.
type diskWatch struct {
	layer layer.Layer
	limit int64
	// used is what the layer took at the time measured, and free the most that its disk has had free since.
	used, free int64
	measured   time.Time
}

func (d *diskWatch) exceeded() bool {
	var stat syscall.Statfs_t
	_ = syscall.Statfs(d.layer.Dir(), &stat)      // without it, only the recount is left
	free := int64(stat.Bfree) * int64(stat.Bsize) //nolint:unconvert // the type differs between systems
	d.free = max(d.free, free)
	if d.used+d.free-free > d.limit || time.Since(d.measured) > recountEvery {
		d.used, d.free, d.measured = measure(d.layer.Dir()), free, time.Now()
	}
	if d.used > d.limit {
		_ = os.WriteFile(fullMark(d.layer), nil, 0o600) // without it, the next cell ends in the same way
	}
	return d.used > d.limit
}

// measure opens any folder that the session has closed, since it could otherwise hide its files there.
func measure(dir string) (total int64) {
	const blockSize = 512
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // files come and go meanwhile
		}
		info, err := entry.Info()
		if err != nil {
			return nil //nolint:nilerr // as above
		}
		if info.IsDir() && info.Mode().Perm()&0o500 != 0o500 {
			reopen(dir, path)
		}
		total += info.Sys().(*syscall.Stat_t).Blocks * blockSize
		return nil
	})
	return total
}

func reopen(layerDir, path string) {
	// Only what the session can write is touched, and no symlink of its leads out of that.
	top, below, _ := strings.Cut(strings.TrimPrefix(path, layerDir+"/"), "/")
	if root, err := os.OpenRoot(filepath.Join(layerDir, top)); err == nil {
		_ = root.Chmod(below, 0o700)
		_ = root.Close()
	}
}

func fullMark(l layer.Layer) string { return l.File("full") }

func overDisk(limit int64) string {
	return fmt.Sprintf("The session's private files passed their %s, so all its processes were ended. "+
		"The limit is confine.disk in config.toml.", sizeText(limit))
}

// makeRoom deletes what can be made again from a layer that is past its limit. It fails if that is not enough.
func makeRoom(spec cell.Spec, report func(cell.Event)) error {
	l, limit := spec.Layer, spec.Limits.Disk
	if !disk.Exists(fullMark(l)) {
		return nil
	}
	if measure(l.Dir()) > limit {
		err := disk.RemoveAll(l.Overlays())
		for _, dir := range []string{"/tmp", "/var/tmp", spec.Home + "/.cache", spec.Home + "/.npm"} {
			err = errors.Join(err, root(l.Root()).empty(dir, spec.Home))
		}
		if err != nil {
			return err
		}
		report(cell.Event{Kind: cell.Limited, Text: "To make room, the session's temporary files were deleted, " +
			"and what it had added to caches and toolchains."})
	}
	if used := measure(l.Dir()); used > limit {
		return fmt.Errorf("its private files in %s take %s, and confine.disk in config.toml allows %s",
			l.Dir(), sizeText(used), sizeText(limit))
	}
	return os.Remove(fullMark(l))
}
