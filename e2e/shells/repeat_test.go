package shells

import (
	"os"
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/aging"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestARepeatedOpenNamesTheOneTerminalThatRuns(t *testing.T) {
	m, s := started(t)
	open, err := m.Dial().Command(protocol.OpenShell.Name, protocol.OpenShellArgs{Session: s.ID, Cols: 80, Rows: 24})
	harness.Check(t, err)
	send := func() string {
		var created protocol.Created
		harness.Check(t, m.Dial().Do(t.Context(), open, &created))
		desk(m).attach(s.ID, created.ID, 80, 24).await("ready$")
		expect.Equal(t, "terminals", len(m.Session(s.ID).Shells), 1)
		return created.ID
	}
	first := send()
	aging.LoseReceipt(m, open.ID)
	expect.Equal(t, "the terminal after a crash before the receipt", send(), first)

	// An earlier crash leaves no record of the terminal either.
	harness.Check(t, os.Remove(filepath.Join(m.Paths.Terminals(), first, "shell.json")))
	aging.LoseReceipt(m, open.ID)
	expect.Equal(t, "another is started", send() != first, true)
}

func TestARepeatedOpenThatFailedNamesNoTerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Env["SHELL"] = m.Bin + "/broken"
	harness.Check(t, os.WriteFile(m.Env["SHELL"], []byte("#!/nowhere\n"), 0o700))
	m.Start()
	c := m.Dial()
	args := protocol.OpenShellArgs{Session: m.IdleSession().ID, Cols: 80, Rows: 24}
	open, err := c.Command(protocol.OpenShell.Name, args)
	harness.Check(t, err)
	for range 2 {
		expect.Code(t, c.Do(t.Context(), open, &protocol.Created{}), protocol.CodeFailed)
	}
}
