package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/cell/gateway"
	"rcd/internal/protocol"
)

var hostReasons = []struct {
	why   protocol.HostReason
	label string
}{
	{protocol.HostOfModel, "models"}, {protocol.HostOfRegistry, "registries"}, {protocol.HostInConfig, "config.toml"},
	{protocol.HostForWorkspace, "workspace"}, {protocol.HostForSession, "session"},
}

func printConfinement(out io.Writer, c protocol.Confinement) {
	line := func(label string, values ...string) {
		for _, value := range values {
			fmt.Fprintf(out, "%-12s %s\n", label, plain.Line(value))
			label = ""
		}
	}
	line("writes", c.Worktree, "its private layer, up to "+humanize.IBytes(uint64(c.Disk)))
	line("reads", append([]string{"the system's programs and settings"}, c.Reads...)...)
	for _, reason := range hostReasons {
		var names []string
		for _, host := range c.Hosts {
			if host.Why == reason.why {
				names = append(names, host.Name)
			}
		}
		line(reason.label, names...)
	}
	line("refused", c.Refused...)
	limits := []string{humanize.IBytes(uint64(c.Memory)) + " of memory"}
	if c.Processes > 0 {
		limits = append(limits, fmt.Sprint(c.Processes, " processes and threads"))
	}
	line("limits", strings.Join(limits, ", "))
}

func init() { register((*app).confinementCommand, (*app).allowCommand) }

func (a *app) confinementCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "confinement ID",
		Short: "Show what a confined session may read, write and reach",
		Args:  cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := call(cmd.Context(), a, protocol.GetConfinement, protocol.SessionArgs{Session: args[0]})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(c)
		}
		printConfinement(cmd.OutOrStdout(), c)
		return nil
	}
	return cmd
}

func (a *app) allowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "allow ID HOST",
		Short: "Let a confined session connect to a host",
		Args:  cobra.ExactArgs(2),
	}
	always := cmd.Flags().Bool("always", false, "for every confined session of the workspace; rcd rules lists those")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := call(cmd.Context(), a, protocol.AllowHost,
			protocol.HostArgs{Session: args[0], Host: args[1], Always: *always})
		if err != nil {
			return err
		}
		who := "The session"
		if *always {
			who = "Every confined session of the workspace"
		}
		host, _ := gateway.ParseHost(args[1]) // the daemon has taken it
		say(who + " may now connect to " + host.String() + ".")
		return nil
	}
	return cmd
}
