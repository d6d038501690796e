package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

// startedMachine runs a daemon with settings in its config.toml, beside other tests.
func startedMachine(t *testing.T, settings string) *harness.Machine {
	t.Helper()
	t.Parallel()
	m := harness.New(t)
	m.Configure(settings)
	m.Start()
	return m
}

// idleSession starts a fake agent and has it finish one turn.
func idleSession(m *harness.Machine) protocol.Session {
	m.T.Helper()
	id := m.NewSession(harness.Fake, "hello")
	m.AwaitTurns(id, 1)
	return m.AwaitState(id, protocol.Idle)
}

func allowNext(m *harness.Machine, id string) {
	m.T.Helper()
	m.Run("approve", m.AwaitApproval(id).ID)
}

// awaitPIDFile returns the process id that a tool writes to a file.
func awaitPIDFile(m *harness.Machine, path ...string) (pid int) {
	m.T.Helper()
	harness.Eventually(m.T, "a tool to write its pid", func() bool {
		if harness.Exists(path...) {
			pid, _ = strconv.Atoi(strings.TrimSpace(m.ReadFile(path...)))
		}
		return pid != 0
	})
	return pid
}

func expectEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %.300s, want %.300s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

func expectOutcomes(t testing.TB, items harness.Transcript, want ...protocol.Outcome) {
	t.Helper()
	var got []protocol.Outcome
	for _, item := range items.Of(protocol.KindTurnEnd) {
		got = append(got, item.Turn.Outcome)
	}
	if !slices.Equal(got, want) {
		t.Errorf("turns ended as %v, want %v\n%s", got, want, items.Text(protocol.KindTurnEnd))
	}
}

func expectCode(t testing.TB, err error, want protocol.Code) {
	t.Helper()
	if refusal, ok := errors.AsType[*protocol.Error](err); !ok || refusal.Code != want {
		t.Errorf("got error %v, want a refusal with code %s", err, want)
	}
}

func expectCounted(m *harness.Machine, counter string, atLeast uint64) {
	m.T.Helper()
	if counters := m.Status().Counters; counters[counter] < atLeast {
		m.T.Errorf("counter %s is under %d in %v", counter, atLeast, counters)
	}
}

func expectNoFile(t testing.TB, path ...string) {
	t.Helper()
	if harness.Exists(path...) {
		t.Errorf("%s exists", strings.Join(path, "/"))
	}
}

func expectEnded(t testing.TB, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		if harness.Alive(pid) {
			t.Errorf("process %d is still alive", pid)
		}
	}
}

func expectNoProcess(m *harness.Machine) {
	m.T.Helper()
	if left := m.Processes(); len(left) > 0 {
		m.T.Errorf("processes are left: %v", left)
	}
}
