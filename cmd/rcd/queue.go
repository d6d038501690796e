package main

import (
	"context"

	"github.com/spf13/cobra"

	"rcd/internal/plain"
	"rcd/internal/protocol"
)

// everyPrompt stands for the whole queue where a prompt's id goes.
const everyPrompt = "all"

func init() { register(newQueue) }

func newQueue(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queue ID",
		Short: "List, send or cancel a session's queued prompts",
		Long: `List the prompts that wait for a session. They go one per turn. After an interrupt,
a timeout or a failure they are paused, until you send or cancel them.`,
		Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	send := cmd.Flags().String("send", "", "let the paused `PROMPT` run; its id, or all")
	cancel := cmd.Flags().String("cancel", "", "drop `PROMPT`; its id, or all")
	cmd.MarkFlagsMutuallyExclusive("send", "cancel", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		session, err := call(cmd.Context(), a, protocol.GetSession, protocol.SessionArgs{Session: args[0]})
		switch {
		case err != nil:
			return err
		case cmd.Flags().Changed("send"):
			return a.changeQueue(cmd.Context(), protocol.ReleasePrompt, session, *send)
		case cmd.Flags().Changed("cancel"):
			return a.changeQueue(cmd.Context(), protocol.CancelPrompt, session, *cancel)
		case *asJSON:
			return printJSON(session.Queue)
		case len(session.Queue) == 0:
			say("Nothing is queued.")
			return nil
		}
		rows := [][]string{{"PROMPT", "STATE", "FROM", "TEXT"}}
		for _, prompt := range session.Queue {
			state := "queued"
			if prompt.Paused {
				state = "paused"
			}
			rows = append(rows, []string{prompt.ID, state, prompt.By.Name, plain.Short(prompt.Body.Text, 80)})
		}
		return printTable(rows)
	}
	return cmd
}

func (a *app) changeQueue(ctx context.Context, op protocol.Op[protocol.PromptArgs, protocol.None], session protocol.Session, which string) error {
	ids := []string{which}
	if which == everyPrompt {
		ids = nil
		for _, prompt := range session.Queue {
			ids = append(ids, prompt.ID)
		}
	}
	for _, id := range ids {
		if _, err := call(ctx, a, op, protocol.PromptArgs{Session: session.ID, Prompt: id}); err != nil {
			return err
		}
	}
	return nil
}
