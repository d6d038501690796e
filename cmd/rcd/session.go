package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

func init() { register(newNew, newSend, newRetry, newInterrupt, newStop, newRename) }

func newNew(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new [PROMPT]",
		Short: "Start a session and print its id",
		Long: "Start a session and print its id. A PROMPT of - is read from standard input.\n" +
			"With --agent given more than once, each agent gets the task in a session of its own.",
	}
	flags := addNewFlags(cmd)
	attach := cmd.Flags().Bool("attach", false, "attach to the session")
	issueFlags(cmd, &flags.args)
	wait := waitFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("attach", "wait")
	editor := editorFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		args, err := flags.resolve(cmd.Context(), a, words)
		if err == nil {
			args.Editor, err = editor.forNew(cmd.Context(), a, args)
		}
		if err != nil {
			return err
		}
		if *wait {
			return a.startAndWait(cmd, args)
		}
		return a.startSession(cmd, args, *attach)
	}
	return cmd
}

// create starts a session and its rivals, and prints their ids.
func (a *app) create(cmd *cobra.Command, args protocol.NewSessionArgs) (none protocol.Created, _ error) {
	created, err := a.newSession(cmd, args)
	if err != nil {
		return none, err
	}
	if err := printCreated(created); err != nil {
		return none, err
	}
	if len(created.Rivals) < len(args.Rivals) { // the warning has said why
		return none, exitError{code: 1}
	}
	if args.Import == "" {
		a.mentionSetup(cmd, args.Dir, created.ID)
	}
	return created, nil
}

// startAndWait prints the answers in the order of the ids.
func (a *app) startAndWait(cmd *cobra.Command, args protocol.NewSessionArgs) error {
	created, err := a.create(cmd, args)
	if err != nil {
		return err
	}
	var results []error
	for _, id := range append([]string{created.ID}, created.Rivals...) {
		results = append(results, a.awaitReply(cmd.Context(), id, ""))
	}
	return firstOf(results)
}

func (a *app) startSession(cmd *cobra.Command, args protocol.NewSessionArgs, attach bool) error {
	created, err := a.create(cmd, args)
	if err != nil {
		return err
	}
	if attach {
		return a.attach(cmd, created.ID, false)
	} else if len(created.Rivals) > 0 && console.IsTerminal(os.Stdout) {
		say("Compare them on the phone, or with: " + a.commandLine("compare", created.ID))
	} else if console.IsTerminal(os.Stdout) {
		say("Follow it on the phone, or with: " + a.commandLine("attach", created.ID))
	}
	return nil
}

// printCreated prints the id of each new session on a line of its own.
func printCreated(created protocol.Created) error {
	if created.Warning != "" {
		say("warning: " + created.Warning)
	}
	sayContext(created)
	for _, id := range append([]string{created.ID}, created.Rivals...) {
		if _, err := fmt.Println(plain.Line(id)); err != nil {
			return err
		}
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
	wait := waitFlag(cmd)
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
		if err != nil || !*wait {
			return err
		}
		return a.awaitReply(cmd.Context(), send.Session, created.ID)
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
