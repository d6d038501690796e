// Package confined tests sessions in rcd's sandbox, as an ordinary user.
package confined

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { harness.MainAsUser(m) }

func newMachine(t testing.TB) *harness.Machine {
	m := harness.New(t)
	m.UseSandbox()
	return m
}

// started returns a running daemon with an idle confined session.
func started(t *testing.T) (*harness.Machine, protocol.Session) {
	t.Parallel()
	m := newMachine(t)
	m.Start()
	return m, begin(m, "work", true)
}

func begin(m *harness.Machine, title string, confined bool) protocol.Session {
	m.T.Helper()
	args := []string{"new", "--agent", harness.Fake, "--title", title}
	if confined {
		args = append(args, "--confined")
	}
	return awaitIdle(m, m.Run(args...))
}

func awaitIdle(m *harness.Machine, id string) protocol.Session {
	m.T.Helper()
	s := m.AwaitSession(id, "the agent to start", func(s protocol.Session) bool { return s.State != protocol.Starting })
	if s.Failure != nil {
		m.T.Fatalf("the session failed: %+v", s.Failure)
	}
	return s
}

// sh runs a script in a session, which must succeed, and returns its output.
func sh(m *harness.Machine, s protocol.Session, script string) string {
	m.T.Helper()
	return m.Run("exec", s.ID, "--", "sh", "-ec", script)
}

// try returns all that a script printed, whether or not it failed.
func try(m *harness.Machine, s protocol.Session, script string) string {
	m.T.Helper()
	r := m.Try("exec", s.ID, "--", "bash", "-c", script)
	return strings.TrimSpace(r.Stdout + r.Stderr)
}
