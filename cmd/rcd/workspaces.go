package main

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/cobra"

	"rcd/internal/protocol"
)

func init() { register(newWorkspaces) }

func newWorkspaces(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "workspaces", Short: "List the directories that are open to remote control", Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := call(cmd.Context(), a, protocol.GetStatus, protocol.None{})
		if err != nil {
			return err
		}
		for _, p := range status.Problems {
			if p.Code == "workspace-missing" {
				say("warning: " + p.Message + "; " + p.Remedy)
			}
		}
		return printList(status.Workspaces, *asJSON, workspaceRows, "No workspace is open. Open one with: rcd run DIR")
	}
	cmd.AddCommand(newWorkspaceSetup(a), newWorkspaceMend(a), &cobra.Command{
		Use:   "rm DIR",
		Short: "Close a directory to remote control; its files and sessions stay",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[0])
			if err == nil {
				_, err = call(cmd.Context(), a, protocol.RemoveWorkspace, protocol.WorkspaceArgs{Dir: dir})
			}
			return err
		},
	})
	return cmd
}

func workspaceRows(workspaces []protocol.Workspace) [][]string {
	rows := [][]string{{"DIRECTORY", "MODE", "BRANCH", "AGENT"}}
	for _, w := range workspaces {
		rows = append(rows, []string{w.Dir, string(w.Mode), cmp.Or(w.Branch, "-"), w.Agent})
	}
	return rows
}
