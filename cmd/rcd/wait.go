package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/client"
	"rcd/internal/console"
	"rcd/internal/feed"
	"rcd/internal/protocol"
	"rcd/internal/transcript"
)

// The exit codes of rcd wait. Scripts rely on them.
const (
	exitFailed  = 3
	exitStopped = 4
	exitTimeout = 124 // as timeout(1)
)

var stateNames = []string{"starting", "idle", "working", "waiting", "stopped", "failed"}

func init() { register(newWait) }

func newWait(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID --for STATE",
		Short: "Wait until a session is in a state",
		Long: `Wait until a session is in a state, or in one of several. Idle means that nothing
queued is about to run.

The exit code is 0 for the state, 3 if the session has failed instead, 4 if it has
stopped instead, 124 after the timeout, and 1 for any other error.`,
		Args: cobra.ExactArgs(1),
	}
	states := cmd.Flags().StringSlice("for", []string{"idle"}, "the `STATE`: "+strings.Join(stateNames, ", "))
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this long")
	_ = cmd.RegisterFlagCompletionFunc("for", oneOf(stateNames...))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var wanted []protocol.State
		for _, typed := range *states {
			name := strings.ToLower(strings.TrimSpace(typed))
			if !slices.Contains(stateNames, name) {
				return protocol.Errorf(protocol.CodeInvalid, "%q is not a state", typed).Fix("use one of %s", strings.Join(stateNames, ", "))
			}
			wanted = append(wanted, protocol.State(name))
		}
		if len(wanted) == 0 || *timeout < 0 {
			return protocol.Errorf(protocol.CodeInvalid, "--for needs a state, and --timeout cannot be negative").Fix("run: rcd wait --help")
		}
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		err := a.wait(ctx, args[0], wanted)
		if errors.Is(err, context.DeadlineExceeded) {
			return exitError{exitTimeout, protocol.Errorf(protocol.CodeUnavailable, "timed out after %v waiting for %s", *timeout, strings.Join(*states, " or ")).
				Fix("see what the session is doing with: rcd ls")}
		}
		return err
	}
	return cmd
}

// wait goes on across a restart of the daemon.
func (a *app) wait(ctx context.Context, name string, wanted []protocol.State) error {
	c, err := a.dial(ctx)
	if err != nil {
		return err
	}
	session, err := client.Call(ctx, c, protocol.GetSession, protocol.SessionArgs{Session: name})
	if err != nil {
		c.Close()
		return err
	}
	events, stop := feed.Start(ctx, c, a.dialQuietly, feed.Patience)
	defer stop()
	for told := false; !slices.Contains(wanted, session.State); {
		if session.State == protocol.Waiting && !told && console.IsTerminal(os.Stderr) {
			told = true
			say("The session is waiting for an answer. Give it on the phone, or with: " + a.commandLine("attach", session.ID))
		}
		switch session.State {
		case protocol.Failed:
			return exitError{exitFailed, protocol.Errorf(protocol.CodeFailed, "session %s has failed: %s", session.ID, session.Failure.Message).
				Fix("read more with: rcd log %s", session.ID)}
		case protocol.Stopped:
			return exitError{exitStopped, protocol.Errorf(protocol.CodeFailed, "session %s has stopped", session.ID).Fix("a prompt resumes it")}
		}
		var event feed.Event
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event = <-events:
		}
		switch m := event.Message; {
		case event.Failed != nil:
			return event.Failed
		case event.Connected != nil:
			_, _ = client.Call(ctx, event.Connected, protocol.Watch, protocol.WatchArgs{Session: session.ID}) // a broken connection is an event too
		case m != nil && m.Removed == session.ID:
			return protocol.Errorf(protocol.CodeNotFound, "session %s has been removed", session.ID)
		case m != nil && m.Session != nil && m.Session.ID == session.ID:
			session = *m.Session
		}
	}
	if failure := transcript.Failure(session); failure != "" && session.Failure == nil {
		say("warning: " + failure)
	}
	return nil
}
