package execs

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"rcd/internal/execs/screen"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// refreshEvery is how often, at most, the journal and the clients get the end of a running command's output.
const refreshEvery = 250 * time.Millisecond

// onScreen tells programs what they print to. Nobody can press a key there, so they must not page or open an editor.
var onScreen = []string{"TERM=xterm", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "GIT_EDITOR=false"}

// startShown starts a line for the shell, whose output goes to the transcript.
func (e *Execs) startShown(call *server.Call, s Session, args protocol.StartExecArgs) (none protocol.Created, _ error) {
	command := strings.TrimSpace(strings.ReplaceAll(args.Command, "\r\n", "\n"))
	if err := checkWords(protocol.MaxInline, command); err != nil {
		return none, err
	}
	// The receipt is stored before the process starts, so no repeat can run it twice.
	x, err := e.begin(call, s, command, func(c *session.Change, x *exec) {
		c.Execs().Show(x.id, command, x.by)
		c.Answer(call.ID, protocol.Created{ID: x.id})
	})
	if err != nil {
		return none, err
	}
	go func() {
		result, output := x.runShown([]string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", command})
		x.finish(result, func(c *session.Change) { c.Execs().Print(x.id, output) })
	}()
	return protocol.Created{ID: x.id}, nil
}

// runShown runs a command that has an item, and returns all that is kept of its output.
func (x *exec) runShown(argv []string) (outcome, session.ExecOutput) {
	printed := screen.New(func() screen.Masker { return x.owner.Masker() })
	result := x.runOnScreen(argv, printed)
	printed.Close()
	output := session.ExecOutput(printed.Last(screen.MaxKept))
	x.owner.Counters.Add(countLinesDropped, uint64(output.Dropped))
	return result, output
}

// runOnScreen runs a line with a terminal for its output, since only then do most programs use colour and print each
// line at once. The terminal is not its controlling one and its input is empty, so whatever asks a question fails.
func (x *exec) runOnScreen(argv []string, printed *screen.Screen) outcome {
	ours, theirs, err := openTerminal()
	if err != nil {
		return notStarted(err)
	}
	x.env = append(x.env, onScreen...)
	process, err := x.spawn(argv, nil, theirs, theirs)
	closeAll(theirs)
	if err != nil {
		closeAll(ours)
		return notStarted(err)
	}
	grew, done := make(chan struct{}, 1), make(chan struct{})
	var out outlets
	out.read(ours, func(data []byte) {
		printed.Write(data)
		select {
		case grew <- struct{}{}:
		default:
		}
	})
	var showing sync.WaitGroup
	showing.Go(func() { x.show(printed, grew, done) })
	result := x.await(process, out.drained())
	out.flush()
	close(done)
	showing.Wait()
	return result
}

// show puts the end of the output in the command's item as it grows, until done is closed.
func (x *exec) show(printed *screen.Screen, grew, done <-chan struct{}) {
	var shown session.ExecOutput
	for {
		select {
		case <-grew:
		case <-done:
			return
		}
		if output := session.ExecOutput(printed.Last(screen.MaxEnding)); output != shown {
			shown = output
			_ = x.session.Update(func(c *session.Change) error { // a later one makes up for one that is lost
				c.Execs().Print(x.id, output)
				return nil
			})
		}
		select {
		case <-time.After(refreshEvery):
		case <-done:
			return
		}
	}
}

// openTerminal returns the two ends of a terminal that passes bytes on as they are.
func openTerminal() (ours, theirs *os.File, _ error) {
	master, theirs, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer closeAll(master)
	sizeErr := pty.Setsize(theirs, &pty.Winsize{Rows: screen.Rows, Cols: screen.Columns})
	_, rawErr := term.MakeRaw(int(theirs.Fd()))
	// The library leaves its end blocking, and then no deadline could end a read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = syscall.SetNonblock(fd, true)
		ours = os.NewFile(uintptr(fd), "terminal")
	}
	if err := errors.Join(sizeErr, rawErr, err); err != nil {
		closeAll(ours, theirs)
		return nil, nil, err
	}
	return ours, theirs, nil
}
