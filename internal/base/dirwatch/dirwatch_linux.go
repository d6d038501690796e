package dirwatch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// watchShare leaves most of the user's watches to their editors.
	watchShare = 8
	// maxEvents ends a drain that a busy writer would keep going.
	maxEvents = 1 << 16

	addEvents = unix.IN_CREATE | unix.IN_MOVED_TO
	allEvents = addEvents | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB

	zfsMagic = 0x2fc12fc1
)

// localFilesystems are those that only this kernel writes to. Others change with no event.
var localFilesystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
}

// A Watcher is inotify, read only on demand. The kernel queues an event before the write
// that caused it returns, so a drain cannot lag behind as a reader in the background would.
// Only Await may be called at the same time as another method.
type Watcher struct {
	// file owns fd, and lets Await sleep without a thread.
	file      *os.File
	fd, limit int
	dirs      map[int32]string
}

// New returns nil if the kernel has none to give.
func New() *Watcher {
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	allowed, _ := strconv.Atoi(string(bytes.TrimSpace(setting)))
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &Watcher{os.NewFile(uintptr(fd), "inotify"), fd, allowed / watchShare, map[int32]string{}}
}

// Close does not wait for the kernel, which takes milliseconds to let go of watches.
func (w *Watcher) Close() { go func() { _ = w.file.Close() }() }

// Add watches the directory at path, which events will call dir, and reports whether its changes will be noticed.
// If it is gone or unreadable, the watch on its parent covers it, unless dir is ".".
func (w *Watcher) Add(path, dir string) bool {
	var filesystem unix.Statfs_t
	const mask = allEvents | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
	id, err := unix.InotifyAddWatch(w.fd, path, mask)
	if err == nil {
		w.dirs[int32(id)] = dir
		err = unix.Statfs(path, &filesystem)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) {
		return dir != "."
	}
	return err == nil && len(w.dirs) <= w.limit && slices.Contains(localFilesystems, uint32(filesystem.Type))
}

// Forget ends the watches on the directories that unwanted picks.
func (w *Watcher) Forget(unwanted func(dir string) bool) {
	for id, dir := range w.dirs {
		if unwanted(dir) {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(id)) // the kernel has ended it if the directory is gone
			delete(w.dirs, id)
		}
	}
}

// Await returns true once an event is queued, and false once the Watcher is closed.
func (w *Watcher) Await() bool {
	conn, err := w.file.SyscallConn()
	return err == nil && conn.Read(func(fd uintptr) bool {
		queued, _ := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		return queued > 0
	}) == nil
}

// Drain passes on the events that are queued, and reports whether none was lost.
func (w *Watcher) Drain(heard func(path string, isDir, added bool)) (complete bool) {
	buffer := make([]byte, 16<<10)
	for events := 0; events < maxEvents; {
		n, err := unix.Read(w.fd, buffer)
		if err != nil {
			return errors.Is(err, unix.EAGAIN)
		}
		for rest := buffer[:n]; len(rest) > 0; events++ {
			var event unix.InotifyEvent
			size, err := binary.Decode(rest, binary.NativeEndian, &event)
			if err != nil || event.Mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0 {
				return false
			}
			if event.Mask&unix.IN_IGNORED != 0 { // its directory is gone, and must not count against the limit
				delete(w.dirs, event.Wd)
			}
			end := size + int(event.Len)
			if name := unix.ByteSliceToString(rest[size:end]); name != "" {
				heard(filepath.Join(w.dirs[event.Wd], name), event.Mask&unix.IN_ISDIR != 0, event.Mask&addEvents != 0)
			}
			rest = rest[end:]
		}
	}
	return false
}
