package codex

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/proctree"
)

// Writers implements agent.Locator. Codex locks a file for each thread that it has open, and Linux says who holds a
// lock. Other systems have no /proc, so nothing is found there.
func (driver) Writers(place agent.Place) (writers []agent.Writer) {
	home := cmp.Or(agent.Variable(place.Env, "CODEX_HOME"), filepath.Join(agent.Variable(place.Env, "HOME"), ".codex"))
	folder, err := filepath.EvalSymlinks(filepath.Join(home, "thread-writer-locks"))
	if err != nil {
		return nil
	}
	for _, pid := range lockers() {
		process, err := proctree.Find(pid) // before the proof, so that a reused id gives a process that has gone
		if err != nil {
			continue
		}
		for _, path := range lockedBy(pid) {
			thread, isLock := strings.CutSuffix(filepath.Base(path), ".lock")
			if isLock && filepath.Dir(path) == folder && !strings.HasPrefix(thread, ".") {
				writers = append(writers, agent.Writer{Process: process, Conversation: thread, Shared: isServer(pid)})
			}
		}
	}
	return writers
}

// exclusiveLocks returns the process id of each exclusive flock in a list of the kernel's. One that is only waited for
// has an arrow before its kind.
func exclusiveLocks(path string) (pids []int) {
	list, _ := os.ReadFile(path) // a process that has gone, or is another user's, has none
	for line := range strings.Lines(string(list)) {
		fields := strings.Fields(strings.TrimPrefix(line, "lock:"))
		if len(fields) < 5 || fields[1] != "FLOCK" || fields[3] != "WRITE" {
			continue
		}
		if pid, err := strconv.Atoi(fields[4]); err == nil && pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func lockers() []int {
	return slices.Compact(slices.Sorted(slices.Values(exclusiveLocks("/proc/locks"))))
}

// lockedBy lists the files that a process has locked.
func lockedBy(pid int) (paths []string) {
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	for _, descriptor := range descriptors {
		path, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", pid, descriptor.Name()))
		if err != nil || !strings.HasSuffix(path, ".lock") {
			continue
		}
		if slices.Contains(exclusiveLocks(fmt.Sprintf("/proc/%d/fdinfo/%s", pid, descriptor.Name())), pid) {
			paths = append(paths, path)
		}
	}
	return paths
}

// isServer reports whether a process may hold the threads of several programs, as Codex's background server does.
func isServer(pid int) bool {
	command, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return err != nil || slices.ContainsFunc(strings.Split(string(command), "\x00"), func(word string) bool {
		return strings.HasSuffix(word, "-server")
	})
}
