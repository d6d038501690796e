package landing

import (
	"cmp"
	"context"
	"os/exec"
	"slices"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree/child"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
)

// Push sends the worktree's branch to its remote. It never forces.
func Push(ctx context.Context, t site.Site, confirm string) (protocol.Change, error) {
	result, _, err := push(ctx, t, confirm)
	return result, err
}

func push(ctx context.Context, t site.Site, confirm string) (result protocol.Change, branch string, err error) {
	err = cmp.Or(needBranch(t), t.Check())
	if err != nil {
		return result, "", err
	}
	g := t.Work()
	branch, err = g.Branch(ctx)
	if err != nil {
		return result, "", err
	}
	if branch == "" {
		return result, "", errDetached(t)
	}
	if branch == t.BaseBranch {
		const message = "the worktree has switched to the base branch, %s"
		return result, "", protocol.Errorf(protocol.CodeConflict, message, branch).
			Fix("ask the agent to switch back to %s", t.Branch)
	}
	remote, err := pickRemote(ctx, t, branch)
	if err != nil {
		return result, "", err
	}
	v, err := review.OpenSurvey(ctx, t)
	if err != nil {
		return result, "", err
	}
	defer v.Store.Close()
	hooks, err := sessionHooks(ctx, v)
	if err != nil {
		return result, "", err
	}
	committed, err := t.Stored().Changes(ctx, v.From, cmp.Or(v.Now.Head, v.From), "")
	if err != nil {
		return result, "", err
	}
	pointers, err := pointerDoubts(ctx, t, committed)
	if err != nil {
		return result, "", err
	}
	v.Store.Close() // a push may take minutes, and a review should not wait for it
	result.Ask = v.Ask("Push all the same?", append(pointers, hooks.doubts...), confirm)
	if result.Ask != nil {
		return result, "", nil
	}
	result.Warning, err = leftOut(ctx, v)
	if err != nil {
		return result, "", err
	}
	result.Summary = "Pushed " + branch + " to " + remote + "."
	refspec := git.Heads + branch + ":" + git.Heads + branch
	if t.Confined() {
		return result, branch, pushConfined(ctx, t, hooks, remote, branch)
	}
	err = hooks.in(g.As(t.Job())).Run(ctx, "push", "--set-upstream", "--", remote, refspec)
	return result, branch, err
}

// pickRemote picks as git push does, and else takes the base branch's or the only one.
func pickRemote(ctx context.Context, t site.Site, branch string) (string, error) {
	g := t.Work()
	for _, key := range []string{
		"branch." + branch + ".pushRemote", "remote.pushDefault",
		"branch." + branch + ".remote", "branch." + t.BaseBranch + ".remote",
	} {
		if remote, err := g.Lookup(ctx, "config", "--get", key); err != nil || remote != "" && remote != "." {
			return remote, err
		}
	}
	out, err := g.Output(ctx, "remote")
	switch remotes := strings.Fields(out); {
	case err != nil:
		return "", err
	case slices.Contains(remotes, "origin"):
		return "origin", nil
	case len(remotes) == 1:
		return remotes[0], nil
	}
	return "", protocol.Errorf(protocol.CodeNotFound, "the repository has no remote to push to").
		Fix("add one named origin, or set remote.pushDefault")
}

// PullRequest pushes, then asks gh to open a pull request against the base branch.
func PullRequest(ctx context.Context, t site.Site, args protocol.PullRequestArgs) (protocol.Change, error) {
	if _, err := exec.LookPath("gh"); err != nil {
		return protocol.Change{}, protocol.Errorf(protocol.CodeUnavailable, "gh is not on rcd's PATH").
			Fix("install the GitHub CLI, or run rcd push %s and open the pull request in a browser", t.Slug).
			Offer(protocol.StepPush)
	}
	result, branch, err := push(ctx, t, args.Confirm)
	if err != nil || result.Ask != nil {
		return result, err
	}
	argv := []string{"gh", "pr", "create", "--head=" + branch, "--title=" + args.Title, "--body-file=-"}
	if t.BaseBranch != "" {
		argv = append(argv, "--base="+t.BaseBranch)
	}
	if args.Draft {
		argv = append(argv, "--draft")
	}
	stdout, stderr := plain.Tail{Limit: git.MaxTail}, plain.Tail{Limit: git.MaxTail}
	err = child.Spec{
		Argv: argv, Dir: t.Outside().Dir, Env: child.Unattended(), Job: t.Job(),
		Stdin: args.Body, Stdout: &stdout, Stderr: &stderr,
	}.Run(ctx)
	if err != nil {
		return result, protocol.Errorf(protocol.CodeFailed, "%s is pushed, but gh opened no pull request: %s",
			branch, cmp.Or(stderr.String(), protocol.Reason(err)))
	}
	for _, word := range strings.Fields(stdout.String()) {
		if strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://") {
			result.URL = word
		}
	}
	result.Summary = "Opened a pull request for " + branch + "."
	return result, nil
}
