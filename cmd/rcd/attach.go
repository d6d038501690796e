package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"rcd/internal/term/attach"
)

func init() { register(newAttach) }

func newAttach(a *app) *cobra.Command {
	var readOnly bool
	cmd := &cobra.Command{
		Use:   "attach ID",
		Short: "Follow a session, prompt it and answer its approvals",
		Long: `Show a session's recent history, then follow it live. Enter sends a prompt, and Esc
interrupts the turn. One key answers the request on screen, but no key that was
typed ahead. /help lists the keys and commands. Leaving does not stop the session.

With piped input, attach ends once the input has and the session has nothing
left to run.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.attach(cmd, args[0], readOnly) },
	}
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "watch without being able to prompt or answer")
	return cmd
}

func (a *app) attach(cmd *cobra.Command, session string, readOnly bool) error {
	if !readOnly {
		if id, err := a.deskOf(cmd.Context(), session); err != nil {
			return err
		} else if id != "" {
			return a.takeSeat(cmd.Context(), id)
		}
	}
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	err := a.follow(ctx, attach.Options{Session: session, ReadOnly: readOnly})
	if errors.Is(err, attach.ErrHandOff) {
		return a.handOff(ctx, session)
	}
	return err
}

// follow shows a session on this terminal until the person leaves. The panel calls it too, inside the daemon, so it
// must neither end nor replace the process.
func (a *app) follow(ctx context.Context, o attach.Options) error {
	c, err := a.dial(ctx)
	if err != nil {
		return err
	}
	o.Dial, o.Remote = a.dialQuietly, a.machine != ""
	o.In, o.Out, o.Err = os.Stdin, os.Stdout, os.Stderr
	return attach.Run(ctx, c, o)
}

// untilSignal returns a context that ends at SIGINT or SIGTERM, so that a command can restore the terminal before it
// exits. A second signal kills the process.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
