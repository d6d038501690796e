package sessionhandle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"rcd/internal/base/unixsock"
	"rcd/internal/proctree"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/state/statefile"
)

// unresponsive is how long a holder may take, past any grace period, before it is killed.
const unresponsive = 20 * time.Second

// Start runs an agent under a new holder, and waits until it has been executed.
// The holder keeps port, which is from OpenPort or nil.
func Start(spec holder.Spec, env []string, port *os.File) (*Handle, error) {
	agent, err := proctree.Confined(proctree.Program{Argv: spec.Command, Dir: spec.WorkDir, Env: env})
	if err != nil {
		return nil, err
	}
	spec.Command, spec.WorkDir, env = agent.Argv, agent.Dir, agent.Env
	spec.KeepsPort = port != nil
	launch := holderLaunch{
		command: holder.Command, dir: spec.Dir, spec: spec, env: append(slices.Clip(env), spec.Marker), port: port,
	}
	child, err := launch.spawn()
	if err != nil {
		return nil, err
	}
	h := open(spec.Dir, child)
	select {
	case <-h.Reached():
	case <-time.After(unresponsive):
		child.Signal(syscall.SIGKILL)
		<-h.Reached()
	}
	if exit := h.Status().Exit; exit != nil && exit.Cause == holder.Unstarted {
		return nil, errors.Join(errors.New(exit.Detail), h.Remove())
	}
	return h, nil
}

// A holderLaunch is how to start a holder of either kind.
type holderLaunch struct {
	command, dir string
	spec         any
	env          []string
	port         *os.File
	// listening, if set, runs once the socket exists, before the holder does.
	listening func() error
}

func (l holderLaunch) spawn() (child proctree.Process, _ error) {
	if Held(l.dir) {
		return child, errors.New("the session already has an agent")
	}
	if err := errors.Join(os.RemoveAll(l.dir), os.MkdirAll(l.dir, 0o700)); err != nil {
		return child, err
	}
	lock, err := statefile.TryLock(filepath.Join(l.dir, holder.LockFile))
	if err != nil {
		return child, err
	}
	defer func() { _ = lock.Close() }()
	listener, err := unixsock.Listen(filepath.Join(l.dir, holder.SocketFile))
	if err != nil {
		return child, err
	}
	defer func() { _ = listener.Close() }()
	if l.listening != nil {
		if err := l.listening(); err != nil {
			return child, err
		}
	}
	socket, err := listener.File()
	if err != nil {
		return child, err
	}
	defer func() { _ = socket.Close() }()
	instructions, specErr := json.Marshal(l.spec)
	theirs, ours, pipeErr := os.Pipe()
	if err := errors.Join(specErr, pipeErr); err != nil {
		return child, err
	}
	defer func() { _ = ours.Close() }()
	started, err := proctree.Spawn(context.Background(), proctree.Program{
		Argv: []string{"rcd", l.command, filepath.Base(l.dir)}, Self: true, Env: l.env, Dir: "/",
		Stdin: theirs, ExtraFiles: []*os.File{lock, socket, l.port}, Grouping: proctree.OwnSession,
	})
	_ = theirs.Close()
	if err != nil {
		return child, fmt.Errorf("start the holder: %w", err)
	}
	child = started.Process
	started.Release() // the handle reaps it
	// A holder that gets no instructions exits, which the handle reports.
	_, _ = bytes.NewReader(instructions).WriteTo(ours)
	return child, nil
}

// AwaitStop waits for a run that was told to stop. A holder that does not obey
// is killed, and what it leaves is swept.
func (h *Handle) AwaitStop(grace time.Duration) {
	select {
	case <-h.done:
		return
	case <-time.After(grace + unresponsive):
	}
	if card, err := holder.ReadCard(h.dir); err == nil {
		card.Holder.Signal(syscall.SIGKILL)
	}
	<-h.done
}

// HasBackground reports whether a tool has left a process running. Agents start each tool in a Unix session of its own
// and their MCP servers in the holder's, so a process in any other session is a tool's.
func (h *Handle) HasBackground() bool {
	card, err := holder.ReadCard(h.dir)
	if err != nil {
		return true
	}
	family := proctree.Family([]proctree.Process{card.Holder}, card.Marker)
	return slices.ContainsFunc(family, func(p proctree.Process) bool {
		session, err := unix.Getsid(p.PID)
		return err == nil && session != card.Holder.PID && !proctree.IsKeeper(session)
	})
}

// Folders lists the runs under a folder of holders' folders.
func Folders(runs string) ([]string, error) {
	entries, err := os.ReadDir(runs)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(runs, entry.Name()))
		}
	}
	return dirs, nil
}
