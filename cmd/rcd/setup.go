package main

import (
	"github.com/spf13/cobra"

	"rcd/internal/protocol"
)

func init() { register(newSetup) }

func newSetup(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup ID",
		Short: "Run a session's setup again, then start its agent",
		Long:  "Run a session's setup again, then start its agent. It returns at once; rcd attach shows the output.",
		Args:  cobra.ExactArgs(1),
	}
	skip := cmd.Flags().Bool("skip", false, "start the agent without the setup that failed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := call(cmd.Context(), a, protocol.RetrySetup, protocol.SetupArgs{Session: args[0], Skip: *skip})
		return err
	}
	return cmd
}
