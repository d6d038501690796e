package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/worktree/child"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/landing"
	"rcd/internal/worktree/tell"
)

// glanceLimit is the longest that a new session waits for a fetch which nobody asked for.
const glanceLimit = 3 * time.Second

// An Origin is a workspace's checkout, seen before a session is made from it.
type Origin string

// fetching returns a git whose helpers, such as ssh, end with it.
func (o Origin) fetching() git.Command {
	return git.In(string(o)).As(child.Job("fetch." + rand.Text()))
}

// Freshen fetches what a session is about to start from: base, or the checkout's branch if that is empty. It returns
// a warning if the fetch fails, or if base is a local branch that is behind its upstream.
func (o Origin) Freshen(ctx context.Context, base string) (warning string, _ error) {
	g := git.In(string(o))
	remote, err := o.remoteBranch(ctx, base)
	if err != nil {
		return "", err
	}
	if remote.Remote != "" {
		return o.freshenRemote(ctx, remote)
	}
	if base == "" || base == "HEAD" {
		base, err = g.Branch(ctx)
	}
	if err != nil {
		return "", err
	}
	behind, err := o.Lag(ctx, base)
	if behind.Commits > 0 {
		const format = " %s is %s behind %s. Update the session to take that in, or start another from %[3]s."
		warning = fmt.Sprintf(format, base, tell.Count(behind.Commits, "commit"), behind.Upstream)
	}
	return strings.TrimSpace(behind.Warning + warning), err
}

// Lag fetches a local branch's upstream if that is quick, and says how far the branch is behind it.
func (o Origin) Lag(ctx context.Context, branch string) (lag protocol.Lag, _ error) {
	g := git.In(string(o))
	u, err := g.UpstreamOf(ctx, branch)
	if err != nil || u.Remote == "" {
		return lag, err
	}
	lag.Upstream = u.Name()
	if err := landing.Refresh(ctx, o.fetching(), u, glanceLimit); err != nil {
		lag.Warning = landing.Offline(u, err)
	}
	tip, err := g.Commit(ctx, u.Ref)
	if err != nil || tip == "" {
		return lag, err
	}
	lag.Commits, err = g.CountCommits(ctx, tip, []string{git.Heads + branch})
	return lag, err
}

// remoteBranch returns the branch that a name such as origin/main means, unless a local branch or tag has that name.
func (o Origin) remoteBranch(ctx context.Context, name string) (none git.Upstream, _ error) {
	g := git.In(string(o))
	short := strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "remotes/")
	if !strings.Contains(short, "/") || !o.isBranchName(ctx, short) {
		return none, nil
	}
	local, err := g.Refs(ctx, git.Heads+name, "refs/tags/"+name)
	if err != nil || len(local) > 0 {
		return none, err
	}
	remotes, err := g.Words(ctx, "remote")
	for _, remote := range remotes {
		branch, found := strings.CutPrefix(short, remote+"/")
		if !found {
			continue
		}
		if branch == "HEAD" { // which stands for the remote's default branch
			target, err := g.Lookup(ctx, "symbolic-ref", "--quiet", git.Remotes+short)
			if err != nil || target == "" {
				return none, err
			}
			branch = strings.TrimPrefix(target, git.Remotes+remote+"/")
		}
		return git.OnRemote(remote, branch), nil
	}
	return none, err
}

func (o Origin) isBranchName(ctx context.Context, name string) bool {
	return !strings.HasPrefix(name, "-") && git.In(string(o)).Run(ctx, "check-ref-format", git.Heads+name) == nil
}

func (o Origin) freshenRemote(ctx context.Context, u git.Upstream) (warning string, _ error) {
	failure := landing.Refresh(ctx, o.fetching(), u, landing.FetchLimit)
	if failure == nil {
		return "", nil
	}
	known, err := git.In(string(o)).Commit(ctx, u.Ref)
	switch {
	case err != nil:
		return "", err
	case known != "":
		return landing.Offline(u, failure), nil
	case git.IsMissingOnRemote(failure):
		return "", protocol.Errorf(protocol.CodeNotFound, "%s has no branch %q", u.Remote, u.Branch).
			Fix("check its spelling")
	}
	return "", failure
}

// RemoteFor returns the remote whose address ends in a repository's name, such as owner/project, or "" if none does.
func (o Origin) RemoteFor(ctx context.Context, repository string) (string, error) {
	out, err := git.In(string(o)).Output(ctx, "remote", "--verbose")
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if len(fields) < 3 || fields[2] != "(fetch)" {
			continue
		}
		path := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(fields[1]), "/"), ".git")
		if strings.HasSuffix(strings.ReplaceAll(path, ":", "/"), "/"+strings.ToLower(repository)) {
			return fields[0], nil
		}
	}
	return "", err
}

// HasRemote reports whether the repository has any.
func (o Origin) HasRemote(ctx context.Context) (bool, error) {
	out, err := git.In(string(o)).Output(ctx, "remote")
	return strings.TrimSpace(out) != "", err
}

// FetchUpstream fetches what a local branch follows, if it can. A failure is counted.
func (o Origin) FetchUpstream(ctx context.Context, branch string) {
	u, err := git.In(string(o)).UpstreamOf(ctx, branch)
	if err == nil && u.Remote != "" && landing.Refresh(ctx, o.fetching(), u, landing.FetchLimit) != nil {
		tell.Counters.Inc(landing.CountFetchesFailed)
	}
}

// FetchBranch fetches a remote's branch, and returns its commit.
func (o Origin) FetchBranch(ctx context.Context, remote, branch string) (string, error) {
	if !o.isBranchName(ctx, branch) {
		return "", protocol.Errorf(protocol.CodeInvalid, "%q cannot be the name of a local branch", branch).
			Fix("rename it on the remote")
	}
	u := git.OnRemote(remote, branch)
	if err := landing.Refresh(ctx, o.fetching(), u, landing.FetchLimit); err != nil {
		return "", err
	}
	return git.In(string(o)).Commit(ctx, u.Ref)
}

// Track fetches a remote's branch, and makes a local one of the same name that follows it, unless there is one.
// It returns the commit that the local branch is at, and the remote's.
func (o Origin) Track(ctx context.Context, remote, branch string) (ours, theirs string, err error) {
	theirs, err = o.FetchBranch(ctx, remote, branch)
	if err != nil {
		return "", "", err
	}
	g := git.In(string(o))
	ours, err = g.Commit(ctx, git.Heads+branch)
	if err != nil || ours != "" {
		return ours, theirs, err
	}
	// These are set by hand, since git branch --track refuses in a clone of a single branch.
	err = cmp.Or(
		g.Run(ctx, "config", "branch."+branch+".remote", remote),
		g.Run(ctx, "config", "branch."+branch+".merge", git.Heads+branch),
		g.UpdateRefs(ctx, "create "+git.Heads+branch+" "+theirs),
	)
	return theirs, theirs, err
}

// FetchCommit fetches the commit that a remote's ref should hold. It makes no local ref, and checks nothing out.
func (o Origin) FetchCommit(ctx context.Context, remote, ref, commit string) error {
	limited, cancel := context.WithTimeout(ctx, landing.FetchLimit)
	defer cancel()
	if err := o.fetching().Fetch(limited, remote, ref); err != nil {
		return err
	}
	found, err := git.In(string(o)).Commit(ctx, commit)
	if err == nil && found != commit {
		return protocol.Errorf(protocol.CodeConflict, "%s of %s has just changed", ref, remote).Fix("try again")
	}
	return err
}

// IsCommitID reports whether text has the form of a commit's whole id.
func IsCommitID(text string) bool { return git.IsObjectID(text) }
