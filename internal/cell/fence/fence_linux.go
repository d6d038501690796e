package fence

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	reading = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	running = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// onFiles are the rights that a rule for something other than a folder may name.
	onFiles = running | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	// firstRights are those of Landlock's first version.
	firstRights = unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1
)

func version() (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("the kernel has no Landlock: %w", errno)
	}
	return int(abi), nil
}

// Check fails if the kernel cannot enforce a Fence.
func Check() error {
	_, err := version()
	return err
}

// withheld returns all that a version of Landlock can take away.
func withheld(abi int) unix.LandlockRulesetAttr {
	all := unix.LandlockRulesetAttr{Handled_access_fs: firstRights}
	if abi >= 2 {
		all.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if abi >= 3 {
		all.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= 4 {
		all.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	return all
}

// Around calls start on a thread that is inside the fence, so that a process which it starts is too.
func (f Fence) Around(start func() error) error {
	ruleset, err := f.ruleset()
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		if err := restrictThread(ruleset); err != nil {
			result <- fmt.Errorf("apply Landlock: %w", err)
			return
		}
		result <- start()
	}()
	return <-result
}

func restrictThread(ruleset int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (f Fence) ruleset() (int, error) {
	abi, err := version()
	if err != nil {
		return 0, err
	}
	all := withheld(abi)
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&all)), unsafe.Sizeof(all), 0)
	if errno != 0 {
		return 0, fmt.Errorf("make a Landlock ruleset: %w", errno)
	}
	ruleset := int(fd)
	writing := all.Handled_access_fs &^ unix.LANDLOCK_ACCESS_FS_EXECUTE
	for rights, paths := range map[uint64][]string{reading: f.Read, writing: f.Write, running: f.Run} {
		for _, path := range paths {
			err = errors.Join(err, grant(ruleset, path, rights))
		}
	}
	if err != nil {
		_ = unix.Close(ruleset)
	}
	return ruleset, err
}

func grant(ruleset int, path string, rights uint64) error {
	fd, openErr := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if openErr != nil {
		return nil //nolint:nilerr // what cannot be reached needs no rule
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= onFiles
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE,
		uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("add %s to a Landlock ruleset: %w", path, errno)
	}
	return nil
}
