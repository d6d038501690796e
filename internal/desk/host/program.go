package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"rcd/internal/agent"
	"rcd/internal/proctree"
	"rcd/internal/term/hub"
)

// suspendWait lets what a program wrote as it suspended itself reach the desk ahead of the shell's prompt.
const suspendWait = 50 * time.Millisecond

// leadSession gives this process a session of its own, in which it can stand to the program as a shell does. A program
// that led the session itself could not be suspended.
func leadSession() error {
	group, err := unix.Getpgid(os.Getppid())
	if err == nil {
		err = unix.Setpgid(0, group) // the leader of a group cannot begin a session
	}
	if err == nil {
		_, err = unix.Setsid()
	}
	return err
}

// A program is the agent's terminal program, as a job in the foreground of its terminal.
type program struct {
	pid      int
	terminal *os.File
}

func startProgram(place agent.Place, screen *hub.Hub) (program, error) {
	terminal, theirs, err := hub.OpenTerminal(screen.Size())
	if err != nil {
		return program{}, err
	}
	defer func() { _ = theirs.Close() }()
	if err := unix.IoctlSetInt(int(theirs.Fd()), unix.TIOCSCTTY, 0); err != nil {
		return program{}, fmt.Errorf("take the terminal: %w", err)
	}
	child, err := proctree.Spawn(context.Background(), proctree.Program{
		Argv: place.Command, Env: place.Env, Dir: place.Dir, Grouping: proctree.Foreground,
		Stdin: theirs, Stdout: theirs, Stderr: theirs,
	})
	if err != nil {
		return program{}, err
	}
	child.Release()
	return program{child.PID, terminal}, nil
}

// wait returns the exit code, as a shell gives it.
func (p program) wait(screen *hub.Hub) int {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(p.pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 1
		case status.Signaled():
			return 128 + int(status.Signal())
		case status.Exited():
			return status.ExitStatus()
		default:
			time.Sleep(suspendWait)
			screen.Suspend()
			p.signal(syscall.SIGCONT)
		}
	}
}

func (p program) signal(signal syscall.Signal) { _ = syscall.Kill(-p.pid, signal) }
