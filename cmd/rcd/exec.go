package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"rcd/internal/client"
	"rcd/internal/frame"
	"rcd/internal/protocol"
)

func init() { register(newExec) }

// execFailed is the exit code when the command's own is not known. It is ssh's too.
const execFailed = 255

func newExec(a *app) *cobra.Command {
	misused := func(cause string) error {
		refusal := protocol.Errorf(protocol.CodeInvalid, "%s", cause).Fix("usage: rcd exec ID -- COMMAND...")
		return exitError{execFailed, refusal}
	}
	cmd := &cobra.Command{
		Use:   "exec ID -- COMMAND...",
		Short: "Run a command in a session's folder, with its environment and ports",
		Long: `Run a program in a session's folder, with its environment and ports. Its input,
output, signals and exit code pass through. No shell sees its arguments, and it
gets no terminal. For a pipeline: rcd exec ID -- sh -c 'make | tail'

The exit code is 255 if rcd refused the command, stopped it, or lost the
connection. Whatever the command leaves in the background ends with it.`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || cmd.ArgsLenAtDash() != 1 {
				return misused("rcd exec needs a session, then --, then the command")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			code, err := a.exec(cmd.Context(), protocol.StreamExecArgs{Session: args[0], Argv: args[1:]})
			if err != nil {
				return exitError{execFailed, err}
			}
			if code != 0 {
				return exitError{code: code}
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return misused(err.Error()) })
	return cmd
}

// exec never sends its op a second time, since the command would run twice.
func (a *app) exec(ctx context.Context, args protocol.StreamExecArgs) (code int, _ error) {
	if slices.ContainsFunc(args.Argv, func(word string) bool { return !utf8.ValidString(word) }) {
		return 0, protocol.Errorf(protocol.CodeInvalid, "an argument is not UTF-8, so it would arrive changed").
			Fix("pass those bytes on standard input")
	}
	c, err := a.dial(ctx)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	stream, err := client.OpenStream(ctx, c, protocol.StreamExec, args)
	var exit protocol.ExecExit
	if err == nil {
		local := frame.Local{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: catchSignals()}
		exit, err = frame.Join(stream, local)
	}
	switch {
	case errors.Is(err, client.ErrDisconnected):
		return 0, protocol.Errorf(protocol.CodeUnavailable, "the command's result is unknown: %v", err).
			Fix("rcd ends a command that has lost its connection; see what it did before you run it again")
	case err != nil:
		return 0, err
	case exit.Code == nil:
		return 0, errors.New("the command has no exit code. " + strings.TrimSpace(exit.Text))
	}
	return *exit.Code, nil
}

// catchSignals gives the name of each signal that this process gets from now on, and that can be passed on. One that
// it was told to ignore, as by nohup, stays ignored.
func catchSignals() <-chan string {
	names := make(chan string)
	for name, number := range frame.Signals {
		if signal.Ignored(number) {
			continue
		}
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, number)
		go func() {
			for range caught {
				names <- name
			}
		}()
	}
	return names
}
