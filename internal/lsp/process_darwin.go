package lsp

import "syscall"

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
