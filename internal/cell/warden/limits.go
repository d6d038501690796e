package warden

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"rcd/internal/base/plain"
	"rcd/internal/proctree"
)

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// limitMemory kills the cell's largest process if together they are past the limit, and says so. It needs no cgroup,
// which few systems give to a user; the price is that a burst lasts until the next round.
func limitMemory(sandbox proctree.Process, limit int64) (said string) {
	var total, most int64
	var largest int
	for _, pid := range descendants(sandbox.PID) {
		used := ownMemory(pid)
		total += used
		if used > most {
			most, largest = used, pid
		}
	}
	if total <= limit {
		return ""
	}
	name := plain.Short(plain.Line(filepath.Base(proctree.Executable(largest))), 40)
	if process, err := proctree.Find(largest); err == nil {
		process.Signal(syscall.SIGKILL)
	}
	return fmt.Sprintf("The session passed its %s of memory, so its largest process was killed: %s, with %s. "+
		"The limit is confine.memory in config.toml.", sizeText(limit), name, sizeText(most))
}

// descendants reads the kernel's lists of children, which costs nothing for the machine's other processes.
func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may have ended
		for word := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(word); err == nil {
				all = append(append(all, child), descendants(child)...)
			}
		}
	}
	return all
}

// ownMemory returns a process's resident bytes, less those of files, which the kernel can take back.
func ownMemory(pid int) int64 {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // a process that has gone has none
	var size, resident, shared int64
	_, _ = fmt.Sscan(string(statm), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}
