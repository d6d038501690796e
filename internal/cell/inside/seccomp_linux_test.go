package inside

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestNoNumberingOfCallsMakesAVsock(t *testing.T) {
	machine, err := bpf.NewVM(socketFilter())
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		arch, number, argument uint32
		want                   bpf.RetConstant
	}{
		"a read":                  {unix.AUDIT_ARCH_X86_64, 0, unix.AF_VSOCK, allow},
		"an x32 vsock":            {unix.AUDIT_ARCH_X86_64, x32Bit | 41, unix.AF_VSOCK, noSuchFamily},
		"an i386 vsock":           {unix.AUDIT_ARCH_I386, 359, unix.AF_VSOCK, noSuchFamily},
		"an i386 IPv4 socket":     {unix.AUDIT_ARCH_I386, 359, unix.AF_INET, allow},
		"a socket by socketcall":  {unix.AUDIT_ARCH_I386, 102, 1, noSuchFamily},
		"a connect by socketcall": {unix.AUDIT_ARCH_I386, 102, 3, allow},
		"an arm64 vsock":          {unix.AUDIT_ARCH_AARCH64, 198, unix.AF_VSOCK, noSuchFamily},
		"an arm64 IPv6 socket":    {unix.AUDIT_ARCH_AARCH64, 198, unix.AF_INET6, allow},
		"an arm vsock":            {unix.AUDIT_ARCH_ARM, 281, unix.AF_VSOCK, noSuchFamily},
		"an arm ring":             {unix.AUDIT_ARCH_ARM, 425, 0, noSuchCall},
		"an unknown numbering":    {unix.AUDIT_ARCH_RISCV32, 198, unix.AF_VSOCK, noSuchCall},
	} {
		call := make([]byte, 64)
		for at, word := range map[int]uint32{archAt: c.arch, numberAt: c.number, firstArgumentAt: c.argument} {
			binary.BigEndian.PutUint32(call[at:], word) // as this machine reads words
		}
		if got, err := machine.Run(call); err != nil || uint32(got) != c.want.Val {
			t.Errorf("%s gave %#x and %v, want %#x", name, got, err, c.want.Val)
		}
	}
}
