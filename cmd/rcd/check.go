package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

func init() { register(newCheck) }

func newCheck(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check ID",
		Short: "Run the workspace's check on a session's files",
		Long: `Run the workspace's check on a session's files, and print its output. The check is the
one in its .rcd.toml, or else the one that you have given with --set.

The exit code is 0 if it passed, 5 if it failed, and 7 if it has no result.`,
		Args: cobra.ExactArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "agree to a check that is new in the workspace")
	never := cmd.Flags().Bool("never", false, "refuse the check for the whole workspace, or take back your consent")
	fix := cmd.Flags().Bool("fix", false, "run nothing, and hand the last failure to the agent")
	own := cmd.Flags().String("set", "", "run nothing, and make `COMMAND` the check of the whole workspace")
	cmd.MarkFlagsMutuallyExclusive("yes", "never", "fix", "set")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, session := cmd.Context(), args[0]
		switch {
		case *fix:
			_, err = call(ctx, a, protocol.FixCheck, protocol.SessionArgs{Session: session})
		case cmd.Flags().Changed("set"):
			_, err = call(ctx, a, protocol.SetCheck, protocol.SetCheckArgs{Session: session, Command: *own})
		case *never:
			_, err = call(ctx, a, protocol.AnswerCheck, protocol.AnswerCheckArgs{Session: session})
		default:
			err = a.check(ctx, session, *yes)
		}
		return err
	}
	return cmd
}

func (a *app) check(ctx context.Context, name string, yes bool) error {
	if _, err := call(ctx, a, protocol.StartCheck, protocol.SessionArgs{Session: name}); err != nil {
		return err
	}
	session, err := a.awaitSession(ctx, name, checked)
	if asked := session.Check; err == nil && asked != nil && asked.State == protocol.CheckAsking {
		if !agreeTo(&protocol.Consent{Question: protocol.CheckQuestion, Lines: []string{asked.Command}}, yes) {
			return howItWasChecked(session)
		}
		answer := protocol.CheckAnswer{Command: asked.Command, Allowed: true}
		_, err = call(ctx, a, protocol.AnswerCheck, protocol.AnswerCheckArgs{Session: name, Answer: answer})
		if err == nil {
			session, err = a.awaitSession(ctx, name, checked)
		}
	}
	if err != nil {
		return err
	}
	if session.Check == nil {
		refusal := protocol.Errorf(protocol.CodeFailed, "the check did not run, since it was refused or removed")
		return exitError{exitUnchecked, refusal.Fix("run it again with: rcd check %s", session.ID)}
	}
	if err := a.printOutput(ctx, session); err != nil {
		return err
	}
	session.Check.Ending = "" // it has just been printed
	if err := howItWasChecked(session); err != nil {
		return err
	}
	say("The check passed.")
	return nil
}

func (a *app) printOutput(ctx context.Context, session protocol.Session) error {
	if session.Check.Item == "" {
		return nil
	}
	c, err := a.dialQuietly(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	output, err := transcript.Output(ctx, c, session.ID, session.Check.Item)
	if err == nil {
		_, err = fmt.Print(plain.Text(output))
	}
	return err
}
