package execs

import (
	"bytes"
	"crypto/rand"
	"io"
	"os/exec"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/protocol"
)

// hereAndThere runs a test with rcd exec on the machine, and again from a paired computer.
func hereAndThere(t *testing.T, test func(*testing.T, *harness.Machine, protocol.Session, func(...string) *exec.Cmd)) {
	m, s := started(t, "")
	laptop := network.Laptop(m)
	t.Run("here", func(t *testing.T) {
		test(t, m, s, func(argv ...string) *exec.Cmd {
			return m.Command(append([]string{"exec", s.ID, "--"}, argv...)...)
		})
	})
	t.Run("there", func(t *testing.T) {
		test(t, m, s, func(argv ...string) *exec.Cmd {
			return laptop.Command(append([]string{"--machine", "desk", "exec", s.ID, "--"}, argv...)...)
		})
	})
}

func TestExecPassesEverythingThrough(t *testing.T) {
	hereAndThere(t, func(t *testing.T, m *harness.Machine, s protocol.Session, run func(...string) *exec.Cmd) {
		input := make([]byte, 2<<20)
		rand.Read(input)
		cmd := run("sh", "-c", `cat; printf '%s|' "$(pwd)" "$PORT" "$@" >&2; exit 7`, "sh", "a b", "$HOME;", "")
		cmd.Stdin = bytes.NewReader(input)
		r := m.Finish(cmd)
		expect.Equal(t, "exit code", r.Code, 7)
		expect.Equal(t, "the output is the input", r.Stdout == string(input), true)
		port := m.ProcessVariable(s.PID, "PORT")
		expect.Equal(t, "the agent has a port", port != "", true)
		expect.Equal(t, "stderr", r.Stderr, s.Dir+"|"+port+"|a b|$HOME;||")

		r = m.Finish(run("no-such-program"))
		expect.Equal(t, "exit code", r.Code, 127)
		harness.Contains(t, r.Stderr, `cannot run "no-such-program"`)
		expect.Equal(t, "exit code after a signal", m.Finish(run("sh", "-c", "kill -9 $$")).Code, 137)
	})
}

func TestASignalPassesInputThatIsNotRead(t *testing.T) {
	hereAndThere(t, func(t *testing.T, _ *harness.Machine, _ protocol.Session, run func(...string) *exec.Cmd) {
		cmd := run("sh", "-c", `trap 'exit 42' INT; echo; while :; do sleep 1; done`)
		stdin, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		b := inBackground(t, cmd)
		_, err := stdout.Read(make([]byte, 1))
		harness.Check(t, err)
		_, err = stdin.Write(make([]byte, 320<<10)) // the window, and the program's pipe
		harness.Check(t, err)
		go func() { _, _ = io.Copy(stdin, rand.Reader) }()
		harness.Check(t, cmd.Process.Signal(syscall.SIGINT))
		code, _ := b.await(t)
		expect.Equal(t, "exit code", code, 42)
	})
}

func TestAClientThatDiesTakesItsCommandAlong(t *testing.T) {
	hereAndThere(t, func(t *testing.T, m *harness.Machine, s protocol.Session, run func(...string) *exec.Cmd) {
		name := rand.Text()
		b := inBackground(t, run("sh", "-c", detaching, name))
		pids := awaitDetached(m, s, name)
		harness.Check(t, b.Process.Kill())
		b.await(t)
		awaitGone(t, pids...)
		expect.Counted(m, "execs_cut", 1)
	})
}

func TestInputThatFailsIsAnErrorUnlessThereIsNone(t *testing.T) {
	m, s := started(t, "")
	line := "rcd exec " + s.ID + " -- cat "
	expect.Equal(t, "exit code as under nohup", m.Finish(m.Program("sh", "-c", line+"0>/dev/null")).Code, 0)
	r := m.Finish(m.Program("sh", "-c", line+"<."))
	expect.Equal(t, "exit code", r.Code, 255)
	harness.Contains(t, r.Stderr, "is a directory")
}

func TestAFloodThatNobodyReadsHoldsUpNothing(t *testing.T) {
	m, s := started(t, "")
	laptop := network.Laptop(m)
	cmd := laptop.Command("--machine", "desk", "exec", s.ID, "--", "sh", "-c", "echo $$ >pid; exec yes")
	stdout, _ := cmd.StdoutPipe()
	b := inBackground(t, cmd)
	pid := m.AwaitPIDFile(s.Dir, "pid")
	m.Send(s.ID, harness.Script(harness.Bash("touch made")))
	laptop.Run("--machine", "desk", "approve", m.AwaitApproval(s.ID).ID)
	m.AwaitTurns(s.ID, 2)

	laptop.Run("--machine", "desk", "stop", s.ID)
	expect.Ended(t, pid)
	// All that yes could write is what the pipes and the channel's window hold.
	written, err := io.Copy(io.Discard, stdout)
	harness.Check(t, err)
	if written == 0 || written > 1<<20 {
		t.Errorf("yes wrote %d bytes", written)
	}
	code, stderr := b.await(t)
	expect.Equal(t, "exit code", code, 255)
	harness.Contains(t, stderr, "Stopped with the session")
}

func TestWhatACommandLeavesBehindEndsWithIt(t *testing.T) {
	m, s := started(t, "stop_grace = '100ms'")
	m.Run("exec", s.ID, "--", "sh", "-c", `trap '' TERM; setsid sleep 600 >/dev/null 2>&1 & echo $! >pid`)
	expect.Ended(t, m.AwaitPIDFile(s.Dir, "pid"))
	expect.Counted(m, "processes_killed", 1)
	ended := awaitEnd(m, s, bang(m, s, "sleep 600 >&- 2>&- &"))
	expect.Equal(t, "its end", ended.Exec.Exit.Text, "Exit code 0; what it left in the background was ended")
	misused := m.Try("exec", s.ID, "ls", "-l")
	expect.Equal(t, "exit code without --", misused.Code, 255)
	harness.Contains(t, misused.Stderr, "rcd exec ID -- COMMAND")

	r := m.Try("exec", s.ID, "--", "sh", "-c", `echo $$ >killer; kill -9 $PPID; exec sleep 600 >/dev/null 2>&1`)
	expect.Equal(t, "exit code", r.Code, 255)
	harness.Contains(t, r.Stderr, "keeper process was killed")
	expect.Ended(t, m.AwaitPIDFile(s.Dir, "killer"))
}
