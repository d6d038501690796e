package landing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/private"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// A pendingCommit is the surveyed work that is about to be committed.
type pendingCommit struct{ *review.Survey }

// Commit runs git commit on the state that was reviewed, with the user's hooks and signing.
// If that fails, the index is as it was.
func Commit(ctx context.Context, t site.Site, args protocol.CommitArgs) (none protocol.Change, _ error) {
	if t.Private {
		return none, protocol.Errorf(protocol.CodeInvalid, "%s is not in a git repository", t.Dir).
			Fix("run git init there and start a new session").Offer(protocol.StepAtMachine)
	}
	surveyed, err := review.OpenSurvey(ctx, t)
	if err != nil {
		return none, err
	}
	v := pendingCommit{surveyed}
	defer v.Store.Close()
	if err := v.checkCommittable(args.State); err != nil {
		return none, err
	}
	hooks, err := sessionHooks(ctx, surveyed)
	if err != nil {
		return none, err
	}
	doubts, err := v.commitDoubts(ctx)
	if err != nil {
		return none, err
	}
	doubts = append(doubts, hooks.doubts...)
	paths, dirty := v.Uncommitted.Sorted(), v.Now.Dirty
	question := "Commit all the same?"
	g := hooks.in(t.Work().As(t.Job()))
	command := []string{"commit", "--quiet", "--cleanup=whitespace", "--message=" + args.Message}
	if t.InPlace {
		question = "These are your own files. Commit them whole, with any edits of yours?"
		doubts = append(tell.Paths(paths), doubts...)
		dirty = slices.DeleteFunc(slices.Clone(dirty), func(d git.DirtyPath) bool { return !v.Uncommitted[d.Path] })
		g = g.Input(git.JoinNUL(git.Literal(paths...)))
		command = append(command, "--only", git.PathsFromStdin, git.NULSeparated)
	}
	if ask := v.Ask(question, doubts, args.Confirm); ask != nil {
		return protocol.Change{Ask: ask}, nil
	}
	head, err := stageAndCommit(ctx, t, dirty, func() error {
		if err := v.checkStaged(ctx); err != nil {
			return err
		}
		v.Store.Close() // hooks may take minutes, and a review should not wait for them
		if t.Confined() {
			return private.Commit(ctx, t, command)
		}
		return g.Run(ctx, command...)
	})
	if err != nil {
		return none, err
	}
	return v.committed(ctx, head), nil
}

func (v pendingCommit) checkCommittable(state string) error {
	if err := v.CheckReviewed(state); err != nil || len(v.Uncommitted) > 0 || v.Merging() {
		return err
	}
	refusal := protocol.Errorf(protocol.CodeConflict, "there is nothing to commit")
	if inner := innerRepositories(v.Now.Dirty); len(inner) > 0 {
		refusal.Remedy = "changes inside " + tell.SomeOf(inner) + " need a commit there first"
	}
	return refusal
}

// commitDoubts lists what a person should agree to before it is committed.
func (v pendingCommit) commitDoubts(ctx context.Context) ([]string, error) {
	var doubts, added []string
	for _, c := range v.Edits {
		if c.From.Mode == git.AbsentMode && v.Uncommitted[c.To.Path] {
			added = append(added, c.To.Path)
		}
	}
	for _, d := range v.Now.Unrecorded {
		if !d.InHead && v.Uncommitted[d.Path] {
			added = append(added, d.Path)
		}
	}
	// Such as a secret that .worktreeinclude copied in, once a turn has dropped its line from .gitignore.
	exposed, err := v.Store.IgnoredUnder(ctx, v.From, added)
	if err != nil {
		return nil, err
	}
	for _, path := range exposed {
		doubts = append(doubts, tell.Path(path)+" would be committed, although git ignored it before this session")
	}
	for _, skipped := range v.Now.Skipped {
		if skipped.Why == store.SkipCrowded && !v.Store.Site.InPlace {
			doubts = append(doubts, skipped.Shown()+" has too many new files to review, and all would be committed")
		}
	}
	marked, err := v.conflictMarkers(ctx)
	if err != nil {
		return nil, err
	}
	for _, path := range marked {
		doubts = append(doubts, tell.Path(path)+" has new conflict markers")
	}
	unresolved, err := v.Unresolved(ctx)
	for _, path := range unresolved {
		const outcome = " is still in conflict: it would be kept as it is, without the other side's change"
		doubts = append(doubts, tell.Path(path)+outcome)
	}
	return doubts, err
}

// conflictMarkers lists the uncommitted files that gain conflict markers, which may be meant, as in
// a test's data. It refuses if one of them is or was in conflict, whether or not it has been staged.
func (v pendingCommit) conflictMarkers(ctx context.Context) ([]string, error) {
	t := v.Store.Site
	g := t.Stored()
	touched, err := g.Changes(ctx, v.From, v.Now.Tree, t.Scope(), "-G^<{7,}( |$)")
	if err != nil {
		return nil, err
	}
	inConflict := git.PathSet{}
	suspects := git.PathsOf(touched)
	for _, d := range v.Now.Dirty {
		if d.Unmerged {
			inConflict[d.Path], suspects[d.Path] = true, true
		}
	}
	resolved, err := t.Work().Entries(ctx, "--resolve-undo")
	if err != nil {
		return nil, err
	}
	for _, side := range resolved {
		inConflict[side.Path] = true
	}
	var marked []string
	for _, path := range suspects.Among(v.Uncommitted) {
		file, _ := review.Read(t, tell.Path(path)) // one that is deleted or binary has no markers
		if !file.TooLarge && !review.HasMarkers(file.Text) {
			continue
		}
		if inConflict[path] && !file.TooLarge {
			return nil, protocol.Errorf(protocol.CodeConflict, "%q is still in conflict", path).
				Fix("ask the agent to resolve it, then commit again")
		}
		marked = append(marked, path)
	}
	return marked, nil
}

// checkStaged refuses if what is about to be committed is not what the snapshot holds,
// as when a file was written between the two.
func (v pendingCommit) checkStaged(ctx context.Context) error {
	t := v.Store.Site
	differing, err := t.Stored().Records(ctx,
		"diff-index", "--cached", "--name-only", "--no-renames", "--ignore-submodules=none", "-z", v.Now.Tree, "--")
	if err != nil {
		return err
	}
	unrecorded := git.PathSet{}
	for _, d := range v.Now.Unrecorded {
		unrecorded[d.Path] = true
	}
	for _, path := range differing {
		if !unrecorded[path] && (!t.InPlace || v.Uncommitted[path]) {
			v.Store.ForgetMemo() // in case it is git's settings that have changed
			return review.ErrNotReviewed
		}
	}
	return nil
}

// committed words the result. It warns of what the commit lacks, and of what a hook has put into it.
func (v pendingCommit) committed(ctx context.Context, head string) protocol.Change {
	t := v.Store.Site
	result := protocol.Change{Commit: head}
	result.Summary = fmt.Sprintf("Committed %s as %.7s.", tell.Count(len(v.Uncommitted), "file"), head)
	if v.Merging() {
		result.Summary = fmt.Sprintf("Concluded the merge as %.7s.", head)
	}
	var warnings []string
	if inner := innerRepositories(v.Now.Dirty); len(inner) > 0 {
		warnings = append(warnings, "Changes inside these repositories are not part of it: "+tell.SomeOf(inner)+".")
	}
	if branch, err := t.Work().Branch(ctx); err == nil && branch == "" && !t.InPlace {
		warnings = append(warnings,
			"The commit is on no branch. Unless a rebase is under way, bring it along ("+backToBranch(t)+").")
	}
	// The commit is made, so a failure to compare costs only the warning.
	altered, _ := t.Stored().Changed(ctx, v.Now.Tree, head, t.Scope())
	for _, d := range v.Now.Unrecorded {
		delete(altered, d.Path)
	}
	paths := altered.Sorted()
	if t.InPlace {
		paths = altered.Among(v.Uncommitted)
	}
	if len(paths) > 0 {
		warnings = append(warnings, "A hook changed these before they were committed: "+tell.SomePaths(paths)+".")
	}
	result.Warning = strings.Join(warnings, " ")
	return result
}

func innerRepositories(dirty []git.DirtyPath) []string {
	var paths []string
	for _, d := range dirty {
		if d.Nested || d.DirtyInside {
			paths = append(paths, tell.Path(d.Path))
		}
	}
	return paths
}
