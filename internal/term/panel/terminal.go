package panel

import (
	"fmt"
	"io"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/termios"
	"golang.org/x/term"

	"rcd/internal/protocol"
)

// muteSignalKeys makes Ctrl-C a key like any other until restore is called. The terminal is out of raw mode for a
// moment whenever it passes between the panel and attach, and a SIGINT then would stop the daemon unasked.
func muteSignalKeys(in *os.File) (restore func(), _ error) {
	fd := int(in.Fd())
	saved, err := term.GetState(fd)
	if err == nil {
		err = clearISIG(fd)
	}
	if err != nil {
		return nil, fmt.Errorf("set up the terminal: %w", err)
	}
	return func() { _ = term.Restore(fd, saved) }, nil
}

func clearISIG(fd int) error {
	now, err := termios.GetTermios(fd)
	if err != nil {
		return err
	}
	off := map[termios.L]bool{termios.ISIG: false}
	inSpeed, outSpeed := uint32(now.Ispeed), uint32(now.Ospeed) //nolint:unconvert // they are wider on macOS
	return termios.SetTermios(fd, inSpeed, outSpeed, nil, nil, nil, nil, off)
}

// A loan is a function that has the terminal while Bubble Tea waits.
type loan func() error

func (l loan) Run() error        { return l() }
func (loan) SetStdin(io.Reader)  {}
func (loan) SetStdout(io.Writer) {}
func (loan) SetStderr(io.Writer) {}

func (p *panel) attach(s protocol.Session) tea.Cmd {
	if p.attaching {
		return nil // a second Enter would attach again as soon as the person had left
	}
	p.attaching = true
	return tea.Exec(loan(func() error { return p.Attach(p.ctx, s.ID) }), func(err error) tea.Msg {
		return outcome(func() tea.Cmd {
			p.attaching = false
			p.open(nil)
			p.backedOutAt = p.now
			p.report(err)
			return nil
		})
	})
}
