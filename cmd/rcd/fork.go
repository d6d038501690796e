package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

func init() { register(newFork, newCompare, newKeep) }

func newFork(a *app) *cobra.Command {
	var args protocol.ForkArgs
	cmd := &cobra.Command{
		Use:   "fork ID [PROMPT]",
		Short: "Start a session with another's files and conversation, and print its id",
		Long: "Start a session with another's files, uncommitted ones too, and its conversation, and print its id.\n" +
			"The original stays as it is. A PROMPT of - is read from standard input.",
		Args: cobra.MinimumNArgs(1),
	}
	cmd.Flags().StringVar(&args.Agent, "agent", "", "the `NAME` of the agent to go on with (default: the same)")
	cmd.Flags().StringVar(&args.Title, "title", "", "the fork's title, which also names its branch")
	cmd.Flags().StringVar(&args.Model, "model", "", "the model for the agent to use")
	cmd.Flags().StringVar(&args.PermissionMode, "permission-mode", "", "the `MODE` to start in, such as plan")
	attach := cmd.Flags().Bool("attach", false, "attach to the fork")
	cmd.RunE = func(cmd *cobra.Command, words []string) (err error) {
		args.Session = words[0]
		args.Prompt, err = promptFrom(words[1:])
		if err != nil {
			return err
		}
		created, err := call(cmd.Context(), a, protocol.Fork, args)
		if err == nil {
			err = printCreated(created)
		}
		if err != nil || !*attach {
			return err
		}
		return a.attach(cmd, created.ID, false)
	}
	return cmd
}

func newCompare(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "compare ID", Short: "Compare the checks, changes and cost of a task's tries", Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		list, err := call(cmd.Context(), a, protocol.ListTries, protocol.SessionArgs{Session: args[0]})
		if err != nil {
			return err
		}
		return printList(list.Sessions, *asJSON, tryRows, "It has no tries.")
	}
	return cmd
}

func tryRows(tries []protocol.Session) [][]string {
	rows := [][]string{{"ID", "SLUG", "AGENT", "STATE", "CHECK", "CHANGES", "COST"}}
	for _, s := range tries {
		state, check, changes := string(s.State), "-", "-"
		if s.Settled() && s.Failure == nil && s.LastTurn != nil {
			state = string(s.LastTurn.Outcome)
		}
		if s.Check != nil {
			check = string(s.Check.State)
		}
		if s.Check != nil && s.Check.Stale && !s.Check.Comparing {
			check += " (stale)"
		}
		if c := s.Changes; c != nil {
			changes = fmt.Sprintf("+%d -%d in %d", c.Added, c.Deleted, c.Files)
		}
		rows = append(rows, []string{s.ID, s.Slug, s.Agent, state, check, changes, transcript.Cost(s.Usage)})
	}
	return rows
}

func newKeep(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "keep ID", Short: "Keep one try, and move the task's others to the trash", Args: cobra.ExactArgs(1),
	}
	yes := yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := change(cmd.Context(), a, protocol.Keep, *yes, func(confirm string) protocol.KeepArgs {
			return protocol.KeepArgs{Session: args[0], Confirm: confirm}
		})
		return err
	}
	return cmd
}
