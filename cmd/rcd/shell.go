package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/shells"
	"rcd/internal/term/console"
	"rcd/internal/term/shell"
)

func init() { register(newShell) }

type shellFlags struct {
	fresh, login bool
	terminal     string
}

func newShell(a *app) *cobra.Command {
	var flags shellFlags
	cmd := &cobra.Command{
		Use:   "shell ID",
		Short: "Open a terminal in a session's folder, or go back to it",
		Long: `Go back to the session's newest terminal, or open one with your shell in the
session's folder. It goes on while you are away, and other clients can share it.

To leave it running, press Enter, then ~ and . as in ssh. While the connection is
down, keys are dropped. The exit code is the shell's, or 255 if rcd refused or
closed it.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			code, err := a.shell(cmd.Context(), args[0], flags)
			if err != nil {
				return exitError{execFailed, err}
			}
			if code != 0 {
				return exitError{code: code}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&flags.fresh, "new", false, "open another terminal")
	cmd.Flags().BoolVar(&flags.login, "login", false, "run the agent's login, then retry the prompt that needed it")
	cmd.Flags().StringVar(&flags.terminal, "terminal", "", "go back to the terminal with this `ID`, not the newest")
	cmd.MarkFlagsMutuallyExclusive("new", "login", "terminal")
	return cmd
}

func (a *app) shell(ctx context.Context, name string, flags shellFlags) (code int, _ error) {
	if !console.Interactive(os.Stdin, os.Stdout) {
		return 0, protocol.Errorf(protocol.CodeInvalid, "rcd shell needs a terminal for its input and output").
			Fix("to run a command from a script: rcd exec %s -- COMMAND...", name)
	}
	session, err := call(ctx, a, protocol.GetSession, protocol.SessionArgs{Session: name})
	if err != nil {
		return 0, err
	}
	id, err := a.chooseShell(ctx, session, flags)
	if err != nil {
		return 0, err
	}
	if id == os.Getenv(shells.Variable) { // it would show its own output, without end
		return 0, protocol.Errorf(protocol.CodeConflict, "you are in that terminal already").
			Fix("for another, add --new")
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	options := shell.Options{Dial: a.dialQuietly, Session: session.ID, Shell: id, In: os.Stdin, Out: os.Stdout}
	switch exit, err := shell.Run(ctx, options); {
	case errors.Is(err, shell.ErrLeft):
		fmt.Fprintf(os.Stderr, "rcd: the terminal goes on. To go back, run:\n  %s\n", a.shellCommand(session, id))
		return 0, nil
	case err != nil:
		return 0, namingOthers(err, session.Shells)
	case exit.Code == nil:
		return 0, errors.New(exit.Text)
	default:
		return *exit.Code, nil
	}
}

// namingOthers adds a session's terminals to the refusal of one that it lacks.
func namingOthers(err error, running []protocol.Shell) error {
	refusal, refused := errors.AsType[*protocol.Error](err)
	if !refused || refusal.Code != protocol.CodeNotFound || len(running) == 0 {
		return err
	}
	var ids []string
	for _, terminal := range running {
		ids = append(ids, terminal.ID)
	}
	return refusal.Fix("open another with --new, or give --terminal one of: %s", strings.Join(ids, ", "))
}

// chooseShell returns the id of the terminal to show, which it opens if need be.
func (a *app) chooseShell(ctx context.Context, session protocol.Session, flags shellFlags) (string, error) {
	if flags.terminal != "" {
		return flags.terminal, nil
	}
	for _, running := range slices.Backward(session.Shells) {
		if !flags.fresh && !flags.login && !running.Login {
			return running.ID, nil
		}
	}
	cols, rows := console.Size(os.Stdout)
	args := protocol.OpenShellArgs{Session: session.ID, Login: flags.login, Cols: cols, Rows: rows}
	created, err := call(ctx, a, protocol.OpenShell, args)
	return created.ID, err
}

func (a *app) shellCommand(session protocol.Session, id string) string {
	command := "rcd shell " + session.Slug + " --terminal " + id
	if a.machine != "" {
		command += fmt.Sprintf(" --machine %q", a.machine)
	}
	return plain.Line(command)
}
