package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"rcd/internal/protocol"
	"rcd/internal/state/config"
)

func init() { register(newStatus, newVersion) }

func newStatus(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the daemon, its link, problems and counters", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := call(cmd.Context(), a, protocol.GetStatus, protocol.None{})
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(status)
		}
		return printTable(statusRows(status))
	}
	return cmd
}

func statusRows(status protocol.Status) [][]string {
	link := string(status.Bridge.State)
	if status.Bridge.Transport != "" {
		link += " (" + status.Bridge.Transport + ")"
	}
	uptime := status.Now.Sub(status.Started).Round(time.Second)
	rows := [][]string{
		{"daemon", fmt.Sprintf("%s, pid %d, up %s", status.Version, status.PID, uptime)},
		{"link", link},
	}
	problem := func(label, message, remedy string) {
		rows = append(rows, []string{label, message})
		if remedy != "" {
			rows = append(rows, []string{"", "hint: " + remedy})
		}
	}
	if refusal := status.Bridge.Error; refusal != nil {
		problem("", refusal.Error(), refusal.Remedy)
	}
	addresses := status.Bridge.Addresses
	// A first address gets rows of its own only if they would say more than the link's.
	plainly := len(addresses) == 0 || addresses[0].State == protocol.AddressWorking || status.Bridge.Error != nil
	if url := status.Bridge.URL; url != "" && plainly && status.Bridge.LocalOnly {
		problem("address", url+" (no phone can reach it)",
			"run rcd reach with --tailscale, --funnel, --public-url, --relay or --lan")
	} else if url != "" && plainly && len(addresses) > 0 && addresses[0].Kind == string(config.KindFunnel) {
		problem("address", url+" (public, through Funnel)", "") // Serve has the same URL
	} else if url != "" && plainly {
		problem("address", url, "")
	}
	if plainly && len(addresses) > 0 {
		addresses = addresses[1:]
	}
	rows = slices.Concat(rows, addressRows(addresses), moveRows(status.Bridge.Moves))
	rows = append(rows, []string{"devices", fmt.Sprint(len(status.Devices))})
	for _, w := range status.Workspaces {
		rows = append(rows, []string{"workspace", fmt.Sprintf("%s (%s)", w.Dir, w.Mode)})
	}
	for _, p := range status.Problems {
		problem(string(p.Level), p.Message, p.Remedy)
	}
	for _, name := range slices.Sorted(maps.Keys(status.Counters)) {
		if n := status.Counters[name]; n > 0 {
			rows = append(rows, []string{"counter", fmt.Sprint(name, " ", n)})
		}
	}
	return rows
}
