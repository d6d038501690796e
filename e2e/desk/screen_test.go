package desk

import (
	"net"
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/e2e/harness/workbench"
	"rcd/internal/client"
	"rcd/internal/desk/host"
	"rcd/internal/frame"
	"rcd/internal/protocol"
)

// obedient runs each line that is typed.
const obedient = `#!/bin/bash
echo "began in $PWD with [$*] and $MINE"
while IFS= read -r line; do eval "$line"; done
`

func TestAProgramRunsAsItWouldBareAndItsChangesCanBeReviewed(t *testing.T) {
	m := withProgram(t, obedient)
	m.Start()
	m.PutFiles(m.Repo, "sub/before", "mine\n")
	m.Env["MINE"] = "my variable" // which the daemon lacks
	w := tmux.Open(m, 100, 30, "sh", "-c", `cd sub && exec rcd gemini --yolo "two words" --help`)
	w.Await("began in "+m.Repo+"/sub", "[--yolo two words --help] and my variable")
	s := onlySession(m)
	expect.Equal(t, "folder", s.Dir, m.Repo+"/sub")
	expect.Equal(t, "the screen is all", s.Desk.ScreenOnly, true)
	harness.Contains(t, m.Refused("send", s.ID, "hello"), "only on its own screen", "rcd attach")

	w.Enter(`printf '\e]2;a title\a\e[?1002h\e[38;2;1;2;3mtinted\e[0m port=[%s]\n' "$PORT"`)
	w.Await("tinted port=[]")
	expect.Equal(t, "title and mouse", w.Show("#{pane_title} #{mouse_button_flag}"), "a title 1")
	harness.Contains(t, w.Styled(), "\x1b[38;2;1;2;3mtinted")
	w.Enter(`printf '\e[>q'; read -rsd '\' reply; echo "answered by ${reply#*|}"`)
	w.Await("answered by tmux")
	w.Enter(`(until [ "$(stty size)" = "20 70" ]; do sleep .05; done; echo "now $(stty size)") `)
	w.Resize(70, 20)
	w.Await("now 20 70")

	w.Enter("echo new >made")
	m.AwaitSession(s.ID, "a change", func(s protocol.Session) bool { return s.Changes != nil })
	workbench.Bench{Machine: m, ID: s.ID, WorkDir: s.Dir}.WantChanged("added sub/made")
	w.Enter("exit 7")
	w.Await("[exit 7]")
	expect.Equal(t, "the mouse afterwards", w.Show("#{mouse_button_flag}"), "0")
	m.AwaitState(s.ID, protocol.Stopped)
	harness.Contains(t, m.Transcript(s.ID).Text(protocol.KindNotice), "exited at the desk, with code 7")
}

func TestAProgramOutlivesItsTerminalAndTheDaemon(t *testing.T) {
	m := withProgram(t, obedient)
	m.Configure("listen = \"127.0.0.1:0\"\n[agents.gemini]\ncommand = [\"program\"]")
	harness.Contains(t, m.Refused("gemini"), "needs a terminal")
	refused := open(m, "gemini")
	refused.Await("rcd will open " + m.Repo)
	refused.Enter("n")
	refused.Await("you did not agree", "[exit 1]")
	expect.NoFile(t, m.Paths.Socket())

	first := open(m, "gemini", "--yes", "--new-worktree")
	first.Await("rcd now runs in the background", "began in")
	s := onlySession(m)
	expect.Equal(t, "mode", s.Mode, protocol.ModeWorktree)
	first.Await("began in " + s.Dir + " with []")
	daemon := m.Status().PID
	harness.Check(t, syscall.Kill(daemon, syscall.SIGKILL))
	harness.Eventually(t, "the daemon's end", func() bool { return !harness.Alive(daemon) })
	first.Enter(`kept=yes; printf '\e[?1002h'; echo "alone $((6*7))"`)
	first.Await("alone 42")
	first.Close()

	second := open(m, "attach", s.Slug)
	second.Await("began in", "alone 42")
	expect.Equal(t, "the mouse", second.Show("#{mouse_button_flag}"), "1")
	third := open(m, "attach", s.Slug)
	second.Await("Another terminal has taken", "[exit 255]")
	expect.Equal(t, "the mouse of the terminal that was left", second.Show("#{mouse_button_flag}"), "0")
	third.Await("alone 42")
	third.Enter(`echo "kept: $kept"`)
	third.Await("kept: yes")
	m.Run("stop", s.ID)
	third.Await("The session was stopped", "[exit 255]")
	expect.Ended(t, s.PID)
}

func TestAProgramHasAnAgentsRightsAndNobodyElseItsKeys(t *testing.T) {
	m := withProgram(t, obedient)
	m.Configure("terminal = false\n[agents.gemini]\ncommand = [\"program\"]")
	m.Start()
	other := m.NewRepo("other")
	w := tmux.Open(m, 100, 30, "sh", "-c", `cd "$0" && exec rcd gemini`, other)
	w.Await("rcd will open " + other)
	w.Enter("y")
	w.Await("began in " + other)
	s := onlySession(m)
	w.Enter("rcd rename " + s.ID + " taken; rcd attach " + s.ID + `; echo "tried $((6*7))"`)
	expect.Equal(t, "refusals", strings.Count(w.Await("tried 42"), "rcd: "), 2)
	expect.Equal(t, "title", m.Session(s.ID).Title, s.Title)

	for _, first := range []frame.Type{host.SeatFrame, host.AdmitFrame, frame.Resize} {
		conn, err := host.Dial(m.HolderFolder(s.ID))
		harness.Check(t, err)
		expectHangUp(t, conn, first)
	}
	harness.Contains(t, m.Run("audit", s.ID), "join_desk")
	view := protocol.AttachShellArgs{Session: s.ID, Cols: 80, Rows: 24}
	_, err := client.OpenStream(t.Context(), m.Dial(), protocol.AttachDesk, view)
	expect.Code(t, err, protocol.CodeForbidden)
}

func expectHangUp(t *testing.T, conn net.Conn, first frame.Type) {
	defer func() { _ = conn.Close() }()
	frames := frame.New(conn)
	_ = frames.Write(first, frame.SizePayload(80, 24)) // the host may have hung up already
	if kind, _, err := frames.Read(); err == nil {
		t.Errorf("a stranger's frame %d was answered with %d", first, kind)
	}
}

func TestCtrlZSuspendsTheProgramAndFgContinuesIt(t *testing.T) {
	m := withProgram(t, obedient)
	m.Start()
	w := tmux.Open(m, 100, 30, "bash", "--norc")
	w.Enter("rcd gemini")
	w.Await("began in")
	w.Press("C-z")
	w.Await("Stopped")
	w.Enter(`echo "in my shell $((6*7))"; fg`)
	w.Await("in my shell 42")
	w.Enter(`echo "the program has [$*] $((7*7))"; exit 3`)
	w.Await("the program has [] 49")
	m.AwaitState(harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions[0].ID, protocol.Stopped)
}
