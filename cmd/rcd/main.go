// Rcd lets a developer drive the coding agents on their machine from a phone. This package is its command line: it
// turns flags into ops, and results into text.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	_ "rcd/cmd/rcd/early" // holders and keepers never get to main
	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/browser"
	"rcd/internal/cell"
	"rcd/internal/cell/inside"
	"rcd/internal/cell/warden"
	"rcd/internal/desk/host"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle/termholder"
	"rcd/internal/state/home"
)

// An app holds what every command needs.
type app struct {
	paths home.Paths
	// machine names the paired machine to command in place of this one.
	machine string
}

var commands []func(*app) *cobra.Command

// register adds a subcommand. Each file registers its own, so that a build tag can leave one out.
func register(constructors ...func(*app) *cobra.Command) {
	commands = append(commands, constructors...)
}

// An exitError ends the program with a code other than 1. Its err, if any, is printed.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.code) }
func (e exitError) Unwrap() error { return e.err }

func main() {
	err := play()
	if err == nil {
		return
	}
	code := 1
	if exit, ok := errors.AsType[exitError](err); ok {
		code, err = exit.code, exit.err
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rcd:", plain.Text(strings.TrimSpace(err.Error())))
		if refusal, ok := errors.AsType[*protocol.Error](err); ok && refusal.Remedy != "" {
			fmt.Fprintln(os.Stderr, "hint:", plain.Text(refusal.Remedy))
		}
	}
	os.Exit(code)
}

// play takes the part that the arguments name. Those that rcd starts for itself avoid cobra, whose tree of commands
// would cost memory in each.
func play() error {
	switch args := os.Args; {
	case len(args) == 3 && args[1] == termholder.Command:
		return termholder.Run()
	case len(args) > 3 && args[1] == host.Command:
		return host.Run(args[2], args[3:])
	case len(args) == 3 && args[1] == host.HookCommand:
		host.Hook(args[2], os.Stdin, os.Stdout)
		return nil
	case len(args) == 3 && args[1] == cell.WardenCommand:
		return warden.Run()
	case len(args) == 3 && args[1] == cell.InitCommand:
		return inside.Init(args[2])
	case len(args) > 3 && args[1] == cell.EnterCommand:
		// It returns only if the program has no exit code of its own.
		return exitError{execFailed, inside.Enter(args[2], args[3:], os.Getenv(agent.URLVariable))}
	case browser.IsHost(args):
		return browser.RunHost(args, os.Stdin, os.Stdout)
	}
	return newRoot().ExecuteContext(context.Background())
}

func newRoot() *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:   "rcd",
		Short: "Drive the coding agents on this machine from a phone",
		Long: "Drive the coding agents on this machine from a phone. With no command, " +
			"rcd does what rcd run does.",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := cmd.ValidateFlagGroups(); err != nil {
				return clashingFlags(cmd, err)
			}
			a.paths, err = home.Find()
			return err
		},
	}
	root.PersistentFlags().StringVar(&a.machine, "machine", "", "command the paired machine `NAME` (see rcd connect)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		remedy := "run: " + cmd.CommandPath() + " --help"
		if strings.Contains(cmd.Use, "PROMPT") || strings.Contains(cmd.Use, "TEXT") {
			remedy += "; if it is part of the prompt, put -- before the prompt"
		}
		return protocol.Errorf(protocol.CodeInvalid, "%v", err).Fix("%s", remedy)
	})
	a.makeRun(root)
	root.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true }) // rcd run --help has them
	addVersionFlag(root)
	for _, constructor := range commands {
		root.AddCommand(a.refine(constructor(a)))
	}
	guide(root)
	return root
}

// refine gives a command and those below it a usage hint after wrong arguments, and completion.
func (a *app) refine(cmd *cobra.Command) *cobra.Command {
	if cmd.HasSubCommands() && cmd.Use == cmd.Name() {
		refuseUnknown(cmd)
	} else if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := check(cmd, args)
			if _, worded := errors.AsType[*protocol.Error](err); err == nil || worded {
				return err
			}
			return wrongArguments(cmd, args, err)
		}
	}
	a.completeArguments(cmd)
	for _, below := range cmd.Commands() {
		a.refine(below)
	}
	return cmd
}
