// Package seat is the desk's side of a session whose agent runs as its own terminal program. It joins this terminal to
// the program's host, and passes every byte both ways as it is. It needs no daemon once the host has admitted it.
package seat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"rcd/internal/base/unixsock"
	"rcd/internal/desk/host"
	"rcd/internal/frame"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/term/console"
	"rcd/internal/term/vt"
)

// ErrLeft means that this process was told to end, and that the program goes on.
var ErrLeft = errors.New("left the agent's screen")

// A seat is the state of one Take.
type seat struct {
	out    *os.File
	frames *frame.Conn
	// screen follows the program's output, and so knows which modes the terminal has been given.
	screen *vt.Terminal
	// drawn is set once the terminal has been given any output.
	drawn bool
}

// Take shows the program whose holder has the folder dir, until it has ended or another terminal takes it.
func Take(ctx context.Context, dir string, in, out *os.File) (exit protocol.ExecExit, _ error) {
	conn, err := host.Dial(dir)
	if err != nil {
		return exit, fmt.Errorf("reach the agent's screen: %w", err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer keepAlive(dir)()

	s := &seat{out: out, frames: frame.New(conn)}
	s.screen = vt.New(s.size())
	for first := host.SeatFrame; ; first = frame.Signal {
		last, err := s.sit(in, first)
		if err == nil && last == nil {
			suspend()
			continue
		}
		_, _ = out.Write(s.screen.Release())
		if ctx.Err() != nil {
			return exit, ErrLeft
		} else if err != nil {
			return exit, fmt.Errorf("the agent's screen was lost: %w", err)
		}
		err = json.Unmarshal(last, &exit)
		return exit, err
	}
}

// keepAlive stays connected to the run's holder, which ends its agent if it has had no client for long. So a program
// that a terminal shows goes on, however long the daemon is away.
func keepAlive(dir string) (stop func()) {
	conn, err := unixsock.Dial(filepath.Join(dir, holder.SocketFile))
	if err != nil {
		return func() {}
	}
	go func() { _, _ = io.Copy(io.Discard, conn) }()
	return func() { _ = conn.Close() }
}

func (s *seat) size() vt.Size {
	cols, rows := console.Size(s.out)
	return vt.Size{Cols: cols, Rows: rows}.Bounded()
}

func (s *seat) sendSize(kind frame.Type) error {
	size := s.size()
	return s.frames.Write(kind, frame.SizePayload(size.Cols, size.Rows))
}

// sit has the terminal from a first frame until the host sends an Exit, whose payload it returns. That is nil if the
// program has suspended itself.
func (s *seat) sit(in *os.File, first frame.Type) (exit []byte, _ error) {
	terminal, err := console.OpenRaw(in)
	if err != nil {
		return nil, err
	}
	defer terminal.Close()
	if err := errors.Join(s.sendSize(first), s.sendSize(frame.Resize)); err != nil && first == host.SeatFrame {
		return nil, err
	}
	done := make(chan struct{})
	defer close(done)
	go s.sendInput(terminal, done)
	for {
		kind, payload, err := s.frames.Read()
		switch {
		case err != nil:
			return nil, err
		case kind == frame.Exit:
			return payload, nil
		case kind == frame.Signal:
			return nil, nil
		case kind == frame.Screen:
			s.clear()
		case kind == frame.Stdout:
			_, _ = s.out.Write(payload) // a terminal that has gone sends SIGHUP
			s.screen.Write(payload)
			s.drawn = true
		}
	}
}

// clear makes way for a whole screen. What the user had there before scrolls off, and is kept.
func (s *seat) clear() {
	blank := vt.New(s.size())
	out := s.screen.Release()
	if !s.drawn {
		out = append(append(out, "\r\x1b[J"...), blank.Snapshot(0)...)
	}
	_, _ = s.out.Write(append(out, blank.Crop(blank.Size())...))
	s.screen = blank
}

// sendInput ignores failures, which show to the reader.
func (s *seat) sendInput(terminal *console.Console, done <-chan struct{}) {
	for {
		select {
		case keys := <-terminal.Keys:
			_ = s.frames.Write(frame.Stdin, keys)
		case <-terminal.Resized:
			_ = s.sendSize(frame.Resize)
		case <-done:
			return
		}
	}
}
