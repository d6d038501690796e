package main

import (
	"github.com/spf13/cobra"

	"rcd/internal/agent/demo"
)

func init() { register(newDemoAgent) }

func newDemoAgent(*app) *cobra.Command {
	return &cobra.Command{
		Use:                "demo-agent",
		Short:              "Be the demonstration agent; the daemon runs this",
		Hidden:             true,
		DisableFlagParsing: true, // the flags are Claude Code's
		RunE: func(cmd *cobra.Command, args []string) error {
			return demo.Run(args, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
