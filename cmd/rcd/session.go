package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

func init() { register(newNew, newSend, newRetry, newInterrupt, newStop, newRename) }

func newNew(a *app) *cobra.Command {
	var args protocol.NewSessionArgs
	cmd := &cobra.Command{
		Use:   "new [PROMPT]",
		Short: "Start a session and print its id",
		Long:  "Start a session and print its id. A PROMPT of - is read from standard input.",
	}
	cmd.Flags().StringVar(&args.Dir, "dir", "",
		"a workspace or a repository under a root; with --machine, `DIR` may be its name (default: the current one)")
	cmd.Flags().StringVar(&args.Agent, "agent", "", "the `NAME` of the agent to run")
	cmd.Flags().StringVar(&args.Title, "title", "", "the session's title, which also names its branch")
	cmd.Flags().StringVar(&args.Base, "base", "", "the branch, tag or commit to start from (default HEAD)")
	cmd.Flags().StringVar(&args.Branch, "branch", "", "work on this existing local `BRANCH` instead of a new one")
	cmd.Flags().StringVar(&args.Model, "model", "", "the model for the agent to use")
	cmd.Flags().StringVar(&args.PermissionMode, "permission-mode", "",
		"the `MODE` to start in, such as plan (default: that of your own settings for the agent)")
	cmd.Flags().BoolVar(&args.Confined, "confined", false, "run it in a sandbox, where it needs no tool approvals")
	cmd.Flags().BoolVar(&args.Sandboxed, "sandboxed", false,
		"have Claude Code or Codex run commands unasked, in its own sandbox")
	attach := cmd.Flags().Bool("attach", false, "attach to the session")
	yes := cmd.Flags().BoolP("yes", "y", false, "show what a repository would run at its first use, and do not ask")
	files := fileFlag(cmd)
	editor := editorFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, words []string) (err error) {
		args.Prompt, err = promptFrom(words)
		if err == nil && a.machine == "" {
			args.Dir, err = filepath.Abs(args.Dir)
		}
		if err == nil && args.Dir != "" {
			args.Dir, err = a.openUnderRoot(cmd.Context(), args.Dir, *yes)
		}
		if err == nil {
			args.Editor, err = editor.forNew(cmd.Context(), a, args)
		}
		if err == nil {
			args.Attachments, err = a.upload(cmd.Context(), *files)
		}
		if err != nil {
			return err
		}
		return a.startSession(cmd, args, *attach)
	}
	return cmd
}

func (a *app) startSession(cmd *cobra.Command, args protocol.NewSessionArgs, attach bool) error {
	created, err := call(cmd.Context(), a, protocol.NewSession, args)
	if err != nil {
		return err
	}
	if created.Warning != "" {
		say("warning: " + created.Warning)
	}
	sayContext(created)
	if _, err := fmt.Println(plain.Line(created.ID)); err != nil {
		return err
	}
	if args.Import == "" {
		a.mentionSetup(cmd, args.Dir, created.ID)
	}
	if attach {
		return a.attach(cmd, created.ID, false)
	} else if console.IsTerminal(os.Stdout) {
		say("Follow it on the phone, or with: " + a.commandLine("attach", created.ID))
	}
	return nil
}

func newSend(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send ID TEXT",
		Short: "Send a prompt; it queues during a turn, and resumes a stopped session",
		Long: "Send a prompt. It queues during a turn, and resumes a stopped session.\n" +
			"A TEXT of - is read from standard input.",
		Args: cobra.MinimumNArgs(2), ValidArgsFunction: a.completePrompt,
	}
	files := fileFlag(cmd)
	editor := editorFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		send := protocol.SendArgs{Session: args[0]}
		send.Text, err = promptFrom(args[1:])
		if err == nil {
			send.Editor, err = editor.forSend(cmd.Context(), a, send)
		}
		if err == nil {
			send.Attachments, err = a.upload(cmd.Context(), *files)
		}
		if err != nil {
			return err
		}
		created, err := call(cmd.Context(), a, protocol.Send, send)
		sayContext(created)
		if created.Warning != "" {
			say("warning: " + created.Warning)
		}
		return err
	}
	return cmd
}

func newInterrupt(a *app) *cobra.Command {
	return a.sessionCommand("interrupt ID...", "End the current turn and pause the queue; the agent stays",
		protocol.Interrupt)
}

func newRetry(a *app) *cobra.Command {
	return a.sessionCommand("retry ID...", "Take up a parked or failed turn, and release the queue", protocol.Retry)
}

func newStop(a *app) *cobra.Command {
	return a.sessionCommand("stop ID...", "End an agent and all that it started; a prompt resumes it", protocol.Stop)
}

func (a *app) sessionCommand(use, short string, op protocol.Op[protocol.SessionArgs, protocol.None]) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return forEachSession(args, func(session string) error {
				_, err := call(cmd.Context(), a, op, protocol.SessionArgs{Session: session})
				return err
			})
		},
	}
}

func newRename(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "rename ID TITLE",
		Short: "Give a session a title; its slug and branch stay",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := call(cmd.Context(), a, protocol.Rename, protocol.RenameArgs{
				Session: args[0], Title: strings.Join(args[1:], " "),
			})
			return err
		},
	}
}
