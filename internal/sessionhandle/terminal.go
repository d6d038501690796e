package sessionhandle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"rcd/internal/base/unixsock"
	"rcd/internal/frame"
	"rcd/internal/proctree"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/sessionhandle/termholder"
	"rcd/internal/state/statefile"
)

// terminalRedial is the pause before a terminal's holder that has hung up, and still lives, is dialled again.
const terminalRedial = 50 * time.Millisecond

// A Terminal is the daemon's hold on one terminal's holder.
type Terminal struct {
	// Holder is the process from which all in the terminal descend. It is zero if that is not known.
	Holder proctree.Process
	dir    string
	// ending is what has been heard of the end. Only StartTerminal and then Follow use it.
	ending TerminalEnding

	mu      sync.Mutex
	order   termholder.Order
	conn    net.Conn // nil while there is no connection
	control *frame.Conn
}

// A TerminalEnding is how a terminal ended.
type TerminalEnding struct {
	Exit *termholder.Exit
	// Drawing draws the last screen, which has that size. It is nil if the daemon was away at the end.
	Drawing    []byte
	Cols, Rows int
}

// StartTerminal runs a program under a new holder, and waits until it has been executed. The caller must Follow it.
func StartTerminal(spec termholder.Spec, env []string) (*Terminal, error) {
	program, err := proctree.Confined(proctree.Program{Argv: spec.Command, Dir: spec.WorkDir, Env: env})
	if err != nil {
		return nil, err
	}
	spec.Command, spec.WorkDir, env = program.Argv, program.Dir, program.Env
	t := &Terminal{dir: spec.Dir}
	launch := holderLaunch{
		command: termholder.Command, dir: spec.Dir, spec: spec, env: append(slices.Clip(env), spec.Marker),
		listening: t.connect,
	}
	t.Holder, err = launch.spawn()
	if err == nil {
		err = t.awaitStart()
	}
	if err == nil {
		return t, nil
	}
	t.disconnect()
	if t.Holder.PID != 0 {
		t.Holder.Signal(syscall.SIGKILL)
		t.aftermath()
	}
	return nil, errors.Join(err, t.Remove())
}

func (t *Terminal) awaitStart() error {
	_ = t.conn.SetReadDeadline(time.Now().Add(unresponsive))
	defer func() { _ = t.conn.SetReadDeadline(time.Time{}) }()
	if _, err := t.nextStatus(); err != nil {
		return fmt.Errorf("the terminal's holder did not answer: %w", err)
	}
	if exit := t.ending.Exit; exit != nil && exit.Cause == holder.Unstarted {
		return errors.New(exit.Detail)
	}
	return nil
}

// AdoptTerminal takes over the terminal whose folder is dir. The caller must Follow it.
func AdoptTerminal(dir string) *Terminal {
	t := &Terminal{dir: dir}
	if card, ok := cardOfThisBoot(dir); ok {
		t.Holder = card.Holder
	}
	_ = t.connect() // Follow tries again
	return t
}

// EndTerminal ends a terminal with no daemon, and so by a signal, since its holder listens to nobody else.
func EndTerminal(dir string, grace time.Duration) {
	t := &Terminal{dir: dir}
	if card, ok := cardOfThisBoot(dir); ok {
		t.Holder = card.Holder
		t.Holder.Signal(syscall.SIGTERM)
		t.Holder.Wait(grace + unresponsive)
		t.Holder.Signal(syscall.SIGKILL)
	}
	t.aftermath()
	_ = t.Remove() // the next daemon would do it too
}

func cardOfThisBoot(dir string) (_ holder.Card, ok bool) {
	card, err := holder.ReadCard(dir)
	boot, _ := proctree.BootID()
	return card, err == nil && card.Boot == boot
}

// Dial returns a new connection to the holder.
func (t *Terminal) Dial() (net.Conn, error) {
	return unixsock.Dial(filepath.Join(t.dir, holder.SocketFile))
}

func (t *Terminal) connect() error {
	conn, err := t.Dial()
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.conn, t.control = conn, frame.New(conn)
	t.sendOrderLocked()
	return nil
}

func (t *Terminal) disconnect() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn != nil {
		_ = t.conn.Close()
		t.conn = nil
	}
}

// Order changes what the daemon wants of the holder, which hears it now or on the next connection.
func (t *Terminal) Order(change func(*termholder.Order)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.order
	change(&t.order)
	if t.conn != nil && t.order != old {
		t.sendOrderLocked()
	}
}

func (t *Terminal) sendOrderLocked() {
	_ = t.conn.SetWriteDeadline(time.Now().Add(answerWait))
	_ = t.control.WriteJSON(termholder.OrderFrame, t.order) // a broken connection shows in Follow
}

// Stop ends the terminal. A holder that does not obey in time is killed, unless abandon has been called by then.
func (t *Terminal) Stop(grace time.Duration) (abandon func() bool) {
	t.Order(func(o *termholder.Order) { o.Stop = true })
	return time.AfterFunc(grace+unresponsive, func() { t.Holder.Signal(syscall.SIGKILL) }).Stop
}

// Follow gives each Status to news, and returns once no process of the terminal is left. If ctx ends first, the
// terminal goes on, and the ending has no Exit.
func (t *Terminal) Follow(ctx context.Context, news func(termholder.Status)) TerminalEnding {
	defer t.disconnect()
	for ctx.Err() == nil {
		t.listen(ctx, news)
		if t.ending.Exit != nil || !Held(t.dir) {
			t.aftermath()
			return t.ending
		}
		select {
		case <-time.After(terminalRedial):
			_ = t.connect()
		case <-ctx.Done():
		}
	}
	return TerminalEnding{}
}

// listen reads the present connection to its end.
func (t *Terminal) listen(ctx context.Context, news func(termholder.Status)) {
	defer t.disconnect()
	defer context.AfterFunc(ctx, t.disconnect)()
	for t.control != nil && t.ending.Exit == nil {
		status, err := t.nextStatus()
		if err != nil {
			return
		}
		news(status)
	}
}

// nextStatus also notes the last screen and the exit.
func (t *Terminal) nextStatus() (status termholder.Status, _ error) {
	for {
		kind, payload, err := t.control.Read()
		switch {
		case err != nil:
		case kind == frame.Screen:
			t.ending.Drawing = nil
			t.ending.Cols, t.ending.Rows, err = frame.ParseSize(payload)
		case kind == frame.Stdout:
			t.ending.Drawing = append(t.ending.Drawing, payload...)
		case kind == termholder.StatusFrame:
			err = json.Unmarshal(payload, &status)
			t.ending.Exit = status.Exit
			return status, err
		}
		if err != nil {
			return status, err
		}
	}
}

// aftermath waits for a holder that is ending or gone. If that has not said how it ended, its leftovers are ended.
func (t *Terminal) aftermath() {
	t.Holder.Wait(answerWait)
	if t.ending.Exit != nil {
		return
	}
	var left termholder.Status
	_ = statefile.ReadJSON(filepath.Join(t.dir, holder.ExitFile), termholder.Version, &left)
	t.ending = TerminalEnding{Exit: left.Exit}
	if left.Exit != nil {
		return
	}
	exit := &termholder.Exit{Exit: holder.Exit{Cause: holder.Vanished}}
	if card, ok := cardOfThisBoot(t.dir); ok {
		exit.Killed, exit.Survivors = proctree.End([]proctree.Process{card.Agent}, card.Marker, sweepGrace, nil)
	}
	t.ending.Exit = exit
}

// Remove deletes the folder of a terminal that has ended.
func (t *Terminal) Remove() error { return os.RemoveAll(t.dir) }
