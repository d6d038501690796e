package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Deletions returns the instructions by which UpdateRefs deletes the refs.
func Deletions(refs map[string]string) []string {
	var instructions []string
	for name := range refs {
		instructions = append(instructions, "delete "+name)
	}
	return instructions
}

// Commit returns the commit that rev names, or "" if it names none.
func (g Command) Commit(ctx context.Context, rev string) (string, error) {
	return g.Lookup(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
}

// Contains reports whether tip's history includes commit.
func (g Command) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if tip == commit {
		return true, nil
	}
	err := g.Run(ctx, "merge-base", "--is-ancestor", commit, tip)
	if ExitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// UpdateRefs applies git update-ref instructions, all or none.
func (g Command) UpdateRefs(ctx context.Context, instructions ...string) error {
	if len(instructions) == 0 {
		return nil
	}
	return g.Input(strings.Join(instructions, "\n")+"\n").Run(ctx, "update-ref", "-m", "rcd", "--stdin")
}

// Heads begins the full name of every branch.
const Heads = "refs/heads/"

// Branch returns the branch that is checked out, or "" on a detached HEAD.
func (g Command) Branch(ctx context.Context) (string, error) {
	if branch := g.plainBranch(); branch != "" {
		return branch, nil
	}
	ref, err := g.Lookup(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, Heads), err
}

// Refs maps the refs that match the patterns to their objects.
func (g Command) Refs(ctx context.Context, patterns ...string) (map[string]string, error) {
	out, err := g.Output(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, patterns...)...)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		name, id, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[name] = id
	}
	return refs, err
}

// A Ref is what git knows of one ref.
type Ref struct {
	// Tree is empty unless ID is a commit.
	ID, Tree string
	Upstream Upstream
}

// Describe is Refs with each ref's tree and upstream, which would otherwise take a process each.
func (g Command) Describe(ctx context.Context, patterns ...string) (map[string]Ref, error) {
	const format = "--format=%(refname) %(objectname) %(tree) " + upstreamFormat
	out, err := g.Output(ctx, append([]string{"for-each-ref", format}, patterns...)...)
	if err != nil {
		return nil, err
	}
	refs := map[string]Ref{}
	for line := range strings.Lines(out) {
		f := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		if len(f) < 4 {
			return nil, Unreadable(line)
		}
		refs[f[0]] = Ref{f[1], f[2], parseUpstream(f[3])}
	}
	return refs, nil
}

// CheckoutOf returns the folder in which branch is checked out, if there is one.
func (g Command) CheckoutOf(ctx context.Context, branch string) (string, error) {
	out, err := g.Output(ctx, "worktree", "list", "--porcelain")
	for entry := range strings.SplitSeq(out, "\n\n") {
		if strings.Contains(entry+"\n", "\nbranch "+Heads+branch+"\n") {
			path, _, _ := strings.Cut(strings.TrimPrefix(entry, "worktree "), "\nHEAD ")
			return path, err
		}
	}
	return "", err
}

// CommonDir returns the folder that all of the repository's worktrees share.
func (g Command) CommonDir(ctx context.Context) (string, error) {
	return g.Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
}

// Locate is CommonDir and Commit, for the price of one process. It returns neither if rev names no commit.
func (g Command) Locate(ctx context.Context, rev string) (commonDir, commit string, _ error) {
	out, err := g.Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir",
		"--quiet", "--verify", "--end-of-options", rev+"^{commit}")
	if ExitCode(err) == 1 {
		return "", "", nil
	}
	last := strings.LastIndexByte(out, '\n') // the folder's name may have newlines too
	if err == nil && last < 0 {
		err = Unreadable(out)
	}
	if err != nil {
		return "", "", err
	}
	return out[:last], out[last+1:], nil
}

// EnsureBranch makes branch at commit if it does not exist, and returns its tip.
func (g Command) EnsureBranch(ctx context.Context, branch, commit string) (string, error) {
	tip, err := g.Commit(ctx, Heads+branch)
	if err != nil || tip != "" || commit == "" {
		return tip, err
	}
	return commit, g.UpdateRefs(ctx, "create "+Heads+branch+" "+commit)
}

// Distance counts the commits that only ours has, and those that only theirs has.
func (g Command) Distance(ctx context.Context, ours, theirs string) (ahead, behind int, _ error) {
	if ours == theirs {
		return 0, 0, nil
	}
	counts, err := g.Line(ctx, "rev-list", "--left-right", "--count", ours+"..."+theirs, "--")
	if err == nil {
		_, err = fmt.Sscan(counts, &ahead, &behind)
	}
	return ahead, behind, err
}

// CountCommits counts the commits up to tip that none of the known ones, which may be empty, has.
func (g Command) CountCommits(ctx context.Context, tip string, known []string, options ...string) (int, error) {
	args := append([]string{"rev-list", "--count", tip}, options...)
	for _, commit := range known {
		if commit != "" {
			args = append(args, "^"+commit)
		}
	}
	out, err := g.Line(ctx, append(args, "--")...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}
