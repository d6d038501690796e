package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/roots"
	"rcd/internal/state/consent"
	"rcd/internal/term/console"
	"rcd/internal/worktree"
)

const rootTerms = `rcd will let your devices open any repository in this folder, and clone or
start new ones there: %s

A device that you pair can start coding agents in them and approve what they
ask, so it can run any command on this machine as you. The first use of a
repository shows its setup and hooks, and asks.

`

const rootOffer = `%s is a folder of repositories.

As a root, each of them can be picked on the phone, and every session gets a
worktree. As one workspace, all sessions work in this folder itself.

`

const neighboursOffer = `
There are other repositories in %s.
Your phone can open any of them, and clone or start new ones there, but only if
you agree at this machine. The first use of each shows its setup and hooks, and
asks. To change this later: rcd roots

`

func init() { register(newRoots) }

func newRoots(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "roots", Short: "List the folders whose repositories your devices may open", Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := call(cmd.Context(), a, protocol.GetStatus, protocol.None{})
		if err != nil {
			return err
		}
		return printList(append([]string{}, status.Roots...), *asJSON, rootRows,
			"There is no root. Add the folder that holds your repositories with: rcd roots add DIR")
	}
	cmd.AddCommand(newAddRoot(a), newRemoveRoot(a))
	return cmd
}

func rootRows(dirs []string) [][]string {
	rows := [][]string{{"DIRECTORY"}}
	for _, dir := range dirs {
		rows = append(rows, []string{dir})
	}
	return rows
}

func newAddRoot(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "add DIR", Short: "Let your devices open any repository under DIR", Args: cobra.ExactArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "consent without being asked")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.onThisMachine(cmd); err != nil {
			return err
		}
		dir, err := roots.Check(args[0])
		if err != nil {
			return err
		}
		status, err := call(cmd.Context(), a, protocol.GetStatus, protocol.None{})
		if err != nil {
			return err
		}
		if err := consentTo(rootTerms, dir, "Add it? ", *yes || slices.Contains(status.Roots, dir)); err != nil {
			return err
		}
		if _, err := call(cmd.Context(), a, protocol.AddRoot, protocol.RootArgs{Dir: dir}); err != nil {
			return err
		}
		if disk.Exists(filepath.Join(dir, ".git")) {
			say("warning: a root opens only the repositories below it. For this one itself: rcd run " + dir)
		}
		say(dir + " is a root. Pick a repository in the app, or run rcd new in one.")
		return nil
	}
	return cmd
}

func newRemoveRoot(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "rm DIR",
		Short: "Stop devices from opening more repositories under DIR; open ones stay open",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			stillOpen, err := call(cmd.Context(), a, protocol.RemoveRoot, protocol.RootArgs{Dir: dir})
			if len(stillOpen.Lines) > 0 {
				say("These stay open, until you close each with rcd workspaces rm DIR:")
				say(stillOpen.Lines...)
			}
			return err
		},
	}
}

// agreeOnRoot offers to make a folder of repositories a root, where it would become one workspace. It returns the
// root, or "" if dir is to be a workspace.
func agreeOnRoot(ctx context.Context, f *runFlags, dir string, agreed consent.Record) string {
	if dir == "" {
		return ""
	}
	dir, unfit := roots.Check(dir)
	_, isWorkspace := agreed.Workspace(dir)
	isRoot := slices.Contains(agreed.Roots, dir)
	switch {
	case unfit != nil, f.mode != "", f.agent != "", isRoot && isWorkspace:
		return "" // the workspace gate has its own words for a folder that is unfit
	case isRoot && !disk.Exists(filepath.Join(dir, ".git")):
		return dir
	case !isFolderOfRepositories(ctx, dir):
		return ""
	case isWorkspace || f.yes || !console.Interactive(os.Stdin, os.Stderr):
		say(fmt.Sprintf("%s is a folder of repositories. For sessions in each of them, "+
			"and not in the folder itself, run: rcd roots add %[1]s", dir))
		return ""
	}
	fmt.Fprintf(os.Stderr, rootOffer+rootTerms, plain.Line(dir), plain.Line(dir))
	if !answersYes("Make it a root? ") {
		say("")
		return ""
	}
	return dir
}

// offerNeighbours is a question of the first run. Only the desk can add a root, and a person who learns of roots from
// the phone has left it. It returns the folder above the workspace if that is to be one, or else "".
func offerNeighbours(ctx context.Context, workspace, userHome string) string {
	dir, unfit := roots.Check(filepath.Dir(workspace))
	// Outside the home folder, the neighbours may be other people's.
	if unfit != nil || !disk.Within(dir, disk.RealPath(userHome)) || !isFolderOfRepositories(ctx, dir, workspace) {
		return ""
	}
	fmt.Fprintf(os.Stderr, neighboursOffer, plain.Line(dir))
	if !answersYes("Open those too? ") {
		return ""
	}
	return dir
}

func isFolderOfRepositories(ctx context.Context, dir string, besides ...string) bool {
	repo, err := worktree.Inspect(ctx, dir)
	return err == nil && repo.Root == "" && roots.HoldsRepositories(dir, besides...)
}

// openUnderRoot opens the repository that dir names, if that is under a root, after asking about what it would run.
// It returns the folder to start a session in. Any other dir is returned as it is, for the daemon to judge.
func (a *app) openUnderRoot(ctx context.Context, dir string, yes bool) (string, error) {
	for args := (protocol.OpenRepositoryArgs{Dir: dir}); ; {
		opened, err := call(ctx, a, protocol.OpenRepository, args)
		refusal, refused := errors.AsType[*protocol.Error](err)
		if refused && (refusal.Code == protocol.CodeNotFound || refusal.Code == protocol.CodeUnknownOp) {
			return dir, nil
		}
		if err != nil || opened.Ask == nil {
			return opened.Dir, err
		}
		if args.Confirm != "" {
			say("It has changed since it was shown.")
		}
		showRuns("Once "+opened.Workspace+" is open, these can run as you, unasked:", opened.Ask)
		// --yes answers once, so that a repository which keeps changing cannot keep this going.
		agreedAhead := yes && args.Confirm == ""
		if !agreedAhead && !answersYes("Trust it, and open it? ") {
			const format = "nobody has agreed to %s, so nothing was run"
			return "", protocol.GateErrorf(gate.Consent, format, opened.Workspace).
				Fix("to go ahead, answer y on a terminal or add --yes")
		}
		args.Confirm = opened.Ask.Token
	}
}

func showRuns(lead string, trust *protocol.Trust) {
	say(lead, "")
	for _, run := range trust.Runs {
		say(run.Kind + ": " + run.Name)
		for line := range strings.Lines(plain.Text(run.Text)) {
			fmt.Fprintln(os.Stderr, "  | "+strings.TrimSuffix(line, "\n"))
		}
		if run.Omitted != "" {
			fmt.Fprintln(os.Stderr, "  "+plain.Line(run.Omitted))
		}
	}
	if trust.More > 0 {
		say(fmt.Sprintf("And %d more, which are not shown.", trust.More))
	}
	say("")
}
