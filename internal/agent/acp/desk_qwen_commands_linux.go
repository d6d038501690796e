package acp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// maxCommands bounds the prompts and verdicts of one run. Only what is written takes memory.
const maxCommands = 256 << 20

// A commandFile is where Qwen Code reads prompts and verdicts. Its commands run as the same user, so no permission
// could keep them from answering their own requests there. It is therefore a file in memory, sealed against every
// write but those through the mapping that this process made first.
type commandFile struct {
	path    string
	file    *os.File
	mapping []byte
	written int
}

func makeCommandFile(name string) (*commandFile, error) {
	fd, err := unix.MemfdCreate(filepath.Base(name), unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	f := &commandFile{path: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), file: os.NewFile(uintptr(fd), name)}
	f.mapping, err = unix.Mmap(fd, 0, maxCommands, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		const seals = unix.F_SEAL_FUTURE_WRITE | unix.F_SEAL_SHRINK | unix.F_SEAL_SEAL
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, seals)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *commandFile) send(line string) error {
	end := f.written + len(line)
	if end > len(f.mapping) {
		return errors.New("this run has had all the prompts that it can take, so start the program again")
	}
	if err := f.file.Truncate(int64(end)); err != nil {
		return err
	}
	// Qwen Code reads up to the last line's end, so that is written last.
	copy(f.mapping[f.written:], line[:len(line)-1])
	f.mapping[end-1], f.written = line[len(line)-1], end
	// It looks again only if the size or the time has changed, and may have looked since the size did.
	return os.Chtimes(f.path, time.Time{}, time.Now())
}

// undoStrangers reports whether anything but rcd has changed the length. The seals allow only zeros to be added.
func (f *commandFile) undoStrangers() bool {
	info, err := f.file.Stat()
	if err != nil || info.Size() == int64(f.written) {
		return false
	}
	f.written = int(info.Size())
	return true
}

func (f *commandFile) close() {
	_ = unix.Munmap(f.mapping)
	f.mapping = nil
	_ = f.file.Close()
}
