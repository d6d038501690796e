package shells

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/base/unixsock"
	"rcd/internal/frame"
	"rcd/internal/protocol"
)

// notLocal is the refusal of a device that tries what only the desk may.
const notLocal = "only a terminal on the machine itself"

func lastPrompter(m *harness.Machine, s protocol.Session, text string) string {
	prompts := m.AwaitText(s.ID, protocol.KindUser, text).Of(protocol.KindUser)
	return prompts[len(prompts)-1].By.Name
}

func TestAShellHasItsOpenersRights(t *testing.T) {
	m, s := started(t)
	pixel := phone(m, "Pixel")
	atDesk, onPhone := desk(m).openShell(s.ID), pixel.openShell(s.ID)
	m.Kill()
	m.Start()
	atDesk, onPhone = desk(m).attach(s.ID, atDesk.id, 80, 24), desk(m).attach(s.ID, onPhone.id, 80, 24)

	atDesk.run("rcd pair --url >/dev/null; echo paired-$?", "paired-0")
	onPhone.run("RCD_SHELL="+atDesk.id+" rcd shutdown", notLocal)
	onPhone.press("env -u RCD_SHELL rcd send " + s.ID + " from-the-shell\r")
	expect.Equal(t, "the prompt's sender", lastPrompter(m, s, "from-the-shell"), "Pixel")
	atDesk.run("rcd exec "+s.ID+" -- rcd send "+s.ID+" hi", "may only read")
	m.PlayTurn(s.ID, harness.Bash("RCD_SHELL="+atDesk.id+" rcd pair --url 2>refusal"))
	harness.Contains(t, m.ReadFile(s.Dir, "refusal"), "may only read")

	var log []string
	for _, entry := range harness.Call(m, protocol.Audit, protocol.AuditArgs{Session: s.ID}).Decisions {
		log = append(log, entry.Action+" "+entry.Subject+" by "+entry.By.Name)
	}
	for _, want := range []string{
		"open_shell terminal " + onPhone.id + " by Pixel", "attach_shell terminal " + onPhone.id + " by Pixel",
		"open_shell terminal " + atDesk.id + " by terminal", "attach_shell terminal " + onPhone.id + " by terminal",
	} {
		if !slices.Contains(log, want) {
			t.Errorf("the audit log lacks %q: %q", want, log)
		}
	}
}

func TestADeviceThatTypesLowersAShellAndTakesItAlongWhenRevoked(t *testing.T) {
	m, s := started(t)
	other := harness.New(t)
	other.Start()
	expect.Equal(t, "rcd connect", network.Connect(m, "other", other.Run("pair", "--url")).Code, 0)
	pixel := phone(m, "Pixel")
	shared, watched, own := desk(m).openShell(s.ID), desk(m).openShell(s.ID), pixel.openShell(s.ID)
	pids := slices.Concat(shared.detach(m, s), own.detach(m, s))
	pixel.attach(s.ID, watched.id, 80, 24).await("ready$")
	watched.run("rcd --machine other ls >/dev/null; echo listed-$?", "listed-0")

	// This client connected with the desk's rights, and must not keep them for the device's keys.
	shared.press("rcd attach " + s.ID + "\r")
	shared.await("/help")
	typing := pixel.attach(s.ID, shared.id, 80, 24)
	harness.Eventually(t, "a prompt to get through the new connection", func() bool {
		typing.press("\x15typed-on-the-phone\r")
		return strings.Contains(m.Transcript(s.ID).Text(protocol.KindUser), "typed-on-the-phone")
	})
	for _, item := range m.Transcript(s.ID) {
		if item.Kind == protocol.KindUser && strings.Contains(item.Text, "on-the-phone") {
			expect.Equal(t, "the prompt's sender", item.By.Name, "Pixel")
		}
	}
	harness.Eventually(t, "attach to end", func() bool {
		typing.press("\x03") // which may first clear a draft or interrupt a turn
		return strings.HasSuffix(strings.TrimSpace(typing.text()), "ready$")
	})
	m.Run("restart")
	shared = desk(m).attach(s.ID, shared.id, 80, 24)
	shared.run("rcd shutdown", notLocal)
	shared.run("rcd --machine other ls", "may not act on another machine")

	m.Run("devices", "revoke", m.Status().Devices[0].ID)
	expect.Ended(t, pids...)
	harness.Contains(t, shared.awaitExit().Text, "revoked")
	left := m.Session(s.ID).Shells
	if len(left) != 1 || left[0].ID != watched.id {
		t.Errorf("what is left is %+v, and not just the shell that was only watched", left)
	}
}

func TestOnlyAPersonReachesAShellAndOnlyThroughTheDaemon(t *testing.T) {
	m, s := started(t)
	v := desk(m).openShell(s.ID)
	m.Link("script", harness.NeedProgram(t, "script"))
	m.PlayTurn(s.ID, harness.Bash("script -qc 'rcd shell "+s.ID+"; rcd shell --new "+s.ID+"' refusals </dev/null"))
	harness.Contains(t, m.ReadFile(s.Dir, "refusals"), "may only read")
	expect.Without(t, m.ReadFile(s.Dir, "refusals"), "ready$")
	expect.Equal(t, "terminals", len(m.Session(s.ID).Shells), 1)

	expectHolderRefuses := func() {
		conn, err := unixsock.Dial(filepath.Join(m.Paths.Terminals(), v.id, "sock"))
		harness.Check(t, err)
		defer conn.Close()
		_ = frame.New(conn).Write(frame.Resize, frame.SizePayload(80, 24))
		if n, _ := io.CopyN(io.Discard, conn, 1); n > 0 {
			t.Error("the holder answered a process that is not the daemon")
		}
	}
	expectHolderRefuses()
	v.press("until test -e crashed; do sleep 0.02; done; rcd run --yes 2>refused; echo $$ >tried\r")
	v.await("tried")
	m.Kill()
	expectHolderRefuses()
	m.WriteFile(s.Dir+"/crashed", "")
	m.AwaitPIDFile(s.Dir, "tried")
	harness.Contains(t, m.ReadFile(s.Dir, "refused"), "a terminal of your own")

	m.Configure("terminal = false")
	m.Start()
	harness.Contains(t, m.Status().NoTerminal, "terminal = false")
	_, err := harness.TryCall(m, protocol.OpenShell, protocol.OpenShellArgs{Session: s.ID, Cols: 80, Rows: 24})
	expect.Code(t, err, protocol.CodeForbidden)
	_, err = desk(m).tryAttach(s.ID, v.id, 80, 24)
	expect.Code(t, err, protocol.CodeForbidden)
}
