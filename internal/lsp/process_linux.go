package lsp

import "syscall"

// childAttributes makes even a hung server die with a daemon that is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
