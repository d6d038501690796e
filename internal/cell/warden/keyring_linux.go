package warden

import "golang.org/x/sys/unix"

// leaveKeyring gives this thread's children an empty session keyring, since no namespace hides the user's.
// It fails only where the kernel has no keyrings, or a container has taken them away.
func leaveKeyring() { _, _, _ = unix.Syscall(unix.SYS_KEYCTL, unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0) }
