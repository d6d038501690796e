package shells

import (
	"fmt"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/measure"
	"rcd/internal/protocol"
)

// withSessions starts a daemon that has that many idle sessions.
func withSessions(b *testing.B, count int) (m *harness.Machine, ids []string) {
	m = newMachine(b)
	m.Start()
	for range count {
		ids = append(ids, m.IdleSession().ID)
	}
	return m, ids
}

// openEach opens three terminals in each session, and runs a command in each terminal.
func openEach(m *harness.Machine, sessions []string) (opened []protocol.ShellArgs) {
	for _, session := range sessions {
		for range 3 {
			v := desk(m).openShell(session)
			v.run("seq 2000", "2000\nready$")
			opened = append(opened, protocol.ShellArgs{Session: session, Shell: v.id})
		}
	}
	return opened
}

func BenchmarkTenfoldTerminalsOpened(b *testing.B) {
	measure.Tenfold(b, 3, func(b *testing.B, terminals int) (*harness.Machine, func()) {
		m, sessions := withSessions(b, terminals/3)
		return m, func() { openEach(m, sessions) }
	})
}

func BenchmarkTenfoldTerminalsClosed(b *testing.B) {
	measure.Tenfold(b, 3, func(b *testing.B, terminals int) (*harness.Machine, func()) {
		m, sessions := withSessions(b, terminals/3)
		opened := openEach(m, sessions)
		return m, func() {
			for _, terminal := range opened {
				harness.Call(m, protocol.CloseShell, terminal)
			}
		}
	})
}

// BenchmarkTenfoldTerminalLines prints lines of a build, which a client follows.
func BenchmarkTenfoldTerminalLines(b *testing.B) {
	measure.Tenfold(b, 20_000, func(b *testing.B, lines int) (*harness.Machine, func()) {
		m, sessions := withSessions(b, 1)
		v := desk(m).openShell(sessions[0])
		command := fmt.Sprintf(`seq -f 'compiling the package of number %%.0f, which is one of many' %d`, lines)
		return m, func() { v.run(command, fmt.Sprint(lines, ", which is one of many\nready$")) }
	})
}

// BenchmarkTenfoldTerminalCells fills screens of ten times the area with one long line, and has clients of other
// widths join, each of which has it wrapped anew.
func BenchmarkTenfoldTerminalCells(b *testing.B) {
	sizes := map[int][2]int{4000: {100, 40}, 40_000: {320, 125}}
	measure.Tenfold(b, 4000, func(b *testing.B, cells int) (*harness.Machine, func()) {
		m, sessions := withSessions(b, 1)
		cols, rows := sizes[cells][0], sizes[cells][1]
		v := desk(m).attach(sessions[0], desk(m).open(sessions[0], false), cols, rows)
		v.await("ready$")
		return m, func() {
			for round := range 20 {
				v.client.Close()
				v = desk(m).attach(sessions[0], v.id, cols-round%2, rows)
				command := fmt.Sprintf(`printf '%%0%dd\n' 0; echo round $((%d))`, cells, round)
				v.run(command, fmt.Sprint("round ", round, "\n"))
			}
		}
	})
}
