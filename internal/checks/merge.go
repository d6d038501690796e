package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"rcd/internal/execs"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/setups"
	"rcd/internal/worktree"
	"rcd/internal/worktree/site"
)

// maxTrials bounds how often a merge is checked while somebody outside the queue keeps moving its branch.
const maxTrials = 3

// errUntried holds back a merge whose files have not passed the check yet.
var errUntried = errors.New("the merge has not been checked")

// A merge is one session's way through a branch's queue.
type merge struct {
	*Checks
	session  Session
	tree     *worktree.Tree
	settings worktree.Settings
	// trial is the merge as it was last worked out, and passed the tree of the last one that passed.
	trial  worktree.Trial
	passed string
}

// Merge lands a session's commits if the files that would land pass the check. It runs inside the session's job.
func (k *Checks) Merge(
	ctx context.Context, s Session, tree *worktree.Tree, args protocol.MergeArgs,
) (none protocol.Change, _ error) {
	if args.NoCheck || tree.InPlace {
		return tree.Merge(ctx, args)
	}
	settings, err := fileOf(ctx, s.Record())
	if err == nil && settings.Check == "" && args.Into != "" {
		settings, err = tree.CheckSettingsOn(ctx, args.Into)
	}
	settings.Check = cmp.Or(settings.Check, ownCheck(k.Workspaces, tree.Workspace))
	m := &merge{Checks: k, session: s, tree: tree, settings: settings}
	answered, allowed := k.consent(s.Record(), settings.Check)
	switch {
	case err != nil:
		return m.unreadable(err), nil
	case settings.Check == "", answered && !allowed:
		return tree.Merge(ctx, args)
	case !answered:
		answer := protocol.CheckAnswer{Command: settings.Check, Allowed: true}
		if ask := worktree.Ask(protocol.CheckQuestion, []string{settings.Check}, args.Confirm); ask != nil {
			return protocol.Change{Ask: ask}, nil
		}
		if err := k.keepAnswer(tree.Workspace, answer); err != nil {
			return none, err
		}
	}
	defer m.show("")
	return m.queueAndLand(ctx, args)
}

// show says what the merge waits for. If the journal refuses that, the merge is none the worse.
func (m *merge) show(activity string) {
	_ = m.session.Update(func(c *session.Change) error {
		c.Check.Merge = activity
		return nil
	})
}

func (m *merge) queueAndLand(ctx context.Context, args protocol.MergeArgs) (none protocol.Change, _ error) {
	// The session's own check goes first, outside the queue. Its result may make a trial needless.
	leaveFolder, err := m.folders.enter(ctx, m.session.Record().ID, func() { m.show("Merging after its check") })
	if err != nil {
		return none, err
	}
	defer leaveFolder()
	branch := cmp.Or(args.Into, m.tree.BaseBranch)
	leaveQueue, err := m.branches.enter(ctx, m.tree.GitDir+"\x00"+branch, func() {
		m.show("Waiting for earlier merges into " + branch)
	})
	if err != nil {
		return none, err
	}
	defer leaveQueue()
	for trials := 0; ; trials++ {
		landed, err := m.tree.MergeIf(ctx, args, m.admit)
		if landed.Commit != "" {
			landed.Summary += " It passed the check."
		}
		if !errors.Is(err, errUntried) {
			return landed, err
		}
		if trials == maxTrials {
			const format = "%s moved on during each of %d checks, so nothing was merged"
			return none, protocol.Errorf(protocol.CodeConflict, format, m.trial.Branch, maxTrials).
				Fix("merge again when it is quiet")
		}
		result, report, err := m.try(ctx)
		if err != nil {
			return none, err
		}
		if result.State != protocol.CheckPassed {
			return m.refusal(result, report), nil
		}
		m.passed = m.trial.Tree
	}
}

// admit lets exactly those files land that have passed: in a trial, or as the session's own.
func (m *merge) admit(trial worktree.Trial) error {
	if m.trial.Head != "" && m.trial.Head != trial.Head {
		return protocol.Errorf(protocol.CodeConflict, "the session's commits changed while the merge was checked").
			Fix("look at the changes again; nothing was merged")
	}
	m.trial = trial
	own := m.session.Record().Check
	ownPassed := own.Result != nil && own.Result.State == protocol.CheckPassed && own.Result.Command == m.settings.Check
	if trial.Tree == m.passed || ownPassed && trial.Tree == own.Before && trial.Tree == own.After {
		return nil
	}
	return errUntried
}

// try runs the check on the trial. report words a failure for the agent. An error means that the merge was called off.
func (m *merge) try(ctx context.Context) (result protocol.Check, report string, _ error) {
	m.show("Checking the merge into " + m.trial.Branch)
	defer func() { _ = m.tree.DropTrial() }() // the next trial, or the purge, deletes what stays
	preparing, cancel := limit(ctx, m.settings.Timeout.Duration)
	defer cancel()
	checkout, err := m.tree.CheckOutTrial(preparing, m.trial)
	if err == nil {
		result, report, err = m.runIn(ctx, checkout)
	}
	switch {
	case result.State == protocol.CheckPassed:
	case m.Life.Closing():
		return result, "", server.ErrClosing
	case ctx.Err() != nil:
		return result, "", context.Cause(ctx)
	case err != nil:
		result = m.notRun(m.settings.Check, err)
	}
	return result, report, nil
}

func (m *merge) runIn(ctx context.Context, checkout worktree.Tree) (result protocol.Check, report string, _ error) {
	files, err := sealTrial(ctx, *m.tree, m.trial)
	if err != nil {
		return result, "", err
	}
	defer func() { _ = files.root.Close() }()
	setup, err := m.setupDue(ctx)
	if err != nil {
		return result, "", err
	}
	if setup != "" {
		result, report, err = m.run(ctx, checkout, setup)
		if result.State != protocol.CheckPassed {
			return result, report, err
		}
	}
	result, report, err = m.run(ctx, checkout, m.settings.Check)
	if result.State != protocol.CheckPassed {
		return result, report, err
	}
	if rewritten := files.broken(); len(rewritten) > 0 {
		result.State, result.Changed = protocol.CheckUnknown, names(rewritten)
		result.Text = "It passed on other files than those that would land"
	}
	return result, report, err
}

// setupDue returns the setup command if the merge has other dependencies than the session, whose installed ones the
// trial has copies of. Otherwise it is not run again, since a setup may be slow, or reset the session's database.
func (m *merge) setupDue(ctx context.Context) (string, error) {
	changed, err := site.Site(*m.tree).Repo().Changed(ctx, m.trial.Head, m.trial.Tree, "")
	if err != nil || !slices.ContainsFunc(changed.Sorted(), setups.ListsDependencies) {
		return "", err
	}
	settings, err := m.Setups.Settings(*m.tree)
	return settings.Setup, err
}

// run runs one command in the trial's checkout.
func (m *merge) run(
	ctx context.Context, checkout worktree.Tree, command string,
) (result protocol.Check, report string, _ error) {
	limited, cancel := limit(ctx, m.settings.Timeout.Duration)
	defer cancel()
	script := m.script(m.session.Record(), checkout, command)
	script.By = protocol.Actor{Name: "the merge into " + m.trial.Branch}
	script.Begin = func(c *session.Change, _ string) error {
		if _, allowed := m.consent(c.Record, m.settings.Check); !allowed {
			return errors.New("the consent to it was taken back")
		}
		return nil
	}
	script.End = func(ended execs.Ended) func(*session.Change) {
		result, report = m.resultOf(limited, ended), ended.Report()
		return func(*session.Change) {}
	}
	err := m.Execs.RunScript(limited, m.session, script)
	return result, report, err
}

// unreadable is a refusal, and not an error, so that every client offers to merge without the check.
func (m *merge) unreadable(cause error) protocol.Change {
	refusal := m.refusal(m.notRun("", cause), "")
	refusal.Summary = "The check's settings in " + m.tree.Workspace + " cannot be read, so nothing was merged."
	refusal.Conflict.Prompt = "The project's .rcd.toml cannot be read: " + protocol.WithRemedy(cause) +
		"\n\nIf git tracks that file, correct it and commit that. It counts once it has been merged without the check."
	return refusal
}

// refusal words a merge that did not pass as a conflict, which is what every client knows to hand to the agent.
func (m *merge) refusal(result protocol.Check, report string) protocol.Change {
	m.Counters.Inc(countMergesRefused)
	branch := cmp.Or(m.trial.Branch, m.tree.BaseBranch)
	summary := fmt.Sprintf("The merge into %s has no result from the check, so nothing was merged.", branch)
	prompt := fmt.Sprintf("Merge %s into this branch, bring its dependencies up to date, and commit that.", branch)
	switch {
	case result.Changed != "":
		summary = fmt.Sprintf("The check rewrote %s, which %s would get as it was before, so nothing was merged.",
			result.Changed, branch)
		prompt = fmt.Sprintf("The project's check rewrites tracked files when this branch's commits are merged into "+
			"%s: %s. Merge %[1]s into this branch, run the check, and commit what it changes. "+
			"The command was:\n\n%[3]s", branch, result.Changed, report)
	case result.State == protocol.CheckFailed:
		summary = fmt.Sprintf("The check fails on what %s would become, so nothing was merged.", branch)
		prompt = fmt.Sprintf("The project's check fails when this branch's commits are merged into %s. "+
			"Merge %[1]s into this branch, fix the cause without weakening the check, and commit the result. "+
			"The command was:\n\n%s", branch, report)
	}
	return protocol.Change{
		Summary: summary, Check: &result, Conflict: &protocol.Conflict{Files: []string{}, Prompt: prompt},
	}
}
