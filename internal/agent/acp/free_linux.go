package acp

import "golang.org/x/sys/unix"

// freeStart gives back the room that a file's first bytes take, without moving the rest. Not every file system can.
func freeStart(path string, length int64) {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_ = unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, length)
		_ = unix.Close(fd)
	}
}
