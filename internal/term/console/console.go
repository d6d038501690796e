// Package console takes over a terminal and gives it back. It never waits for the
// answer to a question, since a silent terminal would stall the program.
package console

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const ctrlC = 0x03

// Interactive reports whether a person can see out and type on in. A background
// job cannot: touching the terminal's settings would suspend it.
func Interactive(in, out *os.File) bool {
	if in == nil || !IsTerminal(in) || !IsTerminal(out) || os.Getenv("TERM") == "dumb" {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(in.Fd()), unix.TIOCGPGRP)
	return err != nil || foreground == unix.Getpgrp()
}

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Size returns a terminal's columns and rows, or 80 by 24 if it does not say.
func Size(out *os.File) (width, height int) {
	width, height, _ = term.GetSize(int(out.Fd()))
	return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
}

// A Console is a terminal in raw mode.
type Console struct {
	// Keys carries what is typed. Nothing more comes once the terminal is gone.
	Keys <-chan []byte
	// Resized signals a new window size.
	Resized chan os.Signal

	// interruptible says that Ctrl-C ends the context.
	interruptible bool

	in     int
	saved  *term.State
	cancel context.CancelFunc
	wake   *os.File // closing it ends read
	done   chan struct{}
}

// Open puts in into raw mode. The context it returns ends at Ctrl-C, so that a
// caller which waits on a daemon can always be left.
func Open(ctx context.Context, in *os.File) (*Console, context.Context, error) {
	return open(ctx, in, true)
}

// OpenRaw is Open for a caller to whom Ctrl-C is a key like any other.
func OpenRaw(in *os.File) (*Console, error) {
	c, _, err := open(context.Background(), in, false)
	return c, err
}

func open(ctx context.Context, in *os.File, interruptible bool) (*Console, context.Context, error) {
	woken, wake, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	keys := make(chan []byte, 256)
	c := &Console{Keys: keys, Resized: make(chan os.Signal, 1), in: int(in.Fd()), wake: wake, done: make(chan struct{})}
	c.interruptible = interruptible
	c.saved, err = term.MakeRaw(c.in)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("set up the terminal: %w", err), woken.Close(), wake.Close())
	}
	ctx, c.cancel = context.WithCancel(ctx)
	signal.Notify(c.Resized, syscall.SIGWINCH)
	go func() {
		defer close(c.done)
		c.read(ctx, int(woken.Fd()), keys)
		_ = woken.Close()
	}()
	return c, ctx, nil
}

// read passes on keys until ctx ends. It waits in select(2), which can be woken without taking a key from the
// terminal's next reader. poll(2) does not work on a terminal on macOS.
func (c *Console) read(ctx context.Context, woken int, keys chan<- []byte) {
	buffer := make([]byte, 4096)
	for {
		var ready unix.FdSet
		ready.Set(c.in)
		ready.Set(woken)
		if _, err := unix.Select(max(c.in, woken)+1, &ready, nil, nil, nil); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready.IsSet(woken) {
			return
		}
		n, err := unix.Read(c.in, buffer)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		} else if n <= 0 {
			return
		}
		if c.interruptible && bytes.IndexByte(buffer[:n], ctrlC) >= 0 {
			c.cancel()
			return
		}
		select {
		case keys <- bytes.Clone(buffer[:n]):
		case <-ctx.Done():
			return
		}
	}
}

// Close restores the terminal's settings.
func (c *Console) Close() {
	c.cancel()
	signal.Stop(c.Resized)
	_ = c.wake.Close()
	<-c.done
	_ = term.Restore(c.in, c.saved)
}
