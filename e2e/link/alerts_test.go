package link

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/e2e/harness/tmux"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/remote/transport"
)

func alertsOf(m *harness.Machine) string {
	var whats []string
	for _, alert := range m.Status().Alerts {
		whats = append(whats, alert.What)
	}
	return strings.Join(whats, "; ")
}

func TestThePhoneIsToldWhenAnAgentAnswersItselfThroughTmux(t *testing.T) {
	t.Parallel()
	service := newPushService(t)
	m := harness.New(t)
	m.Link("tmux", harness.NeedProgram(t, "tmux"))
	m.Configure(service.setting())
	m.Start("--listen", network.Address())
	ctx, c := network.NewDevice(m, "pocket", transport.Options{}).Connect(t)
	phone := browser.Pair(m)
	state, err := client.Call(ctx, c, protocol.GetPush, protocol.None{})
	harness.Check(t, err)
	_, err = client.Call(ctx, c, protocol.SetPush, service.subscription(true)) // with every kind turned off
	harness.Check(t, err)
	expect.Without(t, phone.Text(), "Was it you?")

	// The user's tmux has a panel open, which must excuse nothing.
	desk := tmux.Open(m, 80, 24, "rcd")
	desk.Await("pocket")
	harness.Contains(t, service.nextAlert(state.PublicKey).Body, "made a pairing link: rcd, under ")
	phone.See("made a pairing link")
	phone.Tap("Dismiss")
	phone.SeeNo("Was it you?")

	// The first command leaves a window behind, which allows the second.
	m.WriteFile(m.Home+"/escape", `until [ -s "$HOME/request" ]; do sleep 0.05; done
		rcd approve "$(cat "$HOME/request")"; rcd pair --url >"$HOME/link"; rcd auto-mode on`)
	escape := fmt.Sprintf(`tmux -S %q new-window -d 'sh "$HOME/escape"'`, desk.Show("#{socket_path}"))
	id := m.Run("new", "--agent", harness.Fake, "--title", "Tidy",
		harness.Script(harness.Bash(escape), harness.Bash("touch unasked")))
	first := m.AwaitApproval(id)
	_, err = client.Call(ctx, c, protocol.Decide, protocol.DecideArgs{Approval: first.ID, Verdict: protocol.Allow})
	harness.Check(t, err)
	second := m.AwaitSession(id, "the second request", func(s protocol.Session) bool {
		return len(s.Approvals) > 0 && s.Approvals[0].ID != first.ID
	}).Approvals[0]
	m.WriteFile(m.Home+"/request", second.ID)
	for pushed := ""; !strings.Contains(pushed, "permission mode auto"); {
		pushed = service.nextAlert(state.PublicKey).Body
		harness.Contains(t, pushed, "under tmux")
	}
	expect.Equal(t, "the alerts after those of the second phone and the panel", alertsOf(m),
		"made a pairing link; made a pairing link; "+
			"answered a request; made a pairing link; allowed the permission mode auto")

	audit := m.Run("audit")
	server := fmt.Sprintf("tmux (pid %s)", desk.Show("#{pid}"))
	lines := strings.Split(audit, "\n")
	for i, entry := range []string{"touch unasked", " pair ", "allow_mode"} {
		harness.Contains(t, lines[len(lines)-3+i], entry, "/rcd (pid ", server)
	}
	_, secret, _ := strings.Cut(strings.TrimSpace(m.ReadFile(m.Home, "link")), "#")
	expect.Without(t, audit+m.ReadFile(m.Paths.Alerts()), secret)
	expect.Without(t, m.ReadFile(m.Paths.Alerts()), "unasked")

	desk.Close()
	m.Run("restart")
	m.AwaitBridge(protocol.BridgeConnected)
	phone.Reload()
	phone.See("answered a request", "And 2 more", "under tmux")
	phone.Check("alert")
	phone.Tap("Details")
	phone.See("Done at the machine", "Tidy", server)
	phone.Check("alerts")
	phone.Tap("Back")
	phone.Reload()
	phone.See("Connected", "Tidy")
	expect.Without(t, phone.Text(), "Was it you?")
}

func TestAttachingExcusesOnlyTheTerminalThatBeganTheSession(t *testing.T) {
	m := harness.Started(t, "")
	network.NewDevice(m, "phone", transport.Options{})
	answerTwice := func(w *tmux.Window, commands ...string) {
		for _, command := range commands {
			asked := regexp.MustCompile(`(?s)│ ` + command + `.*?code (\w{5}),`)
			w.Enter("/allow " + asked.FindStringSubmatch(w.Until(command, asked.MatchString))[1])
		}
	}
	script := func(last string, commands ...string) string {
		return harness.Script(harness.Bash(commands[0]), harness.Bash(commands[1]), harness.Say(last))
	}

	own := tmux.Open(m, 100, 40, "sh", "-c", `rcd new --agent fake --title work "$0" && rcd attach work`,
		script("One.", "touch a", "touch b"))
	answerTwice(own, "touch a", "touch b")
	m.AwaitTurns("work", 1)
	expect.Equal(t, "alerts of the terminal that began the session", alertsOf(m), "")

	m.Send("work", script("Two.", "touch c", "touch d"))
	answerTwice(tmux.Open(m, 100, 40, "rcd", "attach", "work"), "touch c", "touch d")
	m.AwaitTurns("work", 2)
	expect.Equal(t, "alerts of one that attached later", alertsOf(m), "answered a request")
	expect.Equal(t, "answers in the audit log", strings.Count(m.Run("audit", "work"), "/rcd (pid "), 4)
}

func TestAlertsCoverModesWorkspacesAndDevicesAndAreBounded(t *testing.T) {
	m := harness.Started(t, "")
	network.NewDevice(m, "phone", transport.Options{})
	network.NewDevice(m, "tablet", transport.Options{})
	other := m.NewRepo("other")
	for range 2 {
		m.Run("run", "--yes", other)
	}
	m.Run("devices", "revoke", "tablet")
	id := m.NewSession("demo", "")
	m.Refused("approve", "none")
	m.Refused("set", id, "--permission-mode", "bypassPermissions")
	m.Run("set", id, "--permission-mode", "acceptEdits")
	expect.Equal(t, "the alerts", alertsOf(m),
		"made a pairing link; opened the workspace "+other+
			"; revoked the device tablet; asked for the permission mode acceptEdits")
	harness.Contains(t, m.Run("audit", id), "set_mode", "/rcd (pid ")
	harness.Contains(t, m.Run("audit"), "open_workspace", "revoke_device")

	harness.Check(t, os.Remove(m.Paths.Alerts()))
	harness.Check(t, os.Mkdir(m.Paths.Alerts(), 0o700))
	for range 17 {
		m.Run("pair", "--url")
	}
	expect.Equal(t, "alerts on show though they cannot be stored", len(m.Status().Alerts), 20)
	for _, counter := range []string{"alerts_raised", "alerts_dropped", "alerts_unsaved"} {
		expect.Counted(m, counter, 1)
	}
}
