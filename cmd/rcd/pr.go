package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

func init() { register(newPullRequest, newDraft) }

func newPullRequest(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pr ID",
		Short: "Push a session's branch and open a pull request with gh, see how that stands, or merge it",
		Args:  cobra.ExactArgs(1),
	}
	var request protocol.PullRequestArgs
	cmd.Flags().StringVar(&request.Title, "title", "", "its title (default: the session's)")
	cmd.Flags().StringVar(&request.Body, "body", "", "its description")
	cmd.Flags().BoolVar(&request.Draft, "draft", false, "open it as a draft")
	status := cmd.Flags().Bool("status", false, "push nothing, and show its checks, reviews and state")
	send := cmd.Flags().String("send", "",
		"push nothing, and give the agent `WHAT` it has: checks, comments, or outside for those with no write access")
	merge := cmd.Flags().Bool("merge", false, "push nothing, and merge it on the forge at the session's last commit")
	method := cmd.Flags().String("method", "",
		"with --merge, the `WAY`: squash, merge or rebase (default: the first that the repository allows)")
	for _, opening := range []string{"title", "body", "draft"} {
		cmd.MarkFlagsMutuallyExclusive("status", "send", "merge", opening)
	}
	asJSON := jsonFlag(cmd)
	yes := yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case *status:
			return a.showPullRequest(cmd.Context(), args[0], *asJSON)
		case *asJSON:
			return protocol.Errorf(protocol.CodeInvalid, "only the status comes as JSON").Fix("add --status")
		case *merge:
			confirmed := func(confirm string) protocol.MergePullArgs {
				return protocol.MergePullArgs{Session: args[0], Method: strings.ToLower(*method), Confirm: confirm}
			}
			_, err = change(cmd.Context(), a, protocol.MergePullRequest, *yes, confirmed)
			return err
		case *method != "":
			return protocol.Errorf(protocol.CodeInvalid, "only a merge has a method").Fix("add --merge")
		case cmd.Flags().Changed("send"):
			what := protocol.Feedback(strings.ToLower(*send))
			_, err = change(cmd.Context(), a, protocol.SendFeedback, *yes, func(confirm string) protocol.FeedbackArgs {
				return protocol.FeedbackArgs{Session: args[0], What: what, Confirm: confirm}
			})
			return err
		}
		confirmed := func(confirm string) protocol.PullRequestArgs {
			request.Session, request.Confirm = args[0], confirm
			return request
		}
		_, err = change(cmd.Context(), a, protocol.OpenPullRequest, *yes, confirmed)
		return err
	}
	return cmd
}

func (a *app) showPullRequest(ctx context.Context, session string, asJSON bool) error {
	p, err := call(ctx, a, protocol.RefreshPullRequest, protocol.SessionArgs{Session: session})
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(p)
	}
	lines := []string{p.Title, p.URL, p.Summary}
	offer := func(when bool, what string, command ...string) {
		if when {
			lines = append(lines, what+": "+a.commandLine(command...))
		}
	}
	if p.State == protocol.PullOpen {
		for _, failure := range p.Checks.Failures {
			lines = append(lines, "  failed: "+failure.Name+" "+failure.URL)
		}
		if p.Mending {
			lines = append(lines, fmt.Sprintf("The checks are being mended unasked, in try %d.", p.Tries))
		}
		offer(!p.Behind && !p.Draft && p.Checks.Failed+p.Checks.Running == 0, "Merge it", "pr", session, "--merge")
		offer(p.Behind, "Take in what someone else has pushed", "pull", session)
		offer(p.Checks.Failed > 0 && !p.Checks.Sent, "Give the agent the failures", "pr", session, "--send", "checks")
		offer(p.Comments > 0, "Give the agent the comments", "pr", session, "--send", "comments")
		offer(p.Outside > 0, "Read those by people with no write access", "pr", session, "--send", "outside")
	}
	offer(p.State == protocol.PullMerged, "Move the session to the trash", "rm", session)
	_, err = fmt.Println(plain.Text(strings.Join(lines, "\n")))
	return err
}

func newDraft(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "draft ID",
		Short: "Have the agent draft a commit message, outside any turn, and print it",
		Args:  cobra.ExactArgs(1),
	}
	var draft protocol.DraftArgs
	cmd.Flags().BoolVar(&draft.PullRequest, "pr", false, "draft a pull request's title and description instead")
	cmd.Flags().BoolVar(&draft.Squash, "squash", false, "describe all of the work, not only what is uncommitted")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		draft.Session = args[0]
		drafted, err := call(cmd.Context(), a, protocol.DraftText, draft)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(drafted)
		}
		_, err = fmt.Println(plain.Text(strings.TrimSpace(drafted.Title + "\n\n" + drafted.Body)))
		return err
	}
	return cmd
}

func newWorkspaceMend(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mend [DIR]",
		Short: "Show or choose how often a pull request's failed checks are fixed and pushed unasked",
		Args:  cobra.MaximumNArgs(1),
	}
	tries := cmd.Flags().Int("tries", 0,
		fmt.Sprintf("allow `N` tries for each pull request, from 0 to %d", protocol.MaxTries))
	cmd.RunE = func(cmd *cobra.Command, words []string) (err error) {
		dir := strings.Join(words, "")
		if a.machine == "" {
			dir, err = filepath.Abs(dir)
		}
		if err == nil && cmd.Flags().Changed("tries") {
			_, err = call(cmd.Context(), a, protocol.SetMending, protocol.Mending{Dir: dir, Tries: *tries})
		}
		if err != nil {
			return err
		}
		mending, err := call(cmd.Context(), a, protocol.GetMending, protocol.DirArgs{Dir: dir})
		if err != nil {
			return err
		}
		text := "Failed checks wait for you."
		if mending.Tries > 0 {
			const format = "Failed checks go to the agent, and its fix is pushed unasked. Tries per pull request: %d."
			text = fmt.Sprintf(format, mending.Tries)
		}
		_, err = fmt.Println(plain.Line(mending.Dir + ": " + text))
		return err
	}
	return cmd
}

// issueFlags are two names for one thing, since issues and pull requests share their numbers.
func issueFlags(cmd *cobra.Command, args *protocol.NewSessionArgs) {
	cmd.Flags().StringVar(&args.Issue, "issue", "", "start from the issue with this `NUMBER` or address")
	cmd.Flags().StringVar(&args.Issue, "pr", "", "start from the pull request with this `NUMBER` or address")
	cmd.MarkFlagsMutuallyExclusive("issue", "pr")
}

// newSession starts a session. If that is refused until a person has seen what would run, it shows that and asks.
func (a *app) newSession(cmd *cobra.Command, args protocol.NewSessionArgs) (protocol.Created, error) {
	for {
		created, err := call(cmd.Context(), a, protocol.NewSession, args)
		refusal, refused := errors.AsType[*protocol.Error](err)
		if !refused || refusal.Advice == nil || refusal.Advice.Trust == nil {
			return created, err
		}
		if args.Trust != "" {
			say("It has changed since it was shown.")
		}
		const lead = "This is by someone with no write access. These would be read, or can run as you:"
		showRuns(lead, refusal.Advice.Trust)
		yes, _ := cmd.Flags().GetBool("yes") // which answers only once
		if (!yes || args.Trust != "") && !answersYes("Trust it, and start? ") {
			return created, refusal.Fix("to go ahead, answer y on a terminal or add --yes")
		}
		args.Trust = refusal.Advice.Trust.Token
	}
}
