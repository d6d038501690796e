// Package panel shows a daemon's status. On a terminal that is a full screen with the pairing QR code, from which a
// person drives the sessions. Anywhere else it is plain lines without secrets.
package panel

import (
	"context"
	"fmt"
	"os"
	"time"

	"rcd/internal/term/console"
	"rcd/internal/term/reconnect"
)

// closePatience is how long the output has to take the panel's last bytes. It covers Bubble Tea's own waits, for its
// reader and for the terminal's replies, of half a second each.
const closePatience = 2 * time.Second

// Options says where the panel gets its facts and where it shows them.
type Options struct {
	Dial reconnect.Dialer
	// Attach has the terminal until it returns, and shows a session there.
	Attach  func(ctx context.Context, session string) error
	In, Out *os.File
	// Owner means that this process is the daemon, so that leaving stops it.
	Owner bool
}

// Run shows the panel. It returns nil when the user quits or ctx ends, even if the output has stalled.
func Run(ctx context.Context, o Options) error {
	if !console.Interactive(o.In, o.Out) {
		return contain(ctx, func() error { return printLines(ctx, o) })
	}
	restore, err := muteSignalKeys(o.In)
	if err != nil {
		return err
	}
	defer restore()
	return contain(ctx, func() error { return showScreen(ctx, o) })
}

// contain keeps show from crashing or blocking its caller, which may be the daemon. A write to a stalled terminal or a
// full pipe cannot be interrupted, so once ctx has ended it is left behind, to end with the process.
func contain(ctx context.Context, show func() error) error {
	ended := make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				ended <- fmt.Errorf("panic: %v", fault)
			}
		}()
		ended <- show()
	}()
	select {
	case err := <-ended:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		select {
		case <-ended:
		case <-time.After(closePatience):
		}
	}
	return nil
}

func showScreen(ctx context.Context, o Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events, stop := connect(ctx, o)
	defer stop()
	styles := console.NewStyles(console.Coloured(o.Out))
	p := newPanel(ctx, o, events, styles)
	p.width, p.height = console.Size(o.Out)
	_, err := console.NewProgram(p, o.In, o.Out, styles).Run()
	if p.left {
		return p.failure // the person's choice stands, whatever the terminal did afterwards
	}
	return err
}
