package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent/registry"
	"rcd/internal/forge/github"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
	"rcd/internal/worktree/runs"
)

// maxDescription bounds the text of an issue or a pull request in a first prompt.
const maxDescription = 16 << 10

// A Start is what a new session gets from the forge and the remotes.
type Start struct {
	// Pull is set for a session that starts from a pull request.
	Pull     *session.Pull
	Warnings []string
}

// Prepare fetches what a new session starts from. For an issue or a pull request, it fills in args.
// hasFiles is set for a session that starts from files which are there already, as a fork does.
func (f *Forge) Prepare(ctx context.Context, args *protocol.NewSessionArgs, hasFiles bool) (none Start, _ error) {
	w, err := f.workspace(ctx, args.Dir)
	if hasFiles {
		w.Mode = protocol.ModeSameDir
	}
	if args.Issue == "" {
		if err != nil || w.Mode != protocol.ModeWorktree { // whoever makes the session words any refusal
			return none, nil
		}
		warning, err := worktree.Origin(w.Dir).Freshen(ctx, cmp.Or(args.Base, args.Branch))
		return Start{Warnings: listOf(warning)}, err
	}
	if err != nil {
		return none, err
	}
	from, err := f.readSource(ctx, w.Dir, args.Issue)
	if err != nil {
		return none, err
	}
	if from.pull != nil && (w.Mode != protocol.ModeWorktree || args.Base != "" || args.Branch != "") {
		return none, protocol.Errorf(protocol.CodeInvalid, "a pull request brings its own branch, into a worktree").
			Fix("name no other base or branch, and use a workspace in worktree mode")
	}
	if from.pull != nil && args.OpenPR {
		return none, protocol.Errorf(protocol.CodeInvalid, "#%d is a pull request already", from.link.Number).
			Fix("start without having one opened")
	}
	if err := f.admit(ctx, from, *args); err != nil {
		return none, err
	}
	args.Title = cmp.Or(args.Title, session.TitleFrom(from.issue.Title))
	if from.pull != nil {
		return startFromPull(ctx, from, args)
	}
	return f.startFromIssue(ctx, from, w.Mode, args)
}

func listOf(warnings ...string) []string {
	return slices.DeleteFunc(warnings, func(text string) bool { return text == "" })
}

// admit is the one decision on whether a session may start from what someone with no write access has written.
// It may if it is confined and pushes nothing by itself, or once a person has been shown all that would run or be read,
// and has agreed to exactly that.
func (f *Forge) admit(ctx context.Context, from source, args protocol.NewSessionArgs) error {
	if len(from.strangers) == 0 || args.Confined && !args.OpenPR {
		return nil
	}
	trust, err := f.survey(ctx, from)
	if err != nil || args.Trust == trust.Token {
		return err
	}
	const format = "#%d is by %s, with no write access to %s, so nothing was started"
	refusal := protocol.GateErrorf(gate.Consent, format, from.link.Number, label(strings.Join(from.strangers, " and ")),
		from.link.Name).Fix("read what would run, and agree to it").Offer(protocol.StepTrust)
	refusal.Advice.Trust = &trust
	return refusal
}

// survey lists what a source would put before the agent, and what would run with its code.
func (f *Forge) survey(ctx context.Context, from source) (trust protocol.Trust, _ error) {
	if p := from.pull; p != nil {
		settings, err := f.Settings(worktree.Tree{Workspace: from.workspace})
		if err != nil {
			return trust, err
		}
		base, err := worktree.Origin(from.workspace).FetchBranch(ctx, from.remote, p.Base.Ref)
		if err != nil {
			return trust, err
		}
		trust, err = runs.SurveyChange(ctx, runs.Change{
			Workspace: from.workspace, Commit: p.Head.SHA, Base: base, Settings: settings,
			Agents: worktree.Layout(registry.Layout()),
		})
		if err != nil {
			return trust, err
		}
	}
	text := protocol.Runnable{
		Kind: "Given to the agent, which may act on it", Name: fmt.Sprintf("The text of #%d", from.link.Number),
		Text: inert(from.text(), maxDescription),
	}
	trust.Runs = slices.Insert(trust.Runs, 0, text)
	trust.Token = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %v %q", trust.Token, from.link, text.Text)))
	return trust, nil
}

// startFromPull has the session take over the pull request's branch. One in a stranger's fork is only copied, so that
// what they push later cannot come in unseen.
func startFromPull(ctx context.Context, from source, args *protocol.NewSessionArgs) (none Start, _ error) {
	p, origin := from.pull, worktree.Origin(from.workspace)
	if _, _, err := origin.Track(ctx, from.remote, p.Base.Ref); err != nil {
		return none, err
	}
	pull := &session.Pull{Base: p.Base.Ref, Foreign: len(from.strangers) > 0, Changed: time.Now().UTC()}
	pull.URL, pull.Number, pull.State = from.link.PullAddress(), from.link.Number, protocol.PullOpen
	const survey = "Read this pull request's changes, and say what they do and what is left. Change nothing."
	task := cmp.Or(args.Prompt, survey)
	const format = "%s\n\nThe files are those of pull request #%d by %s, for %s. This is its text:\n\n%s"
	args.Prompt = fmt.Sprintf(format, task, pull.Number, label(p.User.Login), label(p.Base.Ref),
		quote(from.text(), maxDescription))

	if from.own == "" || pull.Foreign && from.own != from.remote || p.Head.Ref == p.Base.Ref {
		args.Base = p.Head.SHA
		const format = "The branch of #%d is in a fork, so this session has a copy. A push does not go into #%[1]d."
		return Start{pull, listOf(fmt.Sprintf(format, pull.Number))}, nil
	}
	ours, theirs, err := origin.Track(ctx, from.own, p.Head.Ref)
	if err != nil {
		return none, err
	}
	if theirs != p.Head.SHA {
		return none, protocol.Errorf(protocol.CodeConflict, "#%d has just been pushed to", pull.Number).Fix("try again")
	}
	args.Branch, pull.Branch = p.Head.Ref, p.Head.Ref
	if ours == theirs {
		return Start{Pull: pull}, nil
	}
	const differs = "The session has your local %s, which differs from #%d. A pull brings in what that has."
	return Start{pull, listOf(fmt.Sprintf(differs, p.Head.Ref, pull.Number))}, nil
}

// startFromIssue makes a prompt of the issue, and of the comments by people with write access.
func (f *Forge) startFromIssue(
	ctx context.Context, from source, mode protocol.Mode, args *protocol.NewSessionArgs,
) (none Start, _ error) {
	comments, cut, err := f.github.IssueComments(ctx, from.link)
	if err != nil {
		return none, err
	}
	var inside []github.Comment
	access := f.github.Access(from.link.Repository, comments...)
	for _, comment := range comments {
		canWrite, err := access.CanWrite(ctx, comment.User)
		if err != nil {
			return none, err
		}
		if canWrite {
			inside = append(inside, comment)
		}
	}
	discussion, taken := quoteComments(inside)
	args.Prompt = fmt.Sprintf("%s\n\nThis is issue #%d by %s:\n\n%s%s", cmp.Or(args.Prompt, "Resolve this issue."),
		from.link.Number, label(from.issue.User.Login), quote(from.text(), maxDescription), discussion)
	var leftOut, behind string
	if cut || len(taken) < len(comments) {
		const format = "The agent has %d of the issue's %d comments: only what fits, by people with write access."
		leftOut = fmt.Sprintf(format, len(taken), len(comments))
	}
	if mode == protocol.ModeWorktree {
		behind, err = worktree.Origin(from.workspace).Freshen(ctx, cmp.Or(args.Base, args.Branch))
	}
	return Start{Warnings: listOf(leftOut, behind)}, err
}

func (f *Forge) lag(call *server.Call, args protocol.DirArgs) (protocol.Lag, error) {
	w, err := f.workspace(call.Ctx, args.Dir)
	if err != nil || w.Mode != protocol.ModeWorktree {
		return protocol.Lag{}, err
	}
	return worktree.Origin(w.Dir).Lag(call.Ctx, gate.BranchOf(call.Ctx, w.Dir))
}
