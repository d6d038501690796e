package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

func stage(name string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVar+"="+name)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// runIsolated runs this binary again as the init of new namespaces.
func runIsolated() (int, error) {
	runtime.LockOSThread() // Pdeathsig follows the thread
	cmd := stage("init")
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	attr.Pdeathsig = syscall.SIGKILL
	cmd.SysProcAttr = attr
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("make namespaces: %w; allow unprivileged user namespaces, or run as root", err)
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), nil
}

// runInit prepares the namespaces, then reaps orphans until the tests end.
func runInit() int {
	tests := stage("tests")
	err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	if err == nil {
		err = errors.Join(unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
			raiseLoopback())
	}
	if err == nil && ordinary {
		// A hub listens on port 443. This setting belongs to the new network namespace, and only a hub misses it.
		_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("443"), 0)
		var done func()
		done, err = dropPrivileges(tests)
		defer done()
	}
	if err == nil {
		err = tests.Start()
	}
	for err == nil || errors.Is(err, unix.EINTR) {
		var status unix.WaitStatus
		var pid int
		pid, err = unix.Wait4(-1, &status, 0, nil)
		if pid == tests.Process.Pid {
			return status.ExitStatus()
		}
	}
	fmt.Fprintln(os.Stderr, "prepare the test namespaces:", err)
	return 1
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
