// Package desk tests sessions whose agent runs as its own terminal program.
package desk

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { harness.Main(m) }

// withProgram returns a machine on which a script stands for Gemini CLI, whose screen is all that rcd has of it.
func withProgram(t *testing.T, script string) *harness.Machine {
	t.Parallel()
	m := harness.New(t)
	m.Link("stty", harness.NeedProgram(t, "stty"))
	script = strings.Replace(script, "\n", "\nshift # past the policy that guards rcd's secret files\n", 1)
	m.Configure(fmt.Sprintf("[agents.gemini]\ncommand = [%q]", m.WriteProgram("program", script)))
	return m
}

// onlySession waits for the machine's one session to be at the desk.
func onlySession(m *harness.Machine) protocol.Session {
	m.T.Helper()
	var list protocol.SessionList
	harness.Eventually(m.T, "a session", func() bool {
		list, _ = harness.TryCall(m, protocol.ListSessions, protocol.ListArgs{})
		return len(list.Sessions) == 1
	})
	return m.AwaitSession(list.Sessions[0].ID, "the desk", func(s protocol.Session) bool {
		return s.Desk != nil && s.Desk.Attached
	})
}

func open(m *harness.Machine, args ...string) *tmux.Window {
	return tmux.Open(m, 100, 30, append([]string{"rcd"}, args...)...)
}

// pressUntil repeats a key until it has had its effect, since the agents ignore one that comes right after a screen
// has opened.
func pressUntil(w *tmux.Window, key, what string, met func(screen string) bool) {
	var pressed time.Time
	w.Until(what, func(screen string) bool {
		if !met(screen) && time.Since(pressed) > 2*time.Second {
			pressed = time.Now()
			w.Press(key)
		}
		return met(screen)
	})
}

func pressUntilGone(w *tmux.Window, key, words string) {
	pressUntil(w, key, words+" to go", func(screen string) bool { return !strings.Contains(screen, words) })
}
