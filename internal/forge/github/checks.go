package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/base/pattern"
)

// An Outcome is how far a check got.
type Outcome int

// The outcomes. Unfinished is for a check that a change to the code would not help, such as a cancelled one.
const (
	Unfinished Outcome = iota
	Running
	Passed
	Failed
)

// A Check is a check run or a commit status.
type Check struct {
	ID        int64
	Name, URL string
	Outcome   Outcome
	// Said is what it reported besides its log.
	Said string
	// HasLog is set for a job of GitHub Actions. Other services keep their logs to themselves.
	HasLog bool
}

type checkRun struct {
	ID                       int64
	Name, Status, Conclusion string
	URL                      string `json:"html_url"`
	App                      struct{ Slug string }
	Output                   struct{ Title, Summary, Text string }
}

type status struct {
	ID                          int64
	Context, State, Description string
	URL                         string `json:"target_url"`
}

// outcomes has the conclusions of check runs, and the states of statuses.
var outcomes = map[string]Outcome{
	"success": Passed, "neutral": Passed, "skipped": Passed, "pending": Running,
	"failure": Failed, "error": Failed, "timed_out": Failed, "startup_failure": Failed,
}

// Checks lists the latest run of each check of a commit, by name.
func (c *Client) Checks(ctx context.Context, r Repository, commit string) (checks []Check, cut bool, _ error) {
	path := "repos/" + r.Name + "/commits/" + commit
	type runPage struct {
		Runs []checkRun `json:"check_runs"`
	}
	runs, moreRuns, err := getPages(ctx, c, r.Host, path+"/check-runs", func(p runPage) []checkRun { return p.Runs })
	if err != nil {
		return nil, false, err
	}
	type statusPage struct{ Statuses []status }
	statuses, more, err := getPages(ctx, c, r.Host, path+"/status", func(p statusPage) []status { return p.Statuses })
	if err != nil {
		return nil, false, err
	}
	for _, run := range runs {
		check := Check{
			ID: run.ID, Name: run.Name, URL: WebAddress(run.URL), Outcome: outcomes[run.Conclusion],
			Said:   strings.TrimSpace(run.Output.Title + "\n" + run.Output.Summary + "\n" + run.Output.Text),
			HasLog: run.App.Slug == "github-actions",
		}
		if run.Status != "completed" {
			check.Outcome = Running
		}
		checks = append(checks, check)
	}
	for _, s := range statuses {
		checks = append(checks, Check{
			ID: s.ID, Name: s.Context, URL: WebAddress(s.URL), Outcome: outcomes[s.State], Said: s.Description,
		})
	}
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return checks, moreRuns || more, nil
}

// allowEscapes is what a newer gh asks for before it prints a log with colours. An older one does not know the flag.
const allowEscapes = "--allow-escape-sequences"

var timestamp = pattern.Lazy(`(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?`)

// Log returns the end of a job's log: up to most bytes before its last error. What follows that is only cleaning up.
func (c *Client) Log(ctx context.Context, r Repository, job int64, most int) (string, error) {
	path := fmt.Sprintf("repos/%s/actions/jobs/%d/logs", r.Name, job)
	answer, err := c.request(ctx, r.Host, path)
	if err != nil && strings.Contains(err.Error(), allowEscapes) {
		answer, err = c.request(ctx, r.Host, path, allowEscapes)
	}
	if err != nil {
		return "", err
	}
	log := answer.body.String()
	if at := strings.LastIndex(log, "##[error]"); at >= 0 {
		line, _, _ := strings.Cut(log[at:], "\n")
		log = log[:at+len(line)]
	}
	if len(log) > most {
		log = strings.ToValidUTF8(log[len(log)-most:], "")
		if _, lines, found := strings.Cut(log, "\n"); found {
			log = lines
		}
		log = "…\n" + log
	}
	return timestamp().ReplaceAllString(log, ""), nil
}
