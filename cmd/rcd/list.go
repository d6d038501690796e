package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

func init() { register(newList) }

func newList(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the sessions and their open approvals", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	recent := cmd.Flags().Bool("recent", false,
		fmt.Sprintf("of the stopped and failed sessions, list only the last %d", protocol.RecentSessions))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		sessions, err := a.listSessions(cmd.Context(), protocol.ListArgs{Recent: *recent, Brief: !*asJSON})
		if err != nil {
			return err
		}
		return printList(sessions, *asJSON, sessionRows, "There are no sessions. Start one with: rcd new PROMPT")
	}
	return cmd
}

func (a *app) listSessions(ctx context.Context, args protocol.ListArgs) ([]protocol.Session, error) {
	sessions := []protocol.Session{}
	for args.Paged = true; ; {
		page, err := call(ctx, a, protocol.ListSessions, args)
		sessions = append(sessions, page.Sessions...)
		args.After = page.Next
		if err != nil || page.Next == 0 {
			return sessions, err
		}
	}
}

func sessionRows(sessions []protocol.Session) [][]string {
	const titleWidth, activityWidth = 32, 80
	rows := [][]string{{"ID", "STATE", "AGENT", "SLUG", "TITLE", "ACTIVITY"}}
	for _, s := range sessions {
		var notes []string
		if failure := transcript.Failure(s); failure != "" {
			notes = append(notes, failure)
		}
		for _, approval := range s.Approvals {
			kind := "approval"
			if approval.Kind == protocol.AskQuestion {
				kind = "question"
			}
			notes = append(notes, fmt.Sprintf("%s %s: %s", kind, approval.ID, approval.Summary))
		}
		if len(notes) == 0 && s.Activity != "" {
			notes = append(notes, s.Activity)
		}
		if check := transcript.Check(s); check != "" {
			notes = append(notes, check)
		}
		if s.PullRequest != nil {
			notes = append(notes, "pull request "+s.PullRequest.Summary)
		}
		if s.Limit != nil {
			notes = append(notes, transcript.Limit(*s.Limit))
		}
		if s.Unguarded {
			notes = append(notes, "not asking: mode "+s.PermissionMode)
		}
		if s.Diagnostics != nil && s.Diagnostics.Errors > 0 {
			notes = append(notes, problemsText(s.Diagnostics))
		}
		if len(s.Queue) > 0 {
			notes = append(notes, fmt.Sprintf("%d in the queue", len(s.Queue)))
		}
		row := []string{s.ID, string(s.State), s.Agent, s.Slug, plain.Short(s.Title, titleWidth)}
		if len(notes) == 0 {
			notes = []string{"-"}
		}
		for _, note := range notes {
			rows = append(rows, append(row, plain.Short(note, activityWidth)))
			row = make([]string, len(row)) // further notes go under blank cells
		}
	}
	return rows
}
