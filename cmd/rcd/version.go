package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/base/version"
)

func newVersion(*app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print this program's version",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return printVersion() },
	}
}

// addVersionFlag stands in for cobra's own flag, whose wording only a template can change. With text/template in a
// program, the linker must keep every exported method, which makes rcd a sixth larger.
func addVersionFlag(root *cobra.Command) {
	asked := root.Flags().BoolP("version", "v", false, "version for rcd")
	prepare, run := root.PersistentPreRunE, root.RunE
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if *asked {
			return nil
		}
		return prepare(cmd, args)
	}
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *asked {
			return printVersion()
		}
		return run(cmd, args)
	}
}

func printVersion() error {
	_, err := fmt.Println("rcd", plain.Line(version.Version))
	return err
}
