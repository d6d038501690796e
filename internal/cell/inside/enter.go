package inside

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"rcd/internal/cell"
	"rcd/internal/cell/layer"
	"rcd/internal/proctree"
)

// lastWords is how long what a program has left in the background may go on, as tee does in a pipeline.
const lastWords = time.Second

// passed are the signals that reach the program. They also end a Go program quietly.
var passed = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM}

// Enter stands in for a program outside its cell. It has the program started there, passes its signals on, and ends as
// it did, once all that it started has gone. toolsURL, which may be empty, is the address of its MCP server.
func Enter(dir string, argv []string, toolsURL string) error {
	proctree.SetName("rcd-enter")
	l, confined := layer.Of(dir)
	if !confined {
		return fmt.Errorf("%s is not in a confined worktree", dir)
	}
	program := cell.Program{Argv: argv, Env: os.Environ(), Dir: dir, Grouping: yieldGrouping()}
	if link, err := url.Parse(toolsURL); err == nil {
		program.ToolsPort, _ = strconv.Atoi(link.Port())
	}
	report, theirReport, reportErr := blockingPipe()
	theirTether, tether, tetherErr := blockingPipe()
	if err := errors.Join(reportErr, tetherErr); err != nil {
		return err
	}
	go passSignals(notify(), tether)
	lease, _, _, err := cell.Ask(l, cell.Request{Op: cell.OpEnter, Program: &program},
		os.Stdin, os.Stdout, os.Stderr, theirReport, theirTether)
	if err != nil {
		return err
	}
	defer func() { _ = lease.Close() }()
	cell.CloseAll([]*os.File{os.Stdin, os.Stdout, theirReport, theirTether})

	var status syscall.WaitStatus
	if _, err := fmt.Fscanln(report, &status); err != nil {
		why, _ := os.ReadFile(l.Full()) // only the disk limit leaves one
		return fmt.Errorf("the session's sandbox ended before the program did. %s", why)
	}
	time.AfterFunc(lastWords, func() { _ = tether.Close() })
	_, _ = io.Copy(io.Discard, report) // until the keeper has gone
	exitLike(status)
	return nil
}

// blockingPipe returns ends that work in a process which knows nothing of this one's poller.
func blockingPipe() (reader, writer *os.File, _ error) {
	var fds [2]int
	if err := syscall.Pipe(fds[:]); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe"), nil
}

// yieldGrouping returns how this process was set apart, for the program to be set apart alike.
// A terminal controls one session only, so this process gives it up.
func yieldGrouping() proctree.Grouping {
	if session, _ := unix.Getsid(0); session != os.Getpid() {
		return proctree.OwnGroup
	}
	signal.Ignore(syscall.SIGHUP) // giving it up sends one
	if unix.IoctlSetInt(syscall.Stdin, unix.TIOCNOTTY, 0) != nil {
		return proctree.OwnSession
	}
	return proctree.OwnTerminal
}

func notify() <-chan os.Signal {
	signals := make(chan os.Signal, len(passed)+1)
	signal.Notify(signals, append(passed, syscall.SIGQUIT)...)
	return signals
}

func passSignals(signals <-chan os.Signal, tether *os.File) {
	for received := range signals {
		_, _ = tether.Write([]byte{byte(received.(syscall.Signal))})
	}
}

func exitLike(status syscall.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	for _, quiet := range append(passed, syscall.SIGKILL) {
		if quiet == status.Signal() {
			signal.Reset()
			_ = syscall.Kill(os.Getpid(), status.Signal())
			time.Sleep(lastWords) // it arrives on another thread
		}
	}
	os.Exit(128 + int(status.Signal()))
}
