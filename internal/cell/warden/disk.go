package warden

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/cell"
	"rcd/internal/cell/layer"
)

const (
	// recountEvery is how often a layer is measured although its disk has not filled, since others may have freed
	// space.
	recountEvery = 10 * time.Minute
	// elbowRoom is what a layer that starts past its limit may grow by, since no agent starts without writing.
	elbowRoom = 8 << 20
	// namedFiles is how many of a layer's largest files a message names, and maxNamedPath bounds each name.
	namedFiles   = 3
	maxNamedPath = 200
)

// A diskWatch knows whether a layer is past its limit. Measuring means a look at every file, so it does that only when
// the disk has filled by enough.
type diskWatch struct {
	layer layer.Layer
	home  string
	limit int64
	// excess is how far past the limit this cell may be. It only shrinks.
	excess int64
	// used is what the layer took at the time measured, and free the most that its disk has had free since.
	used, free int64
	largest    []sizedFile
	measured   time.Time
}

type sizedFile struct {
	path string
	size int64
}

// overMark is there while cells start on a layer that is past its limit. It holds their excess, so that they share
// one elbowRoom until the limit has ended another of them, which the user is told.
func overMark(l layer.Layer) string { return l.File("over") }

func (d *diskWatch) lastExcess() (excess int64, known bool) {
	text, _ := os.ReadFile(overMark(d.layer)) // without it, the excess is set afresh
	excess, err := strconv.ParseInt(string(text), 10, 64)
	return excess, err == nil
}

// exceeded says why the cell has to end, if it has to.
func (d *diskWatch) exceeded() (said string) {
	var stat syscall.Statfs_t
	_ = syscall.Statfs(d.layer.Dir(), &stat)      // without it, only the recount is left
	free := int64(stat.Bfree) * int64(stat.Bsize) //nolint:unconvert // the type differs between systems
	d.free = max(d.free, free)
	if d.used+d.free-free > d.limit+d.excess || time.Since(d.measured) > recountEvery {
		d.measure()
		d.free, d.measured = free, time.Now()
		d.excess = min(d.excess, max(0, d.used+elbowRoom-d.limit))
	}
	if d.used <= d.limit+d.excess {
		return ""
	}
	said = fmt.Sprintf("The session's private files passed their %s, so all its processes were ended. %s "+
		"The limit is confine.disk in config.toml.", sizeText(d.limit), d.nameLargest())
	_ = os.WriteFile(d.layer.Full(), []byte(said), 0o600) // without it, the next cell ends in the same way
	return said
}

// measure opens any folder that the session has closed, since it could otherwise hide its files there.
func (d *diskWatch) measure() {
	const blockSize = 512
	dir := d.layer.Dir()
	d.used, d.largest = 0, nil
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
		size := info.Sys().(*syscall.Stat_t).Blocks * blockSize
		d.used += size
		if !info.IsDir() {
			d.largest = append(d.largest, sizedFile{path, size})
			slices.SortStableFunc(d.largest, func(a, b sizedFile) int { return cmp.Compare(b.size, a.size) })
			d.largest = d.largest[:min(len(d.largest), namedFiles)]
		}
		return nil
	})
}

func reopen(layerDir, path string) {
	// Only what the session can write is touched, and no symlink of its leads out of that.
	top, below, _ := strings.Cut(strings.TrimPrefix(path, layerDir+"/"), "/")
	if root, err := os.OpenRoot(filepath.Join(layerDir, top)); err == nil {
		_ = root.Chmod(below, 0o700)
		_ = root.Close()
	}
}

// nameLargest spells the paths as the session sees them.
func (d *diskWatch) nameLargest() string {
	var names []string
	for _, file := range d.largest {
		path := strings.TrimPrefix(file.path, d.layer.Root())
		if rest, inHome := strings.CutPrefix(path, d.home+"/"); inHome && path != file.path {
			path = "~/" + rest
		}
		names = append(names, fmt.Sprintf("%s (%s)", plain.Short(plain.Line(path), maxNamedPath), sizeText(file.size)))
	}
	return "The largest: " + strings.Join(names, ", ") + "."
}

// makeRoom deletes what can be made again from a layer that has passed its limit. If that is not enough, the cell may
// stay past the limit by as much as it is now, since only a program in there can delete the rest.
func (d *diskWatch) makeRoom(report func(cell.Event)) error {
	l := d.layer
	justEnded := disk.Exists(l.Full())
	if !justEnded && !disk.Exists(overMark(l)) {
		return nil
	}
	d.measure()
	if justEnded && d.used > d.limit {
		if err := d.dropTemporary(); err != nil {
			return err
		}
		d.measure()
		text := "To make room, the session's temporary files were deleted, and what it had added to caches and " +
			"toolchains."
		if d.used > d.limit {
			text += fmt.Sprintf(" Its private files still take %s of %s, so it is ended again if they grow. "+
				"Delete some with a command, or have the agent do it. %s",
				sizeText(d.used), sizeText(d.limit), d.nameLargest())
		}
		report(cell.Event{Kind: cell.Limited, Text: text})
	}
	if d.used <= d.limit {
		return errors.Join(os.RemoveAll(l.Full()), os.RemoveAll(overMark(l)))
	}
	d.excess = d.used + elbowRoom - d.limit
	if last, known := d.lastExcess(); known && !justEnded {
		d.excess = min(d.excess, last)
	}
	return errors.Join(os.WriteFile(overMark(l), fmt.Append(nil, d.excess), 0o600), os.RemoveAll(l.Full()))
}

func (d *diskWatch) dropTemporary() error {
	err := disk.RemoveAll(d.layer.Overlays())
	for _, dir := range []string{"/tmp", "/var/tmp", d.home + "/.cache", d.home + "/.npm"} {
		err = errors.Join(err, root(d.layer.Root()).empty(dir, d.home))
	}
	return err
}
