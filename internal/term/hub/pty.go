package hub

import (
	"errors"
	"fmt"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"rcd/internal/term/vt"
)

// OpenTerminal returns the two ends of a new terminal.
func OpenTerminal(size vt.Size) (ours, theirs *os.File, _ error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	settings, err := unix.IoctlGetTermios(int(theirs.Fd()), getSettings)
	if err == nil {
		settings.Iflag |= unix.IUTF8 // so that Backspace erases a whole character
		err = unix.IoctlSetTermios(int(theirs.Fd()), setSettings, settings)
	}
	return ours, theirs, errors.Join(err, setSize(ours, size))
}

func setSize(terminal *os.File, size vt.Size) error {
	return pty.Setsize(terminal, &pty.Winsize{Cols: uint16(size.Cols), Rows: uint16(size.Rows)})
}
