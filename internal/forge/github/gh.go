// Package github reaches GitHub through the gh program, which holds the user's login. It knows nothing of sessions.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree/child"
)

// The counters. docs/counters.md lists them.
const (
	countLimited       = "forge_rate_limited"
	countListsCut      = "forge_lists_cut"
	countAccessUnknown = "forge_access_unknown"
)

const (
	// callLimit ends a gh that gets no answer.
	callLimit = time.Minute
	// maxCalls is how many run at once. GitHub asks for few, and each takes some 40 MB.
	maxCalls = 2
	// maxSaid is how much of gh's complaint an error repeats.
	maxSaid = 2 << 10
	// loggedOut is gh's exit code for want of a login.
	loggedOut = 4
)

// ErrNoProgram is why everything here is missing on a machine without gh.
var ErrNoProgram = protocol.Errorf(protocol.CodeUnavailable,
	"gh is not on rcd's PATH, and pull requests and issues need it").
	Fix("install the GitHub CLI on the machine, and log in there with: gh auth login")

// A Client runs gh, and keeps to each host's rate limit.
type Client struct {
	run      func(child.Spec, context.Context) error
	counters *counter.Set
	places   chan struct{}

	mu sync.Mutex
	// resets holds, for each host that has refused for its rate limit, when it may be asked again.
	resets map[string]time.Time
}

// New returns a client that starts gh with run, such as child.Spec.Run.
func New(run func(child.Spec, context.Context) error, counters *counter.Set) *Client {
	counters.Declare(countLimited, countListsCut, countAccessUnknown)
	return &Client{
		run: run, counters: counters, places: make(chan struct{}, maxCalls), resets: map[string]time.Time{},
	}
}

// gh runs the program, and returns what it printed on its standard error.
func (c *Client) gh(ctx context.Context, spec child.Spec, args ...string) (said string, _ error) {
	select {
	case c.places <- struct{}{}:
		defer func() { <-c.places }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, callLimit, fmt.Errorf("no answer in %s", plain.Duration(callLimit)))
	defer cancel()
	stderr := plain.Tail{Limit: maxSaid}
	spec.Argv, spec.Stderr = append([]string{"gh"}, args...), &stderr
	// The user's own settings could otherwise put colours or a trace among the output.
	spec.Env = append(child.Unattended(),
		"GH_NO_UPDATE_NOTIFIER=1", "NO_COLOR=1", "CLICOLOR_FORCE=", "GH_FORCE_TTY=", "GH_DEBUG=0", "DEBUG=")
	spec.Env = append(spec.Env, "GH_TELEMETRY=false") // or it would report each of rcd's polls as the user's own
	err := c.run(spec, ctx)
	said = stderr.String()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return said, nil
	case errors.Is(err, exec.ErrNotFound):
		return said, ErrNoProgram
	case exited && exit.ExitCode() == loggedOut:
		return said, errLoggedOut(said)
	case !exited:
		return said, protocol.Errorf(protocol.CodeFailed, "gh failed: %v", err)
	}
	return said, protocol.Errorf(protocol.CodeFailed, "gh failed: %s", cmp.Or(plain.Line(said), err.Error()))
}

// errLoggedOut leaves out what gh said if that is only its own advice, which the remedy gives too.
func errLoggedOut(said string) error {
	message := "gh is not logged in"
	if !strings.Contains(said, "gh auth login") {
		message += ": " + plain.Line(said)
	}
	return protocol.Errorf(protocol.CodeFailed, "%s", message).Fix("log in on the machine with: gh auth login")
}

// RepositoryAt returns the repository that gh takes a checkout's pull requests and issues to be in.
func (c *Client) RepositoryAt(ctx context.Context, dir string) (Repository, error) {
	stdout := plain.Tail{Limit: maxSaid}
	_, err := c.gh(ctx, child.Spec{Dir: dir, Stdout: &stdout}, "repo", "view", "--json=url", "--jq=.url")
	if err != nil {
		return Repository{}, err
	}
	link, ok := ParseLink(stdout.String() + "/issues/1")
	if !ok {
		return Repository{}, protocol.Errorf(protocol.CodeFailed, "gh named no repository: %q", stdout.String())
	}
	return link.Repository, nil
}

// A Proposal is a pull request to open for a branch that has been pushed.
type Proposal struct {
	// Dir is the branch's checkout, and Job names its session.
	Dir string
	Job child.Job
	// Base may be empty, for the repository's default branch.
	Head, Base, Title, Body string
	Draft                   bool
}

// Propose opens a pull request and returns its address. If the branch has an open one already, it returns that.
func (c *Client) Propose(ctx context.Context, p Proposal) (address string, existed bool, _ error) {
	args := []string{"pr", "create", "--head=" + p.Head, "--title=" + p.Title, "--body-file=-"}
	if p.Base != "" {
		args = append(args, "--base="+p.Base)
	}
	if p.Draft {
		args = append(args, "--draft")
	}
	stdout := plain.Tail{Limit: maxSaid}
	spec := child.Spec{Dir: p.Dir, Job: p.Job, Stdin: p.Body, Stdout: &stdout}
	said, err := c.gh(ctx, spec, args...)
	if err == nil {
		return lastAddress(stdout.String()), false, nil
	}
	if _, after, found := strings.Cut(said, "already exists:"); found && lastAddress(after) != "" {
		return lastAddress(after), true, nil
	}
	return "", false, err
}

func lastAddress(text string) (address string) {
	for word := range strings.FieldsSeq(text) {
		address = cmp.Or(WebAddress(word), address)
	}
	return address
}
