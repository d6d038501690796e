package forge

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/consent"
	"rcd/internal/worktree"
)

// This file has the two moves of a try that touch the files, and the setting that allows them.

func (f *Forge) getMending(_ *server.Call, args protocol.DirArgs) (protocol.Mending, error) {
	w, err := f.Find(args.Dir)
	return protocol.Mending{Dir: w.Dir, Tries: f.Workspaces.Tries(w.Dir)}, err
}

func (f *Forge) setMending(_ *server.Call, args protocol.Mending) (none protocol.None, _ error) {
	if args.Tries < 0 || args.Tries > protocol.MaxTries {
		return none, protocol.Errorf(protocol.CodeInvalid, "%d is no number of tries", args.Tries).
			Fix("give one from 0 to %d", protocol.MaxTries)
	}
	w, err := f.Find(args.Dir)
	if err != nil {
		return none, err
	}
	if err := f.Workspaces.CheckOpen(w.Dir); err != nil {
		return none, err
	}
	return none, f.Workspaces.Change(func(agreed *consent.Record) { agreed.PutTries(w.Dir, args.Tries) })
}

// beginMend gives the failures to the agent, unless the fix's push would take other work along.
func (f *Forge) beginMend(ctx context.Context, s Session, r *session.Record) error {
	why, err := differsFromPull(ctx, s, r.Pull)
	if err != nil && ctx.Err() == nil {
		why = "the session's files cannot be read: " + protocol.Reason(err)
	}
	if why != "" {
		return conclude(s, r, alarm, why)
	}
	report, err := f.reportFailures(ctx, r)
	if err != nil {
		return err
	}
	if report.head != r.Pull.Head || !slices.Equal(report.checks.Failures, r.Pull.Checks.Failures) {
		return f.poll(ctx, s, false)
	}
	prompt := report.prompt + "\n\nDo not push. Your changes are committed and pushed when your turn ends."
	err = s.Resume(asJudged(r, func(c *session.Change) error {
		if c.Edits != r.Edits || c.InTurn() || c.Job != "" || len(c.Queue) > 0 {
			return errReplaced
		}
		applyBegin(c, prompt)
		return nil
	}))
	if err != nil && !errors.Is(err, errReplaced) && !f.Life.Closing() {
		return conclude(s, r, alarm, protocol.Reason(err))
	}
	return err
}

func applyBegin(c *session.Change, prompt string) {
	p := c.Pull
	p.Tries++
	p.Tried, p.Judged, p.Checks.Sent, p.News = p.Head, true, true, nil
	p.Mend = &session.Mend{Turns: c.Turns()}
	c.Enqueue(prompt, nil, mender)
	c.Sync()
}

// differsFromPull says how the session's files are not those that the forge has checked, if they are not.
func differsFromPull(ctx context.Context, s Session, p *session.Pull) (string, error) {
	tree, err := s.Tree()
	if err != nil {
		return "", err
	}
	head, branch, err := tree.Head(ctx)
	if err != nil {
		return "", err
	}
	review, err := tree.Review(ctx, 0)
	switch {
	case err != nil:
		return "", err
	case branch != p.Branch:
		return "the session is on another branch", nil
	case !tree.Has(ctx, p.Head):
		return "someone else has pushed to it", nil
	case head != p.Head || review.Uncommitted > 0 || review.Merging:
		return "the session has work that is not pushed", nil
	}
	return "", nil
}

// pushFix commits and pushes what the agent has done. It is one job, so that no turn can add to that meanwhile.
// After a crash it simply runs again: it then finds less to commit, or nothing to push.
func (f *Forge) pushFix(ctx context.Context, s Session, r *session.Record) error {
	if err := f.poll(ctx, s, false); err != nil { // it may have been merged, or pushed to, during the turn
		return err
	}
	var why, commit string
	var began bool
	job := session.Job{Kind: session.JobCommit}
	job.Eligible = func(now *session.Record) error {
		if !now.WatchesPull() || now.Pull.Mend == nil || now.Turns() != r.Turns() || len(now.Queue) > 0 {
			return errReplaced
		}
		r = now
		return nil
	}
	job.Do = func(jobCtx context.Context) (err error) {
		began = true
		commit, why, err = land(jobCtx, s, r.Pull)
		if err != nil && ctx.Err() == nil && !f.Life.Closing() {
			why, err = "was not pushed: "+plain.Short(protocol.WithRemedy(err), maxTrouble), nil
		}
		return err
	}
	job.Then = func(c *session.Change) {
		switch {
		case c.Pull.Mend == nil: // it has been closed meanwhile
		case why != "":
			applyEnding(c, hold, c.Mask(why))
		default:
			applyPush(c, commit)
		}
	}
	err := s.RunJob(ctx, job)
	if err != nil && !began && s.Record() != r { // a turn or a job got in first
		return errReplaced
	}
	return err
}

func applyPush(c *session.Change, commit string) {
	p := c.Pull
	p.Mend = &session.Mend{Pushed: c.Now, Turns: c.Turns()}
	const format = "Pushed the agent's fix, %.7s, to pull request #%d with nobody asked. That was try %d."
	c.Notice(protocol.LevelInfo, fmt.Sprintf(format, commit, p.Number, p.Tries))
}

// land returns the commit that it has pushed, or else why a person must look first.
func land(ctx context.Context, s Session, p *session.Pull) (commit, why string, _ error) {
	tree, err := s.Tree()
	if err != nil {
		return "", "", err
	}
	if _, branch, err := tree.Head(ctx); err != nil || branch != p.Branch {
		return "", "waits for your review, since the agent has left the branch", err
	}
	if ask, err := commitFix(ctx, tree, p); err != nil || ask != nil {
		return "", waitsOn(ask), err
	}
	commit, _, err = tree.Head(ctx)
	if err != nil {
		return "", "", err
	}
	changed, err := tree.ChangedBetween(ctx, p.Tried, commit)
	if err != nil {
		return "", "", err
	}
	switch configuration := slices.IndexFunc(changed, configuresCI); {
	case commit == p.Head && commit != p.Tried: // it was pushed just before a crash
		return commit, "", nil
	case len(changed) == 0:
		return "", "was not made: the agent changed nothing", nil
	case p.Head != p.Tried:
		return "", "waits for your review, since someone else has pushed meanwhile", nil
	case configuration >= 0:
		name := plain.Short(changed[configuration], maxName)
		return "", "waits for your review, since it changes CI's configuration in " + name, nil
	}
	pushed, err := tree.PushAt(ctx, commit, "")
	return commit, waitsOn(pushed.Ask), err
}

// commitFix commits what is uncommitted, unless that raises a question.
func commitFix(ctx context.Context, tree worktree.Tree, p *session.Pull) (*protocol.Consent, error) {
	review, err := tree.Review(ctx, 0)
	if err != nil || review.Uncommitted == 0 && !review.Merging {
		return nil, err
	}
	message := fmt.Sprintf("Fix the failed checks of %.7s", p.Tried)
	if p.Head == p.Tried && p.Checks.Failed > 0 {
		message += "\n\nThey were: " + failureNames(p.Checks) + "."
	}
	committed, err := tree.Commit(ctx, protocol.CommitArgs{Message: message, State: review.State})
	return committed.Ask, err
}

// waitsOn words a question that only a person can answer. It returns "" for none.
func waitsOn(ask *protocol.Consent) string {
	if ask == nil {
		return ""
	}
	return "waits for your review, since " + doubtsOf(ask)
}

func doubtsOf(ask *protocol.Consent) string {
	if ask == nil {
		return ""
	}
	return plain.Short(strings.Join(ask.Lines, "; "), maxTrouble)
}

// A change to one of these can make a check pass without mending anything, or run with the secrets that CI holds.
// ciFolders count at any depth, and ciFiles are patterns for a file's name.
var (
	ciFolders = []string{
		".github", ".gitlab", ".gitea", ".forgejo", ".circleci", ".buildkite", ".woodpecker", ".semaphore", ".teamcity",
		".tekton", ".azure-pipelines", ".jenkins", ".ci", "ci",
	}
	ciFiles = []string{
		"action.y*ml", "*.gitlab-ci.y*ml", "jenkinsfile*", ".travis.yml", "azure-pipelines*", "bitbucket-pipelines.yml",
		".drone.*", ".woodpecker.*", "*appveyor.yml", "cloudbuild*", "buildspec*", ".cirrus.*", "*codecov.y*ml",
		"bitrise.yml", "codemagic.yaml", "netlify.toml", "vercel.json", ".pre-commit-config.y*ml", ".gitmodules",
		".rcd.toml",
	}
)

func configuresCI(changed string) bool {
	parts := strings.Split(strings.ToLower(changed), "/")
	matchesName := func(pattern string) bool {
		matches, _ := path.Match(pattern, parts[len(parts)-1]) // the patterns are well-formed
		return matches
	}
	isCIFolder := func(part string) bool { return slices.Contains(ciFolders, part) }
	return slices.ContainsFunc(parts, isCIFolder) || slices.ContainsFunc(ciFiles, matchesName)
}
