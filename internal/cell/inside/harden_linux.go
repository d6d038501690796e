package inside

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// harden keeps the cell's other processes from tracing this one, and from sockets that lead out. It also has the kernel
// choose among them first when the whole machine is out of memory.
func harden() error {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0) // it fails only where the score is higher
	return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), limitSockets())
}
