package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/diff"
	"rcd/internal/term/transcript"
)

func init() { register(newCommit, newMerge, newUpdate, newPull, newPush) }

func newCommit(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "commit ID",
		Short: "Commit a session's changes, with your hooks and signing",
		Args:  cobra.ExactArgs(1),
	}
	message := cmd.Flags().StringP("message", "m", "", "the commit's message (default: the session's title)")
	yes := yesFlag(cmd)
	reviewed := stateFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		state, err := a.stateToLand(cmd.Context(), args[0], *reviewed)
		if err != nil {
			return err
		}
		_, err = change(cmd.Context(), a, protocol.Commit, *yes, func(confirm string) protocol.CommitArgs {
			return protocol.CommitArgs{Session: args[0], Message: *message, State: state, Confirm: confirm}
		})
		return err
	}
	return cmd
}

func stateFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("state", "", "refuse unless the work is still in the `STATE` that rcd diff gave")
}

// stateToLand returns the state that the person named, or else the one that
// the work is in now, so that it cannot change unnoticed while they read a question.
func (a *app) stateToLand(ctx context.Context, session, named string) (string, error) {
	if named != "" {
		return named, nil
	}
	review, err := call(ctx, a, protocol.GetReview, protocol.ReviewArgs{Session: session})
	return review.State, err
}

func newMerge(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge ID",
		Short: "Merge a session's commits into its base branch",
		Args:  cobra.ExactArgs(1),
	}
	var merge protocol.MergeArgs
	cmd.Flags().BoolVar(&merge.Squash, "squash", false, "land them as one commit")
	cmd.Flags().StringVarP(&merge.Message, "message", "m", "", "the message of the merge or squash commit")
	cmd.Flags().StringVar(&merge.Into, "into", "", "merge into `BRANCH` instead")
	cmd.Flags().BoolVar(&merge.Push, "push", false, "land on top of the branch's upstream, and push the branch")
	cmd.Flags().BoolVar(&merge.NoCheck, "no-check", false, "merge without running the workspace's check")
	resolve := resolveFlag(cmd)
	yes := yesFlag(cmd)
	reviewed := stateFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		merge.Session = args[0]
		merge.State, err = a.stateToLand(cmd.Context(), args[0], *reviewed)
		if err != nil {
			return err
		}
		result, err := change(cmd.Context(), a, protocol.Merge, *yes, func(confirm string) protocol.MergeArgs {
			merge.Confirm = confirm
			return merge
		})
		if err != nil {
			return err
		}
		if result.Unpushed {
			return protocol.Errorf(protocol.CodeFailed, "the work is merged, but not pushed").
				Fix("push it with git, or the base branch with: rcd push --base %s", plain.Line(args[0]))
		}
		return a.handOver(cmd.Context(), args[0], result, *resolve)
	}
	return cmd
}

func newUpdate(a *app) *cobra.Command {
	return a.updateCommand("update ID", "Fetch the base branch, and merge it into a session's branch", protocol.Update)
}

func newPull(a *app) *cobra.Command {
	return a.updateCommand("pull ID", "Merge what others have pushed to a session's branch", protocol.Pull)
}

func (a *app) updateCommand(use, short string, op protocol.Op[protocol.BranchArgs, protocol.Change]) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	resolve := resolveFlag(cmd)
	yes := yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := change(cmd.Context(), a, op, *yes, onBranch(args[0]))
		if err != nil {
			return err
		}
		return a.handOver(cmd.Context(), args[0], result, *resolve)
	}
	return cmd
}

func onBranch(session string) func(confirm string) protocol.BranchArgs {
	return func(confirm string) protocol.BranchArgs {
		return protocol.BranchArgs{Session: session, Confirm: confirm}
	}
}

func resolveFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("resolve", false, "hand any conflict to the agent without asking")
}

// handOver reports a conflict, if there is one, and offers it to the agent. Either way the merge has failed.
func (a *app) handOver(ctx context.Context, session string, result protocol.Change, resolve bool) error {
	if result.Conflict == nil {
		return nil
	}
	for _, path := range result.Conflict.Files {
		fmt.Fprintln(os.Stderr, "conflict:", diff.Path(path))
	}
	refusal := protocol.Errorf(protocol.CodeConflict, "%s", result.Summary)
	remedy := "add --resolve to hand these files to the agent"
	if result.Check != nil {
		fmt.Fprintln(os.Stderr, plain.Text(strings.TrimSpace(result.Check.Ending+"\n"+result.Check.Text)))
		remedy = "add --resolve to hand that to the agent, or --no-check to merge all the same"
	}
	if !resolve && !answersYes(transcript.HandOver(result)+" ") {
		return refusal.Fix("%s", remedy)
	}
	prompt := protocol.SendArgs{Session: session, Text: result.Conflict.Prompt}
	if _, err := call(ctx, a, protocol.Send, prompt); err != nil {
		return err
	}
	return refusal.Fix("the agent has been asked to resolve it; follow with: rcd attach %s", plain.Line(session))
}

func newPush(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push ID",
		Short: "Push a session's branch",
		Args:  cobra.ExactArgs(1),
	}
	base := cmd.Flags().Bool("base", false, "push its base branch instead, as after a merge")
	yes := yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *base {
			_, err := changeNow(cmd.Context(), a, protocol.PushBase, protocol.SessionArgs{Session: args[0]})
			return err
		}
		_, err := change(cmd.Context(), a, protocol.Push, *yes, onBranch(args[0]))
		return err
	}
	return cmd
}
