package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

func init() { register(newSchedule) }

func newSchedule(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "schedule", Short: "Start sessions at set times"}
	cmd.AddCommand(newAddSchedule(a), newListSchedules(a), newRunSchedule(a),
		a.scheduleCommand("pause", "Start no more runs until resumed", protocol.PauseSchedule),
		a.scheduleCommand("resume", "Let paused schedules run again", protocol.ResumeSchedule),
		a.scheduleCommand("rm", "Remove schedules; the sessions of their runs stay", protocol.RemoveSchedule))
	return cmd
}

func newAddSchedule(a *app) *cobra.Command {
	var args protocol.AddScheduleArgs
	cmd := &cobra.Command{
		Use:   "add (--cron EXPR | --at TIME) PROMPT",
		Short: "Add a schedule and print its id",
		Long: "Add a schedule and print its id. Each run is a new session, as rcd new would start it.\n" +
			"Times are on the machine's clock. A PROMPT of - is read from standard input.",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&args.Cron, "cron", "", "run whenever `EXPR` matches, such as '30 2 * * mon-fri' or @daily")
	cmd.Flags().StringVar(&args.At, "at", "", "run once at `TIME`: 23:30, '2030-01-31 23:30', or RFC 3339")
	flags := addNewFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, words []string) (err error) {
		if (args.Cron == "") == (args.At == "") {
			return protocol.Errorf(protocol.CodeInvalid, "a schedule needs either --cron or --at").
				Fix("for example: rcd schedule add --cron '30 2 * * *' PROMPT")
		}
		if err := checkQuoting(args, words); err != nil {
			return err
		}
		args.New, err = flags.resolve(cmd.Context(), a, words)
		if err != nil {
			return err
		}
		added, err := call(cmd.Context(), a, protocol.AddSchedule, args)
		if err != nil {
			return err
		}
		if _, err := fmt.Println(plain.Line(added.ID)); err != nil {
			return err
		}
		say("The first run is at " + machineTime(cmp.Or(added.Next, added.At)) + ". " + runsOn(added.New))
		return nil
	}
	return cmd
}

var halfOfDay = pattern.Lazy(`(?i)^[ap]\.?m\.?$`)

// checkQuoting refuses a time that the shell has split, since the rest of it would become the start of the prompt.
func checkQuoting(args protocol.AddScheduleArgs, words []string) error {
	if len(words) < 2 {
		return nil
	}
	if len(strings.Fields(args.Cron)) == 1 && !strings.HasPrefix(args.Cron, "@") {
		return protocol.Errorf(protocol.CodeInvalid, "--cron got only %q", args.Cron).
			Fix("put the whole expression in quotes: --cron '30 2 * * *'")
	}
	afterQuoted := strings.Contains(words[len(words)-1], " ") && !strings.Contains(words[0], " ")
	if afterQuoted || halfOfDay().MatchString(words[0]) {
		return protocol.Errorf(protocol.CodeInvalid, "%q could be a part of the time or of the prompt", words[0]).
			Fix("put each in quotes of its own: --at '7:30 pm' 'fix the tests'")
	}
	return nil
}

// runsOn says what a schedule's runs start from, and what holds them in.
func runsOn(n protocol.NewSessionArgs) string {
	place := "Runs work in the checkout itself"
	if n.Base != "" {
		place = "Runs start from " + n.Base
	} else if n.Branch != "" {
		place = "It works on " + n.Branch
	}
	return place + ", " + cmp.Or(sandboxOf(n), "not confined") + "."
}

func sandboxOf(n protocol.NewSessionArgs) string {
	switch {
	case n.Confined:
		return "confined"
	case n.Sandboxed:
		return "sandboxed"
	}
	return ""
}

// machineTime shows a time as the machine's clock does, with the offset if this computer's differs.
func machineTime(at time.Time) string {
	const layout = "Mon 2006-01-02 15:04"
	if at.Format(layout) == at.Local().Format(layout) {
		return at.Format(layout)
	}
	return at.Format(layout + " -07:00")
}

func newListSchedules(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "ls [SCHEDULE]", Short: "List the schedules, or the latest runs of one", Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeSchedule,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			return a.listRuns(cmd.Context(), args[0], *asJSON)
		}
		list, err := call(cmd.Context(), a, protocol.ListSchedules, protocol.None{})
		if err != nil {
			return err
		}
		return printList(list.Schedules, *asJSON, scheduleRows, "There are none. Add one with: rcd schedule add")
	}
	return cmd
}

func scheduleRows(schedules []protocol.Schedule) [][]string {
	const titleWidth = 40
	rows := [][]string{{"ID", "WHEN", "NEXT", "LAST", "WORKSPACE", "BASE", "SANDBOX", "TITLE"}}
	for _, s := range schedules {
		next, last := "-", "-"
		if s.Paused {
			next = "paused"
		} else if !s.Next.IsZero() {
			next = machineTime(s.Next)
		}
		if len(s.Runs) > 0 {
			last = string(s.Runs[len(s.Runs)-1].Outcome)
		}
		rows = append(rows, []string{
			s.ID, cmp.Or(s.Cron, "once"), next, last, filepath.Base(s.New.Dir),
			cmp.Or(s.New.Base, s.New.Branch, "-"), cmp.Or(sandboxOf(s.New), "-"), plain.Short(s.Title, titleWidth),
		})
	}
	return rows
}

func (a *app) listRuns(ctx context.Context, name string, asJSON bool) error {
	list, err := call(ctx, a, protocol.ListSchedules, protocol.None{})
	if err != nil {
		return err
	}
	matching := slices.DeleteFunc(list.Schedules, func(s protocol.Schedule) bool {
		return !strings.HasPrefix(s.ID, strings.ToLower(name))
	})
	if len(matching) != 1 {
		return protocol.Errorf(protocol.CodeNotFound, "%q matches %d schedules", name, len(matching)).
			Fix("list them with: rcd schedule ls")
	}
	return printList(matching[0].Runs, asJSON, runRows, "It has not run yet.")
}

func runRows(runs []protocol.ScheduledRun) [][]string {
	rows := [][]string{{"TIME", "OUTCOME", "SESSION", "ANSWER"}}
	for _, r := range runs {
		rows = append(rows, []string{machineTime(r.At), string(r.Outcome), cmp.Or(r.Session, "-"), cmp.Or(r.Text, "-")})
	}
	return rows
}

func newRunSchedule(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "run SCHEDULE", Short: "Start a run now, and print its session's id", Args: cobra.ExactArgs(1),
		ValidArgsFunction: a.completeSchedule,
		RunE: func(cmd *cobra.Command, args []string) error {
			created, err := call(cmd.Context(), a, protocol.RunSchedule, protocol.ScheduleArgs{Schedule: args[0]})
			if err != nil {
				return err
			}
			return printCreated(created)
		},
	}
}

func (a *app) scheduleCommand(name, short string, op protocol.Op[protocol.ScheduleArgs, protocol.None]) *cobra.Command {
	return &cobra.Command{
		Use: name + " SCHEDULE...", Short: short, Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeSchedule,
		RunE: func(cmd *cobra.Command, args []string) error {
			return forEachSession(args, func(schedule string) error {
				_, err := call(cmd.Context(), a, op, protocol.ScheduleArgs{Schedule: schedule})
				return err
			})
		},
	}
}

func (a *app) completeSchedule(
	cmd *cobra.Command, _ []string, _ string,
) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, s := range askToComplete(cmd.Context(), a, protocol.ListSchedules, protocol.None{}).Schedules {
		ids = append(ids, cobra.CompletionWithDesc(s.ID, plain.Line(s.Title)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
