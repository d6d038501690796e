package git

import (
	"context"
	"strings"
)

// An Upstream is the branch of a remote that a local branch follows.
type Upstream struct {
	// Remote is empty for a branch that follows none.
	Remote string
	// Branch is its name on the remote, and Ref the full name of the local copy that a fetch keeps.
	Branch, Ref string
	// Ahead is set if the local branch has commits that this copy lacks, and Behind for the reverse.
	Ahead, Behind bool
}

// Remotes begins the full name of every copy of a remote's branch.
const Remotes = "refs/remotes/"

// Name is the upstream as people know it, such as origin/main.
func (u Upstream) Name() string { return strings.TrimPrefix(u.Ref, Remotes) }

// OnRemote describes a remote's branch where git keeps its copy by default.
func OnRemote(remote, branch string) Upstream {
	return Upstream{Remote: remote, Branch: branch, Ref: Remotes + remote + "/" + branch}
}

// UpstreamOf returns what a local branch follows, as of the last fetch.
func (g Command) UpstreamOf(ctx context.Context, branch string) (Upstream, error) {
	if branch == "" {
		return Upstream{}, nil
	}
	refs, err := g.Describe(ctx, Heads+branch)
	return refs[Heads+branch].Upstream, err
}

const upstreamFormat = "%(upstream) %(upstream:remotename) %(upstream:remoteref) %(upstream:trackshort)"

// parseUpstream reads upstreamFormat. It returns none for a branch that follows anything but a remote's branch.
func parseUpstream(text string) Upstream {
	fields := strings.Split(text, " ")
	if len(fields) != 4 || !strings.HasPrefix(fields[0], Remotes) {
		return Upstream{}
	}
	name, isBranch := strings.CutPrefix(fields[2], Heads)
	if !isBranch {
		return Upstream{}
	}
	return Upstream{
		Remote: fields[1], Branch: name, Ref: fields[0],
		Ahead: strings.Contains(fields[3], ">"), Behind: strings.Contains(fields[3], "<"),
	}
}

// Refresh fetches the one branch, and changes no ref but its copy.
func (g Command) Refresh(ctx context.Context, u Upstream) error {
	return g.Fetch(ctx, u.Remote, "+"+Heads+u.Branch+":"+u.Ref)
}

// Fetch fetches what refspec names, and nothing else.
func (g Command) Fetch(ctx context.Context, remote, refspec string) error {
	args := []string{
		"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=",
		"--", remote, refspec,
	}
	err := g.Run(ctx, args...)
	if err != nil && strings.Contains(err.Error(), "cannot lock ref") { // another session has just fetched it too
		err = g.Run(ctx, args...)
	}
	return err
}

// IsMissingOnRemote reports whether a fetch failed because the remote has no such branch.
func IsMissingOnRemote(err error) bool {
	return err != nil && strings.Contains(err.Error(), "couldn't find remote ref")
}
