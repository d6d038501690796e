package inside

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// heldFamilies are the kinds of socket that a cell may make. Its network namespace holds these, but not all of the
// others: a vsock reaches the host of a virtual machine from any namespace.
var heldFamilies = []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}

// An abi is one numbering of the system calls. A 64-bit kernel also takes that of its 32-bit programs.
type abi struct {
	arch, socket uint32
	// socketcall, where there is one, keeps its arguments where no filter can read them.
	socketcall uint32
}

var abis = []abi{
	{arch: unix.AUDIT_ARCH_X86_64, socket: 41}, {arch: unix.AUDIT_ARCH_I386, socket: 359, socketcall: 102},
	{arch: unix.AUDIT_ARCH_AARCH64, socket: 198}, {arch: unix.AUDIT_ARCH_ARM, socket: 281},
	{arch: unix.AUDIT_ARCH_RISCV64, socket: 198},
}

const (
	// These are offsets in struct seccomp_data. The last is the low half of the first argument.
	numberAt, archAt, firstArgumentAt = 0, 4, 16
	// x32Bit marks the calls of a third numbering, which has the arch of x86-64.
	x32Bit = 0x40000000
	// ringSetup has this number everywhere. A ring makes sockets with no system call.
	ringSetup = 425
	// socketcallCreate is the first argument with which socketcall makes a socket.
	socketcallCreate = 1
)

var (
	allow        = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	noSuchCall   = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	noSuchFamily = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)}
)

// limitSockets holds for every thread of this process, and for all that it starts.
func limitSockets() error {
	assembled, err := bpf.Assemble(socketFilter())
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(assembled))
	for i, raw := range assembled {
		filter[i] = unix.SockFilter{Code: raw.Op, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread() // the second call needs the first to have been made on its thread
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Some kernels would otherwise slow every program in the cell, with a defence that only a browser's tabs need.
	const flags = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
		unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("the kernel takes no seccomp filter: %w", errno)
	}
	return nil
}

func socketFilter() []bpf.Instruction {
	program := []bpf.Instruction{load(archAt)}
	for _, a := range abis {
		program = append(program, when(a.arch, a.filter()...)...)
	}
	return append(program, noSuchCall)
}

func (a abi) filter() []bpf.Instruction {
	byFamily := []bpf.Instruction{load(firstArgumentAt)}
	for _, family := range heldFamilies {
		byFamily = append(byFamily, when(family, allow)...)
	}
	program := []bpf.Instruction{load(numberAt), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: ^uint32(x32Bit)}}
	program = append(program, when(ringSetup, noSuchCall)...)
	program = append(program, when(a.socket, append(byFamily, noSuchFamily)...)...)
	if a.socketcall != 0 {
		byCall := append([]bpf.Instruction{load(firstArgumentAt)}, when(socketcallCreate, noSuchFamily)...)
		program = append(program, when(a.socketcall, append(byCall, allow)...)...)
	}
	return append(program, allow)
}

func load(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }

// when skips the steps, which must return, unless the word that was last loaded is value.
func when(value uint32, steps ...bpf.Instruction) []bpf.Instruction {
	test := bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: uint8(len(steps))}
	return append([]bpf.Instruction{test}, steps...)
}
