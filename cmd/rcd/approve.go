package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/transcript"
)

const bySession = "\nThe code that rcd attach shows under a request names it too." +
	"\nOn a terminal a session's ID also works: rcd shows the request, and asks."

var errUndecided = protocol.Errorf(protocol.CodeInvalid, "no verdict was given, so the request is still open")

func init() { register(newApprove, newDeny) }

func newApprove(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "approve APPROVAL", Short: "Allow a tool call, or approve a plan",
		Long: "Allow a tool call, or approve a plan. rcd ls shows the open approvals." + bySession,
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeSession,
	}
	input := cmd.Flags().String("input", "", "run the tool with this `JSON` input instead")
	always := cmd.Flags().Bool("always", false,
		"also save the request's rule, so that the agent stops asking; a terminal is shown it first")
	edits := cmd.Flags().Bool("accept-edits", false,
		"with a plan or an edit, let the agent edit files without asking from now on")
	cmd.MarkFlagsMutuallyExclusive("input", "always", "accept-edits")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		verdict := protocol.DecideArgs{Approval: args[0], Verdict: protocol.Allow}
		if cmd.Flags().Changed("input") {
			if err := json.Unmarshal([]byte(*input), &verdict.Input); err != nil {
				return protocol.Errorf(protocol.CodeInvalid, "--input is not JSON: %v", err).
					Fix("give the tool's whole input, as rcd ls --json shows it; the approval is still open")
			}
			verdict.Verdict = protocol.AllowEdited
		}
		if *edits {
			verdict.Verdict = protocol.AllowWithEdits
		} else if *always {
			return a.allowAlways(cmd.Context(), args[0])
		}
		return a.decide(cmd.Context(), verdict, "Allow it? ")
	}
	return cmd
}

// allowAlways shows the rule before it is saved. For a session, the request is shown with its rule.
func (a *app) allowAlways(ctx context.Context, name string) error {
	const question = "Allow it, and save the rule? "
	approval, err := a.openApproval(ctx, name)
	if err != nil {
		return err
	}
	if approval.Rule != nil {
		fmt.Fprint(os.Stderr, transcript.Rule(*approval.Rule))
		if console.Interactive(os.Stdin, os.Stderr) && !answersYes(question) {
			return errUndecided
		}
	}
	return a.decide(ctx, protocol.DecideArgs{Approval: approval.ID, Verdict: protocol.AllowAlways}, question)
}

func newDeny(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "deny APPROVAL", Short: "Deny a tool call or a plan, or leave questions unanswered",
		Long: "Deny a request. rcd ls shows the open approvals." + bySession,
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeSession,
	}
	reason := cmd.Flags().String("reason", "", "tell the model why, or what to do instead")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		verdict := protocol.DecideArgs{Approval: args[0], Verdict: protocol.Deny, Reason: *reason}
		return a.decide(cmd.Context(), verdict, "Deny it? ")
	}
	return cmd
}

// decide gives a verdict on an approval, or on the one that a person picks from a session.
func (a *app) decide(ctx context.Context, verdict protocol.DecideArgs, question string) error {
	verdict.Approval = strings.ToLower(strings.TrimSpace(verdict.Approval))
	_, err := call(ctx, a, protocol.Decide, verdict)
	if refusal, ok := errors.AsType[*protocol.Error](err); !ok || refusal.Code != protocol.CodeNotFound {
		return err
	}
	approval, lookupErr := a.openApproval(ctx, verdict.Approval)
	if lookupErr != nil {
		return lookupErr
	} else if approval.Session != "" {
		verdict.Approval = approval.ID
		_, err = call(ctx, a, protocol.Decide, verdict)
		return err
	}
	c, dialErr := a.dialQuietly(ctx)
	if dialErr != nil {
		return err
	}
	defer c.Close()
	session, sessionErr := client.Call(ctx, c, protocol.GetSession, protocol.SessionArgs{Session: verdict.Approval})
	if refusal, ok := errors.AsType[*protocol.Error](sessionErr); ok && refusal.Code == protocol.CodeAmbiguous {
		return refusal
	} else if sessionErr != nil {
		return err
	}
	verdict.Approval, err = pickApproval(ctx, c, session, question)
	if err == nil {
		_, err = call(ctx, a, protocol.Decide, verdict)
	}
	return err
}

// pickApproval shows each open request in turn until the person says yes to one.
func pickApproval(ctx context.Context, c *client.Client, session protocol.Session, question string) (string, error) {
	if len(session.Approvals) == 0 {
		return "", protocol.Errorf(protocol.CodeNotFound, "session %s has no open approval", session.ID).
			Fix("rcd ls shows the open ones")
	}
	if !console.Interactive(os.Stdin, os.Stderr) {
		return "", protocol.Errorf(protocol.CodeInvalid, "%s is a session, "+
			"and with no terminal to show its request on, a verdict needs the approval's own id", session.ID).
			Fix("rcd ls shows the open ones; the oldest is %s", session.Approvals[0].ID)
	}
	for _, approval := range session.Approvals {
		request, err := transcript.Approval(ctx, c, approval)
		if err != nil {
			return "", err
		}
		fmt.Fprint(os.Stderr, request)
		if answersYes(question) {
			return approval.ID, nil
		}
	}
	return "", errUndecided
}
