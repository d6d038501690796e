// Package memcap runs rcd with a cap on its memory, for tests that push input past a limit.
package memcap

import (
	"debug/buildinfo"
	"fmt"
	"os/exec"
	"runtime/debug"
	"slices"

	"rcd/e2e/harness"
	"rcd/e2e/harness/measure"
)

// capMiB is far below what the tests' inputs would take if they were read or decoded whole.
const capMiB = 256

// Lift begins a line for the shell that frees a program of the inherited cap. Node and Chromium need more.
const Lift = "ulimit -Sd unlimited; "

// Command prepares rcd with a limit on its private memory, past which Go ends it.
func Command(m *harness.Machine, args ...string) *exec.Cmd {
	m.T.Helper()
	info, err := buildinfo.ReadFile(harness.Binary())
	harness.Check(m.T, err)
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		m.T.Skip("the race detector alone maps more than the cap")
	}
	return m.Program("sh",
		append([]string{"-ec", fmt.Sprintf(`ulimit -Sd %d; exec rcd "$@"`, capMiB<<10), "sh"}, args...)...)
}

// Start starts the daemon under the cap.
func Start(m *harness.Machine) {
	m.T.Helper()
	m.StartCommand(Command(m, "run", "--yes", "--listen", "127.0.0.1:0"))
}

// Expect is ExpectOf for the daemon.
func Expect(m *harness.Machine) {
	m.T.Helper()
	ExpectOf(m, "the daemon", m.PID())
}

// ExpectOf checks a process's mapped memory, since Linux lets one allocation pass the cap if Go has already reserved
// its addresses. Go never unmaps memory, so the present figure is also the peak.
func ExpectOf(m *harness.Machine, name string, pid int) {
	m.T.Helper()
	mib := measure.ProcNumber(m, fmt.Sprintf("/proc/%d/status", pid), "VmData:") / 1024
	m.T.Logf("%s has mapped %.0f MiB", name, mib)
	if mib > capMiB {
		m.T.Errorf("that is over the cap of %d MiB", capMiB)
	}
}
