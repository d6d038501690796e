package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/transcript"
)

func init() { register(newAnswer) }

func newAnswer(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "answer APPROVAL [ANSWER...]",
		Short: "Answer an agent's questions",
		Long: `Answer an agent's questions, with one ANSWER for each: an option's number or label,
several between commas, or your own words. With none, on a terminal, rcd asks them,
and a session's ID also works. To leave them unanswered, use rcd deny.`,
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeSession,
		RunE: func(cmd *cobra.Command, args []string) error {
			typed := args[1:]
			asks := len(typed) == 0 && console.Interactive(os.Stdin, os.Stderr)
			approval, err := a.findQuestions(cmd.Context(), args[0], asks)
			if err != nil {
				return err
			}
			if asks {
				typed = askQuestions(approval.Questions)
			}
			verdict := protocol.DecideArgs{
				Approval: approval.ID, Verdict: protocol.Reply, Answers: make([][]string, len(typed)),
			}
			for i, question := range approval.Questions[:min(len(typed), len(approval.Questions))] {
				verdict.Answers[i] = transcript.ReadAnswer(question, typed[i])
			}
			_, err = call(cmd.Context(), a, protocol.Decide, verdict)
			return err
		},
	}
}

// openApproval looks up an open approval by its id, or by the code that attach shows. If there is none it returns one
// with only the ID set, so that the verdict is still sent and the daemon says why it fails.
func (a *app) openApproval(ctx context.Context, name string) (protocol.Approval, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	list, err := call(ctx, a, protocol.ListSessions, protocol.ListArgs{Recent: true})
	if err != nil {
		return protocol.Approval{}, err
	}
	return namedApproval(list.Sessions, name)
}

func namedApproval(sessions []protocol.Session, name string) (protocol.Approval, error) {
	var named []protocol.Approval
	alsoSession := false
	for _, session := range sessions {
		alsoSession = alsoSession || session.Slug == name || strings.HasPrefix(session.ID, name)
		for _, open := range session.Approvals {
			if open.ID == name || transcript.Code(open) == name {
				named = append(named, open)
			}
		}
	}
	switch {
	case len(named) == 0:
		return protocol.Approval{ID: name}, nil
	case len(named) > 1 || alsoSession:
		return protocol.Approval{}, protocol.Errorf(protocol.CodeAmbiguous,
			"%s is the code of a request, and also names another or a session", name).
			Fix("give the approval's own id, which rcd ls shows")
	}
	return named[0], nil
}

func (a *app) findQuestions(ctx context.Context, name string, orSession bool) (protocol.Approval, error) {
	approval, err := a.openApproval(ctx, name)
	if err != nil || approval.Session != "" || !orSession {
		return approval, err
	}
	// If name is no session either, the daemon refuses the verdict.
	session, _ := call(ctx, a, protocol.GetSession, protocol.SessionArgs{Session: name})
	isQuestion := func(open protocol.Approval) bool { return open.Kind == protocol.AskQuestion }
	if i := slices.IndexFunc(session.Approvals, isQuestion); i >= 0 {
		return session.Approvals[i], nil
	}
	return approval, nil
}

func askQuestions(questions []protocol.Question) (typed []string) {
	for _, question := range questions {
		line, _ := askLine(transcript.Question(question) + "Your answer: ") // the daemon refuses an empty answer
		typed = append(typed, line)
	}
	return typed
}
