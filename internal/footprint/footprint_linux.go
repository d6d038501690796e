package footprint

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram drops the read-only pages of files from the process. They stay
// in the page cache, first in line to be reclaimed, and come back when used.
func unmapProgram() {
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it there is only less to give back
	var start, end uintptr
	candidate := false
	for line := range strings.Lines(string(smaps)) {
		fields := strings.Fields(line)
		switch {
		case len(fields) >= 5 && strings.Contains(fields[0], "-"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			candidate = err == nil && (fields[1] == "r-xp" || fields[1] == "r--p") && fields[4] != "0"
		case len(fields) == 3 && (fields[0] == "Anonymous:" || fields[0] == "Swap:") && fields[1] != "0":
			candidate = false // a relocation or a breakpoint was written here, and would be lost
		case candidate && strings.HasPrefix(line, "VmFlags:"): // a mapping's last line
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
