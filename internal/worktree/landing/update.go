package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/submodule"
)

// A Source is a commit to merge into the session's branch.
type Source struct {
	// Name is the branch that is at Commit.
	Name, Commit string
	// own is set for a remote's copy of the session's own branch, whose commits are the session's work too.
	own bool
}

// BaseSources returns what an update merges: the base branch, its upstream, or both if each has commits of its own.
func BaseSources(ctx context.Context, t site.Site) ([]Source, error) {
	m, err := review.ReadMarks(ctx, t)
	local := Source{Name: t.BaseBranch, Commit: m.BaseTip}
	upstream := Source{Name: m.Upstream.Name(), Commit: m.UpstreamTip}
	switch {
	case m.UpstreamTip == "":
		return []Source{local}, err
	case m.Upstream.Ahead:
		return []Source{local, upstream}, err
	}
	return []Source{upstream}, err
}

// Update merges the sources into the session's branch in turn, as safely as Merge does the reverse.
// If any of them conflicts, none is merged.
func Update(ctx context.Context, t site.Site, sources []Source, confirm string) (none protocol.Change, _ error) {
	unlock, err := t.LockRepo(ctx)
	if err != nil {
		return none, err
	}
	defer unlock()
	l, err := openUpdate(ctx, t)
	if err != nil {
		return none, err
	}
	defer l.Store.Close()
	due, conflict, err := l.rehearse(ctx, sources)
	switch {
	case err != nil || conflict.Conflict != nil:
		return conflict, err
	case len(due) == 0:
		return protocol.Change{Summary: "Already up to date with " + namesOf(sources) + "."}, nil
	}
	hooks, err := sessionHooks(ctx, l.Survey)
	if err != nil {
		return none, err
	}
	if ask := l.Ask("Update all the same?", hooks.doubts, confirm); ask != nil {
		return protocol.Change{Ask: ask}, nil
	}
	if err := l.Store.Keep(ctx, l.Now, protocol.BeforeUpdate, "update from "+namesOf(due)); err != nil {
		return none, err
	}
	if err := review.NoteTip(ctx, t); err != nil {
		return none, err
	}
	updated := protocol.Change{Summary: "Updated from " + namesOf(due) + "."}
	updated.Commit, err = l.take(ctx, due[0], hooks)
	if err != nil {
		return none, err
	}
	for i, source := range due[1:] {
		commit, err := takeNext(ctx, t, source, hooks)
		if err != nil {
			updated.Summary = "Updated from " + namesOf(due[:i+1]) + "."
			updated.Warning = source.Name + " was not merged: " + protocol.WithRemedy(err) + "."
			break
		}
		updated.Commit = commit
	}
	unlock()
	err = submodule.Follow(ctx, t, t.Path, t.SourceRoot(), l.Now.Head, updated.Commit)
	err = errors.Join(err, submodule.Init(ctx, t, t.Path, t.SourceRoot(), io.Discard))
	if err != nil {
		const lead = " The submodules are not up to date, and a commit would record them as they are: "
		updated.Warning = strings.TrimSpace(updated.Warning + lead + err.Error())
	}
	return updated, nil
}

func openUpdate(ctx context.Context, t site.Site) (landing, error) {
	advice := "ask the agent to merge the branch that you want"
	if t.BaseBranch != "" {
		advice += ", or make this one again: git branch " + t.BaseBranch + " COMMIT"
	}
	askAgent := func(refusal *protocol.Error) error { return refusal.Fix("%s", advice) }
	return openLanding(ctx, t, t.BaseBranch, askAgent)
}

func namesOf(sources []Source) string {
	var names []string
	for _, source := range sources {
		names = append(names, source.Name)
	}
	return strings.Join(slices.Compact(names), " and ")
}

// against returns the landing between the commit head and a source.
func (l landing) against(ctx context.Context, source Source, head string) (_ landing, err error) {
	marks := l.Marks.At(source.Commit)
	if source.own { // what was squashed into the base branch says nothing of this one
		marks.Merged, marks.Landed = "", ""
	}
	l.branch = source.Name
	if source.own || source.Commit != l.with.Tip || head != l.with.Head {
		l.with, err = review.ForkOf(ctx, l.Store, marks, head)
	}
	if err == nil && l.with.Tree == "" {
		err = l.errUnrelated()
	}
	return l, err
}

// rehearse works the merges out in the store. It returns the sources that bring anything, or else the first conflict.
func (l landing) rehearse(ctx context.Context, sources []Source) (due []Source, conflict protocol.Change, _ error) {
	head := l.Now.Head
	for i, source := range sources {
		step, err := l.against(ctx, source, head)
		if err != nil {
			return nil, conflict, err
		}
		if step.with.Behind == 0 {
			continue
		}
		_, merged, err := step.workOut(ctx)
		if err != nil {
			return nil, conflict, err
		}
		if merged.Conflicted {
			return nil, step.conflict(merged.Conflicts), nil
		}
		due = append(due, source)
		if i == len(sources)-1 {
			break
		}
		head, err = l.Store.Site.Stored().Record(ctx, merged.Tree, "an update", head, source.Commit)
		if err != nil {
			return nil, conflict, err
		}
	}
	return due, conflict, nil
}

// workOut merges the other side into the session's in the store, and reports whether that takes no commit.
func (l landing) workOut(ctx context.Context) (forward bool, merged git.MergeResult, err error) {
	contained, err := l.Store.Site.Stored().Contains(ctx, l.with.Tip, l.with.Head)
	if err != nil {
		return false, merged, err
	}
	forward, err = l.fastForwards(ctx, contained)
	if err != nil {
		return false, merged, err
	}
	merged, err = review.MergeSides(ctx, l.Store, l.with)
	return forward, merged, err
}

// take merges one source, and returns the commit that the session's branch is then at. It closes the store.
func (l landing) take(ctx context.Context, source Source, hooks hookSet) (string, error) {
	l, err := l.against(ctx, source, l.Now.Head)
	if err != nil {
		return "", err
	}
	forward, merged, err := l.workOut(ctx)
	if err != nil {
		return "", err
	}
	if merged.Conflicted { // only if a hook has changed the branch since the rehearsal
		return "", protocol.Errorf(protocol.CodeConflict, "it conflicts with the session").Fix("update again")
	}
	head, result := l.with.Head, source.Commit
	if !forward {
		message := fmt.Sprintf("Merge branch '%s' into %s", l.branch, l.own)
		result, err = l.commit(ctx, mergeCommit{l.own, merged.Tree, []string{head, source.Commit}, message, hooks})
		if err != nil {
			return "", err
		}
	}
	l.Store.Close()
	then := map[string]string{"base": source.Commit}
	if source.own {
		then = nil
	}
	return result, advance(ctx, l.Store.Site, move{l.own, head, result, hooks, then})
}

// takeNext is take after another, which has left the survey out of date.
func takeNext(ctx context.Context, t site.Site, source Source, hooks hookSet) (string, error) {
	l, err := openUpdate(ctx, t)
	if err != nil {
		return "", err
	}
	defer l.Store.Close()
	return l.take(ctx, source, hooks)
}
