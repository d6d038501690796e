package main

import (
	"os"

	"github.com/spf13/cobra"

	"rcd/internal/console"
	"rcd/internal/protocol"
	"rcd/internal/transcript"
)

func init() { register(newLog) }

func newLog(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "log ID",
		Short: "Print a session's whole transcript",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.dial(cmd.Context())
			if err != nil {
				return err
			}
			defer c.Close()
			if asJSON {
				return transcript.Items(cmd.Context(), c, args[0], func(item protocol.Item) error { return printJSON(item) })
			}
			return transcript.WriteText(cmd.Context(), c, args[0], os.Stdout, console.NewStyles(console.Coloured(os.Stdout)))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each item as one line of JSON")
	return cmd
}
