// Package console takes over a terminal and gives it back, and styles and wraps text for it. Nothing here blocks on
// the terminal's answer to a question, since a silent one would stall the program.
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

	in     int
	saved  *term.State
	cancel context.CancelFunc
	wake   *os.File // closing it ends read
	done   chan struct{}
}

// OpenRaw puts in into raw mode, in which Ctrl-C is a key like any other.
func OpenRaw(in *os.File) (*Console, error) {
	woken, wake, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	keys := make(chan []byte, 256)
	c := &Console{Keys: keys, Resized: make(chan os.Signal, 1), in: int(in.Fd()), wake: wake, done: make(chan struct{})}
	c.saved, err = term.MakeRaw(c.in)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("set up the terminal: %w", err), woken.Close(), wake.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	signal.Notify(c.Resized, syscall.SIGWINCH)
	go func() {
		defer close(c.done)
		c.read(ctx, int(woken.Fd()), keys)
		_ = woken.Close()
	}()
	return c, nil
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
