package proctree

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"rcd/internal/cell/fence"
)

// A Program describes a process to start.
type Program struct {
	// Argv is the program's name or path, then its arguments.
	Argv []string
	// Self runs this very build of rcd. Argv[0] is then only the name that ps shows.
	Self bool
	// Dir and Env are those of this process if they are empty and nil.
	Dir string
	Env []string

	// The process's descriptors, as in exec.Cmd.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	ExtraFiles     []*os.File

	// Fence limits the files that the process can use. It takes the place of a confined session's sandbox.
	Fence *fence.Fence

	Grouping Grouping
	// DiesWithParent has Linux kill the process when the thread that started it ends, as in a crash.
	DiesWithParent bool
	// OnCancel is what happens to the process when the context given to Spawn ends.
	OnCancel Ending
	// Grace is how long the process has after OnCancel before it is killed, and how long Wait lets
	// its descendants keep its output open after it has exited. With zero, Wait has no such limit.
	Grace time.Duration
}

// A Grouping says how far a process is set apart from the one that starts it.
type Grouping int

const (
	// SameGroup shares the parent's process group, and so the signals from its terminal.
	SameGroup Grouping = iota
	// OwnGroup makes the process the leader of a new group in the parent's session.
	OwnGroup
	// OwnSession also takes away the terminal, so a program that opens /dev/tty to ask gets an error.
	OwnSession
	// OwnTerminal is OwnSession with Stdin, which must be a terminal, as the one that controls it.
	OwnTerminal
	// Foreground is OwnGroup as a shell starts a job: in the foreground of Stdin, which controls the parent's session.
	Foreground
)

// An Ending is a way to end a process that was cancelled.
type Ending int

const (
	// EndTree ends the process and its descendants, as End does. It suits a program that may be a wrapper script.
	EndTree Ending = iota
	// TerminateGroup sends SIGTERM to the process's own group, so that its members can clean up.
	TerminateGroup
	// KillGroup sends SIGKILL to the process's own group.
	KillGroup
)

// A Child is a process that Spawn started. Its owner calls Wait or Release, once.
type Child struct {
	Process
	cmd *exec.Cmd
}

// Spawn starts a program. It is the one way to start a process that runs a workspace's code,
// so whatever must hold for all such processes belongs here.
func Spawn(ctx context.Context, p Program) (*Child, error) {
	p, err := Confined(p)
	if err != nil {
		return nil, err
	}
	cmd, err := p.command(ctx)
	if err != nil {
		return nil, err
	}
	if p.Fence != nil {
		err = p.Fence.Around(cmd.Start)
	} else {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	// Nobody has waited for the process, so its id is still its own, even if the look-up fails.
	process, _ := Find(cmd.Process.Pid)
	process.PID = cmd.Process.Pid
	return &Child{process, cmd}, nil
}

// Run starts a program and waits for it.
func Run(ctx context.Context, p Program) error {
	child, err := Spawn(ctx, p)
	if err != nil {
		return err
	}
	return child.Wait()
}

func (p Program) command(ctx context.Context) (*exec.Cmd, error) {
	if len(p.Argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	if p.OnCancel != EndTree && p.Grouping == SameGroup {
		return nil, errors.New("a process without a group of its own cannot be ended by its group")
	}
	path := p.Argv[0]
	if p.Self {
		var err error
		path, err = selfPath()
		if err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Dir, cmd.Env = p.Argv, p.Dir, p.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = p.Stdin, p.Stdout, p.Stderr, p.ExtraFiles
	cmd.SysProcAttr = p.attributes()
	cmd.WaitDelay = p.Grace
	cmd.Cancel = func() error { return p.cancel(cmd.Process.Pid) }
	return cmd, nil
}

// attributes is nil if there are none, since only then does package os name a missing Dir as the cause of a failure.
func (p Program) attributes() *syscall.SysProcAttr {
	if p.Grouping == SameGroup && !p.DiesWithParent {
		return nil
	}
	attributes := &syscall.SysProcAttr{
		Setpgid: p.Grouping == OwnGroup, Setctty: p.Grouping == OwnTerminal,
		Setsid: p.Grouping == OwnSession || p.Grouping == OwnTerminal,
	}
	if terminal, ok := p.Stdin.(*os.File); ok && p.Grouping == Foreground {
		attributes.Foreground, attributes.Ctty = true, int(terminal.Fd())
	}
	if p.DiesWithParent {
		dieWithParent(attributes)
	}
	return attributes
}

func (p Program) cancel(pid int) error {
	switch p.OnCancel {
	case TerminateGroup:
		return syscall.Kill(-pid, syscall.SIGTERM)
	case KillGroup:
		return syscall.Kill(-pid, syscall.SIGKILL)
	}
	root, _ := Find(pid) // if it has gone, there is nothing to end
	End([]Process{root}, "", p.Grace, nil)
	return nil
}

// Wait waits for the process to exit and its output to be copied. Its errors are those of exec.Cmd.Wait.
func (c *Child) Wait() error { return c.cmd.Wait() }

// Outcome says how the process ended, in the words of os/exec, once Wait has returned.
func (c *Child) Outcome() string { return c.cmd.ProcessState.String() }

// Release takes the place of Wait for a process that is reaped in another way: by Reap or Process.Wait.
func (c *Child) Release() { _ = c.cmd.Process.Release() }

// KillGroup kills all that is left in the group of a process which was given its own.
func (c *Child) KillGroup() { _ = syscall.Kill(-c.PID, syscall.SIGKILL) }
