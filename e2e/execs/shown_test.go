package execs

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func TestOutputIsColouredMaskedAndInert(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Env["DEPLOY_TOKEN"] = "hunter2-hunter2"
	m.Start()
	s := prepare(m)
	m.Run("stop", s.ID)
	m.WriteFile(s.Dir+"/new.txt", "added\n")
	item := awaitEnd(m, s, bang(m, s, "git add -N . && git diff\r\n"+
		`printf '\033]52;c;aGk=\007token %s\n' "$DEPLOY_TOKEN" >&2; read answer || exit 3`))
	harness.Contains(t, item.Tool.Output.Text, "\x1b[0;32m+added\x1b[0m\n", "\ntoken [DEPLOY_TOKEN]\n")
	expect.Without(t, item.Tool.Output.Text, "]52", "aGk=")
	expect.Equal(t, "exit code", *item.Exec.Exit.Code, 3)
	expect.Equal(t, "the session", m.Session(s.ID).State, protocol.Stopped)
	for _, shown := range []string{m.Run("log", s.ID), m.Run("export", s.ID)} {
		harness.Contains(t, shown, "+added", "[DEPLOY_TOKEN]", "Exit code 3")
		expect.Without(t, shown, "\x1b", `\x1b`, "hunter2")
	}
}

func TestLongOutputKeepsItsEnd(t *testing.T) {
	m, s := started(t, "")
	noise := bang(m, s, "cat /dev/urandom")
	item := awaitEnd(m, s, bang(m, s, "seq 200000"))
	m.PlayTurn(s.ID, harness.Say("still here"))
	harness.Call(m, protocol.StopExec, protocol.ExecArgs{Session: s.ID, Item: noise})
	expect.Equal(t, "the noise's end", awaitEnd(m, s, noise).Exec.Exit.Text, "Stopped by terminal")

	kept, err := m.Dial().Whole(t.Context(), *item.Tool.Output)
	harness.Check(t, err)
	if len(kept) > 256<<10 || !strings.HasSuffix(kept, "\n199999\n200000\n") {
		t.Errorf("%d bytes are kept, and end in %q", len(kept), kept[len(kept)-20:])
	}
	expect.Equal(t, "lines", item.Exec.Dropped+strings.Count(kept, "\n"), 200000)
	expect.Counted(m, "exec_lines_dropped", uint64(item.Exec.Dropped))
}

func TestAttachRunsStopsAndTells(t *testing.T) {
	m, s := started(t, "")
	w := tmux.Open(m, 100, 40, "rcd", "attach", s.ID)
	w.Await("hello")
	w.Enter(`!printf '\033[31mred%s\033[m\033]2;taken\007\n' 1; sleep 600`)
	w.Await("│ red1")
	harness.Contains(t, w.Styled(), "\x1b[31mred1")
	expect.Without(t, w.Show("#{pane_title}"), "taken")
	server := bang(m, s, "echo serving; sleep 601")
	w.Await("│ serving")
	w.Enter("/halt")
	w.Await("[Stopped by terminal]")
	awaitEnd(m, s, bang(m, s, "echo from elsewhere"))
	w.Await("│ from elsewhere")
	w.Enter("/tell why?")
	m.AwaitText(s.ID, protocol.KindUser, "Stopped by terminal. It printed:\n\n```\nred1\n```\n\nwhy?")
	expect.Equal(t, "commands that still run", m.Session(s.ID).Execs, 1)
	w.Enter("/halt 601")
	awaitEnd(m, s, server)

	w.Enter("!!touch typed")
	m.Run("send", s.ID, "!touch sent")
	piped := m.Command("attach", s.ID)
	piped.Stdin = strings.NewReader("!touch piped\n")
	harness.Contains(t, m.Finish(piped).Stdout, "use rcd exec")
	for _, name := range []string{"typed", "sent", "piped"} {
		prompts := m.AwaitText(s.ID, protocol.KindUser, "!touch "+name).Text(protocol.KindUser)
		expect.Without(t, prompts, "!!")
		expect.NoFile(t, s.Dir, name)
	}
}
