package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/diff"
)

func init() { register(newDiff, newShow) }

func newDiff(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff ID [PATH...]",
		Short: "Show all that a session changed, committed or not",
		Args:  cobra.MinimumNArgs(1),
	}
	stat := cmd.Flags().Bool("stat", false, "list the files with their counts")
	asJSON := cmd.Flags().Bool("json", false, "list the files as JSON")
	checkpoint := cmd.Flags().Int("checkpoint", 0, "show only what changed between checkpoint `N` and the next")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, session, paths := cmd.Context(), args[0], args[1:]
		c, err := a.dial(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		review, err := client.Call(ctx, c, protocol.GetReview, protocol.ReviewArgs{
			Session: session, Checkpoint: *checkpoint, Paths: paths,
		})
		if err != nil {
			return err
		}
		switch {
		case *asJSON:
			return printJSON(review)
		case *stat:
			err = printTable(diff.FileRows(review.Files))
		default:
			styles := console.NewStyles(console.Coloured(os.Stdout))
			for patch, err := range diff.Patches(ctx, c, session, review, len(paths) == 0) {
				if err != nil {
					return err
				}
				fmt.Print(diff.Colour(patch, styles))
			}
		}
		fmt.Fprint(os.Stderr, diff.Notes(review))
		if review.State != "" && len(review.Files) > 0 {
			fmt.Fprintln(os.Stderr, "state:", plain.Line(review.State))
		}
		return err
	}
	return cmd
}

func newShow(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID PATH",
		Short: "Print a text file of a session as it is now",
		Args:  cobra.ExactArgs(2),
	}
	checkpoint := cmd.Flags().Int("checkpoint", 0, "print it as the turn after checkpoint `N` left it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request := protocol.FileArgs{Session: args[0], Path: args[1], Checkpoint: *checkpoint}
		file, err := call(cmd.Context(), a, protocol.ReadFile, request)
		switch {
		case err != nil:
			return err
		case file.Binary:
			return protocol.Errorf(protocol.CodeInvalid, "%q is a binary file", args[1])
		case file.TooLarge:
			return protocol.Errorf(protocol.CodeTooLarge, "%q is too large to show", args[1]).
				Fix("open it in the session's directory")
		}
		_, err = fmt.Print(plain.Text(file.Text))
		return err
	}
	return cmd
}
