//go:build noremote

package main

import (
	"github.com/spf13/cobra"

	"rcd/internal/remote"
)

func init() { register(newRelay) }

func newRelay(*app) *cobra.Command {
	return &cobra.Command{
		Use:                "relay",
		Short:              "Run a relay (left out of this build)",
		DisableFlagParsing: true,
		PersistentPreRun:   func(*cobra.Command, []string) {},
		RunE:               func(*cobra.Command, []string) error { return remote.NotBuilt() },
	}
}
