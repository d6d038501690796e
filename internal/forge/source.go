package forge

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/forge/github"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// maxListed is about what a person scrolls through before they type a number.
const maxListed = 50

// A source is an issue or a pull request that a session is about to start from.
type source struct {
	workspace string
	link      github.Link
	issue     github.Issue
	// pull is nil for an issue. remote leads to its repository, and own to its branch if the session may push there.
	pull        *github.Pull
	remote, own string
	// strangers names the people with no write access who wrote its text or its code.
	strangers []string
}

func (s source) text() string { return s.issue.Title + "\n\n" + s.issue.Body }

// readSource finds what a person has named, and who wrote it. It fetches a pull request's commits.
func (f *Forge) readSource(ctx context.Context, workspace, typed string) (from source, err error) {
	from.workspace = workspace
	from.link, err = f.linkOf(ctx, workspace, typed)
	if err != nil {
		return from, err
	}
	from.issue, err = f.github.Issue(ctx, from.link)
	if err != nil {
		return from, err
	}
	authors := []github.User{from.issue.User}
	if from.issue.PullRequest != nil {
		if err := f.fetchPull(ctx, &from); err != nil {
			return from, err
		}
		if fork := from.pull.Head.Repo; !strings.EqualFold(fork.Name, from.link.Name) && fork.Owner != authors[0] {
			authors = append(authors, fork.Owner) // whoever opened it, the fork's owner decides what is in it
		}
	}
	access := f.github.Access(from.link.Repository)
	for _, author := range authors {
		canWrite, err := access.CanWrite(ctx, author)
		if err != nil {
			return from, err
		}
		if !canWrite {
			from.strangers = append(from.strangers, cmp.Or(author.Login, "a deleted account"))
		}
	}
	return from, nil
}

// linkOf takes a number or an address. The host always comes from gh, so a pasted link cannot send it elsewhere.
func (f *Forge) linkOf(ctx context.Context, workspace, typed string) (none github.Link, _ error) {
	typed = strings.TrimSpace(typed)
	link, isAddress := github.ParseLink(typed)
	number, err := strconv.ParseUint(strings.TrimPrefix(typed, "#"), 10, 31)
	if !isAddress && (err != nil || number == 0) {
		const format = "%q is no issue or pull request"
		return none, protocol.Errorf(protocol.CodeInvalid, format, plain.Short(typed, maxName)).
			Fix("give its number, or the address of its page")
	}
	repository, err := f.github.RepositoryAt(ctx, workspace)
	if err != nil {
		return none, err
	}
	if isAddress && !link.Is(repository) {
		const format = "that is in %s, and this workspace is %s"
		return none, protocol.Errorf(protocol.CodeInvalid, format, link.Address(), repository.Address()).
			Fix("choose a workspace of that repository")
	}
	return github.Link{Repository: repository, Number: cmp.Or(link.Number, int(number))}, nil
}

func (f *Forge) fetchPull(ctx context.Context, from *source) error {
	pull, err := f.readPull(ctx, from.link)
	if err != nil {
		return err
	}
	if state := stateOf(pull); state != protocol.PullOpen {
		return protocol.Errorf(protocol.CodeConflict, "pull request #%d is %s", from.link.Number, state).
			Fix("start from an open one")
	}
	from.pull = &pull
	origin := worktree.Origin(from.workspace)
	from.remote, err = origin.RemoteFor(ctx, from.link.Name)
	if err == nil && from.remote == "" {
		err = protocol.Errorf(protocol.CodeNotFound, "no remote of the workspace leads to %s", from.link.Name).
			Fix("add one with git remote add").Offer(protocol.StepAtMachine)
	}
	if err == nil && pull.Head.Repo.Name != "" {
		from.own, err = origin.RemoteFor(ctx, pull.Head.Repo.Name)
	}
	if err != nil {
		return err
	}
	return origin.FetchCommit(ctx, from.remote, fmt.Sprintf("refs/pull/%d/head", from.link.Number), pull.Head.SHA)
}

func (f *Forge) listIssues(call *server.Call, args protocol.DirArgs) (none protocol.Issues, _ error) {
	w, err := f.workspace(call.Ctx, args.Dir)
	if err != nil {
		return none, err
	}
	repository, err := f.github.RepositoryAt(call.Ctx, w.Dir)
	if err != nil {
		return none, err
	}
	open, more, err := f.github.OpenIssues(call.Ctx, repository, maxListed)
	list := protocol.Issues{Issues: []protocol.Issue{}, More: more}
	for _, issue := range open[:min(len(open), maxListed)] {
		list.Issues = append(list.Issues, protocol.Issue{
			Number: issue.Number, Title: plain.Short(issue.Title, session.MaxSummary),
			Author: plain.Short(issue.User.Login, maxName), PullRequest: issue.PullRequest != nil,
		})
	}
	return list, err
}
