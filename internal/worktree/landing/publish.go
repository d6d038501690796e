package landing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
)

// Push sends the worktree's branch to its remote. It never forces. Given a commit, it sends that and no other.
func Push(ctx context.Context, t site.Site, commit, confirm string) (result protocol.Change, err error) {
	err = cmp.Or(needBranch(t), t.Check())
	if err != nil {
		return result, err
	}
	g := t.Work()
	branch, err := g.Branch(ctx)
	if err != nil {
		return result, err
	}
	if branch == "" {
		return result, errDetached(t)
	}
	if branch == t.BaseBranch {
		const message = "the worktree has switched to the base branch, %s"
		return result, protocol.Errorf(protocol.CodeConflict, message, branch).
			Fix("ask the agent to switch back to %s", t.Branch)
	}
	remote, err := pickRemote(ctx, t, branch)
	if err != nil {
		return result, err
	}
	v, err := review.OpenSurvey(ctx, t)
	if err != nil {
		return result, err
	}
	defer v.Store.Close()
	if commit != "" && commit != v.Now.Head {
		return result, protocol.Errorf(protocol.CodeConflict, "%s has just got another commit", branch)
	}
	hooks, err := sessionHooks(ctx, v)
	if err != nil {
		return result, err
	}
	committed, err := t.Stored().Changes(ctx, v.From, cmp.Or(v.Now.Head, v.From), "")
	if err != nil {
		return result, err
	}
	pointers, err := pointerDoubts(ctx, t, committed)
	if err != nil {
		return result, err
	}
	buried, err := buriedDoubts(ctx, v, "--remotes="+remote, cmp.Or(v.Marks.BaseTip, t.Base))
	if err != nil {
		return result, err
	}
	v.Store.Close() // a push may take minutes, and a review should not wait for it
	result.Ask = v.Ask("Push all the same?", slices.Concat(pointers, buried, hooks.doubts), confirm)
	if result.Ask != nil {
		return result, nil
	}
	result.Warning, err = leftOut(ctx, v)
	if err != nil {
		return result, err
	}
	result.Summary = "Pushed " + branch + " to " + remote + "."
	refspec := cmp.Or(commit, git.Heads+branch) + ":" + git.Heads + branch
	if t.Confined() {
		return result, pushConfined(ctx, t, hooks, remote, refspec)
	}
	err = hooks.in(g.As(t.Job())).Run(ctx, "push", "--set-upstream", "--", remote, refspec)
	return result, err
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
