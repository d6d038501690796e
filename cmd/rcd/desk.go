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

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/desk/seat"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

// The flags that rcd takes for itself, ahead of the agent's arguments. No agent has them.
const (
	worktreeFlag = "--new-worktree"
	agreedFlag   = "--yes"
)

// aboutTheProgram lists the arguments with which an agent only prints something and exits.
var aboutTheProgram = []string{"--help", "-h", "--version", "-v", "-V"}

func init() {
	for _, p := range (registry.Registry{}).Programs() {
		if p.Name != registry.Demo {
			register(func(a *app) *cobra.Command { return newDesk(a, p) })
		}
	}
}

func newDesk(a *app, p registry.Program) *cobra.Command {
	cmd := &cobra.Command{
		Use:   p.Name + " [ARGUMENT...]",
		Short: "Run " + p.Label + " here, in a session that the phone has too",
		Long: "Run " + p.Label + ` in this terminal, with your arguments and environment, as a
session that the phone has too. It starts the daemon if none runs. The session
outlives this terminal, and rcd attach brings its screen back.

rcd's own flags must come first. All after them is the agent's, --help included.`,
		DisableFlagParsing: true,
		RunE:               func(cmd *cobra.Command, args []string) error { return a.runAtDesk(cmd, p.Name, args) },
	}
	cmd.Flags().Bool(worktreeFlag[2:], false, "work in a new worktree, and not in this folder")
	cmd.Flags().Bool(agreedFlag[2:], false, "open this folder to remote control without being asked")
	return cmd
}

func (a *app) runAtDesk(cmd *cobra.Command, name string, words []string) error {
	ctx, args, yes := cmd.Context(), protocol.OpenDeskArgs{Agent: name}, false
	for len(words) > 0 && (words[0] == worktreeFlag || words[0] == agreedFlag) {
		args.Worktree = args.Worktree || words[0] == worktreeFlag
		yes = yes || words[0] == agreedFlag
		words = words[1:]
	}
	if len(words) > 0 && strings.HasPrefix(words[0], "--machine") {
		return protocol.Errorf(protocol.CodeInvalid, "%s runs on this machine only", cmd.CommandPath()).
			Fix("leave --machine out, or use: rcd new --agent %s", name)
	}
	program, err := a.findAgent(name)
	if err != nil {
		return err
	}
	knower, knows := registry.Driver(program.Protocol).(agent.ErrandKnower)
	if len(words) == 1 && slices.Contains(aboutTheProgram, words[0]) || knows && knower.IsErrand(words) {
		return runBare(program.Command, words)
	}
	if slices.Contains(words, worktreeFlag) && !slices.Contains(words, "--") {
		return protocol.Errorf(protocol.CodeInvalid, "%s is rcd's own flag, so it must come first", worktreeFlag).
			Fix("put it right after: %s", cmd.CommandPath())
	}
	if !console.Interactive(os.Stdin, os.Stdout) {
		return protocol.Errorf(protocol.CodeInvalid, "%s needs a terminal for its input and output", cmd.CommandPath()).
			Fix("from a script, run %s itself, or: rcd new --agent %[1]s PROMPT", name)
	}
	args.Command, args.Args, args.Env = program.Command, words, os.Environ()
	args.Dir, err = gate.WorkspaceDir(".")
	if err != nil {
		return err
	}
	err = a.openDesk(ctx, args)
	if errors.Is(err, client.ErrNoDaemon) {
		if err := a.startDaemonFor(ctx, args.Dir, yes); err != nil {
			return err
		}
		err = a.openDesk(ctx, args)
	}
	if errors.Is(err, errFolderClosed) {
		if err := a.openFolder(ctx, args.Dir, yes); err != nil {
			return err
		}
		err = a.openDesk(ctx, args)
	}
	return err
}

// findAgent finds an agent on this process's PATH, which may not be the daemon's.
func (a *app) findAgent(name string) (registry.Program, error) {
	settings, err := gate.LoadConfig(a.paths)
	if err != nil {
		return registry.Program{}, err
	}
	return registry.Registry{Config: settings}.Find(name)
}

func runBare(command, args []string) error {
	err := syscall.Exec(command[0], slices.Concat(command, args), os.Environ())
	return fmt.Errorf("run %s: %w", command[0], err)
}

var errFolderClosed = errors.New("this folder is not open to remote control")

// openDesk starts an agent's terminal program, and shows it until it ends.
func (a *app) openDesk(ctx context.Context, args protocol.OpenDeskArgs) error {
	args.Cols, args.Rows = console.Size(os.Stdout)
	args.Env = slices.DeleteFunc(slices.Clone(args.Env), func(entry string) bool {
		return strings.HasPrefix(entry, "RCD_RELAY_")
	})
	created, err := call(ctx, a, protocol.OpenDesk, args)
	refusal, refused := errors.AsType[*protocol.Error](err)
	if refused && refusal.Code == protocol.CodeNotFound && args.Session == "" {
		return errFolderClosed
	} else if refused && refusal.Code == protocol.CodeUnknownOp {
		return refusal.Fix("the daemon is older than this command; run: rcd restart")
	} else if err != nil {
		return err
	}
	if created.Warning != "" {
		say("warning: " + created.Warning)
	}
	if args.Worktree {
		a.mentionWorktree(ctx, created.ID)
	}
	return a.takeSeat(ctx, created.ID)
}

func (a *app) mentionWorktree(ctx context.Context, id string) {
	session, err := call(ctx, a, protocol.GetSession, protocol.SessionArgs{Session: id})
	if err == nil && session.Setup == protocol.SetupRunning {
		say(fmt.Sprintf("Setting up %s. To follow that: rcd attach %s", session.Dir, session.Slug))
	}
}

// takeSeat gives this terminal to the program of a session that is at the desk.
func (a *app) takeSeat(ctx context.Context, id string) error {
	place, err := call(ctx, a, protocol.JoinDesk, protocol.JoinDeskArgs{Session: id, PID: os.Getpid()})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	switch exit, err := seat.Take(ctx, place.Dir, os.Stdin, os.Stdout); {
	case errors.Is(err, seat.ErrLeft):
		fmt.Fprintf(os.Stderr, "\nrcd: the session goes on. To go back, run: rcd attach %s\n", plain.Line(id))
		return nil
	case err != nil:
		fmt.Fprintln(os.Stderr)
		return exitError{execFailed, err}
	case exit.Code == nil:
		fmt.Fprintln(os.Stderr)
		return exitError{execFailed, errors.New(exit.Text)}
	case *exit.Code != 0:
		return exitError{code: *exit.Code}
	}
	return nil
}
