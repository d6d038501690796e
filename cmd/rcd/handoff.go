package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"rcd/internal/protocol"
	"rcd/internal/state/keyfile"
	"rcd/internal/term/console"
)

func init() { register(newHandoff) }

func newHandoff(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "handoff ID",
		Short: "Go on with a session in its agent's own terminal program",
		Long: `Stop a session's agent, and open the same conversation in the agent's own terminal
program, in the session's directory. The phone keeps the session, as after rcd claude.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.handOff(cmd.Context(), args[0]) },
	}
}

func (a *app) handOff(ctx context.Context, name string) error {
	if a.machine != "" || !console.Interactive(os.Stdin, os.Stdout) {
		return protocol.Errorf(protocol.CodeInvalid,
			"a handoff needs a terminal on the session's own machine; the session goes on").
			Fix("run this in one: rcd handoff %s", name)
	}
	keys, err := keyfile.Read(a.paths.KeyFile())
	if err != nil {
		return err
	}
	session, err := call(ctx, a, protocol.GetSession, protocol.SessionArgs{Session: name})
	if err != nil {
		return err
	}
	if session.Desk != nil {
		return a.takeSeat(ctx, session.ID)
	}
	args := protocol.OpenDeskArgs{Session: session.ID, Env: os.Environ()}
	for name, value := range keys {
		args.Env = append(args.Env, name+"="+value)
	}
	// Without it the daemon's PATH is tried, and the daemon says what is wrong.
	if program, err := a.findAgent(session.Agent); err == nil {
		args.Command = program.Command
	}
	return a.openDesk(ctx, args)
}
