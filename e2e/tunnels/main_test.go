// Package tunnels tests the tunnels that rcd runs: Tailscale, and tunnel_command.
package tunnels

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { harness.Main(m) }

// running returns the ids of the machine's processes whose command line has a text.
func running(m *harness.Machine, text string) (pids []int) {
	for _, process := range m.Processes() {
		if strings.Contains(process.Command, text) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

// awaitAddress waits until the machine's first address, with its state, error and lines, reads as each of the texts.
func awaitAddress(m *harness.Machine, texts ...string) {
	m.T.Helper()
	m.AwaitMachine(fmt.Sprintf("an address with %q", texts), func(s protocol.Machine) bool {
		if len(s.Bridge.Addresses) == 0 {
			return false
		}
		a := s.Bridge.Addresses[0]
		shown := fmt.Sprintf("%s %s %s %s", a.Kind, a.URL, a.State, a.Lines)
		if a.Error != nil {
			shown += protocol.WithRemedy(a.Error)
		}
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return false
			}
		}
		return true
	})
}

// allowOn has an agent ask for a command, allows it in the phone's inbox, and checks that it ran.
func allowOn(phone *browser.Phone, m *harness.Machine, file string) {
	m.T.Helper()
	id := m.NewSession(harness.Fake, harness.Script(harness.Bash("touch "+file)))
	phone.See("touch " + file)
	phone.Tap("Allow")
	m.AwaitTurns(id, 1)
	if !harness.Exists(m.Session(id).Dir, file) {
		m.T.Errorf("the phone's Allow did not make %s", file)
	}
}
