package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

// stateSettled is no state of the protocol's, but the end of a session's work, however that went.
const stateSettled protocol.State = "settled"

var stateNames = []string{"starting", "idle", "working", "waiting", "stopped", "failed", string(stateSettled)}

func init() { register(newWait) }

func newWait(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID... --for STATE",
		Short: "Wait until sessions are in a state",
		Long: `Wait until each session is in a state, or in one of several. Idle means that nothing
queued is about to run, and no check.

The exit code is 0 for the state, 3 if the session has failed instead, 4 if it has
stopped instead, 124 after the timeout, and 1 for any other error. With several
sessions it is that of the first one named for which it is not 0.

--for settled waits for the end of the work, and the exit code says how that went:
` + exitCodesHelp,
		Args: cobra.MinimumNArgs(1),
	}
	states := cmd.Flags().StringSlice("for", []string{"idle"}, "the `STATE`: "+strings.Join(stateNames, ", "))
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this long")
	_ = cmd.RegisterFlagCompletionFunc("for", oneOf(stateNames...))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var wanted []protocol.State
		for _, typed := range *states {
			name := strings.ToLower(strings.TrimSpace(typed))
			if !slices.Contains(stateNames, name) {
				return protocol.Errorf(protocol.CodeInvalid, "%q is not a state", typed).
					Fix("use one of %s", strings.Join(stateNames, ", "))
			}
			wanted = append(wanted, protocol.State(name))
		}
		if len(wanted) == 0 || *timeout < 0 {
			return protocol.Errorf(protocol.CodeInvalid, "--for needs a state, and --timeout cannot be negative").
				Fix("run: rcd wait --help")
		}
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		if last := args[len(args)-1]; len(args) > 1 && slices.Contains(stateNames, last) {
			return protocol.Errorf(protocol.CodeInvalid, "%q is an argument too many", last).
				Fix("give a state with --for STATE, and a session of that name by its id")
		}
		err := a.waitForAll(ctx, args, wanted)
		if errors.Is(err, context.DeadlineExceeded) {
			waited := strings.Join(*states, " or ")
			refusal := protocol.Errorf(protocol.CodeUnavailable, "timed out after %v waiting for %s", *timeout, waited)
			return exitError{exitTimeout, refusal.Fix("see what the session is doing with: rcd ls")}
		}
		return err
	}
	return cmd
}

// waitForAll follows the sessions side by side, since a state may not last. It reports each that ends badly, and has
// the exit code of the first of those in the list. A name that is wrong ends the whole wait at once.
func (a *app) waitForAll(ctx context.Context, names []string, wanted []protocol.State) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	results := make([]error, len(names))
	var waits sync.WaitGroup
	for i, name := range names {
		waits.Go(func() {
			results[i] = a.wait(ctx, name, wanted)
			if _, coded := errors.AsType[exitError](results[i]); results[i] != nil && !coded {
				cancel(results[i])
			}
		})
	}
	waits.Wait()
	if ctx.Err() != nil && errors.Join(results...) != nil {
		return context.Cause(ctx)
	}
	return firstOf(results)
}

// firstOf returns the first failure among several sessions' results, and reports the others.
func firstOf(results []error) error {
	failures := slices.DeleteFunc(results, func(err error) bool { return err == nil })
	if len(failures) == 0 {
		return nil
	}
	for _, err := range failures[1:] {
		if coded, ok := errors.AsType[exitError](err); ok {
			err = coded.err
		}
		say("rcd: " + err.Error())
	}
	return failures[0]
}

func (a *app) wait(ctx context.Context, name string, wanted []protocol.State) error {
	toSettle := slices.Contains(wanted, stateSettled)
	session, err := a.awaitSession(ctx, name, func(s protocol.Session) bool {
		if toSettle {
			return slices.Contains(wanted, s.State) || settled(s)
		}
		return slices.Contains(wanted, s.State) || s.State == protocol.Failed || s.State == protocol.Stopped
	})
	switch {
	case err != nil:
		return err
	case toSettle && settled(session):
		return howItEnded(session)
	case slices.Contains(wanted, session.State):
		failure := transcript.Failure(session)
		if session.Check != nil && session.Check.State != protocol.CheckPassed {
			failure = cmp.Or(failure, transcript.Check(session))
		}
		if failure != "" && session.State == protocol.Idle {
			say("warning: " + failure)
		}
		return nil
	case session.State == protocol.Failed:
		return howItEnded(session)
	default:
		refusal := protocol.Errorf(protocol.CodeFailed, "session %s has stopped", session.ID)
		return exitError{exitStopped, refusal.Fix("a prompt resumes it")}
	}
}
