package private

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// noteRefs records where the real repository's refs were when the session was shown them. If the note is lost, they
// are shown again.
func (r repository) noteRefs(refs map[string]string) error {
	encoded, err := json.Marshal(refs)
	return errors.Join(err, r.note(noteRefs, string(encoded)))
}

func (r repository) notedRefs() (refs map[string]string) {
	_ = json.Unmarshal([]byte(r.noted(noteRefs)), &refs)
	return refs
}

// sharedRefs returns the real repository's branches and tags, less the session's own and those of other sessions.
func (r repository) sharedRefs(ctx context.Context, own string) (map[string]string, error) {
	refs, err := r.site.Outside().Refs(ctx, git.Heads, "refs/remotes/", "refs/tags/")
	maps.DeleteFunc(refs, func(name, _ string) bool {
		aSessions := strings.HasPrefix(name, git.Heads+"rcd/") && name != git.Heads+r.site.BaseBranch
		return aSessions || name == own || name == git.Heads+r.site.Branch
	})
	return refs, err
}

// RenewRefs is Sync, and also shows the session the branches and tags that have moved since it last saw them.
func RenewRefs(ctx context.Context, t site.Site) error {
	return with(ctx, t, func(r repository) error { return errors.Join(r.sync(ctx), r.renewRefs(ctx)) })
}

func (r repository) renewRefs(ctx context.Context) error {
	// The branch that is checked out inside must not move from under its files.
	refs, err := r.sharedRefs(ctx, r.branch())
	if err != nil {
		return err
	}
	noted := r.notedRefs()
	moved := map[string]string{}
	var updates []string
	for name, id := range refs {
		if noted[name] != id {
			moved[name] = id
			updates = append(updates, "update "+name+" "+id)
		}
	}
	if len(updates) == 0 {
		return nil
	}
	if err := r.lend(ctx, moved); err != nil {
		return err
	}
	if err := r.keepOwnCommits(ctx, noted, refs); err != nil {
		return err
	}
	if r.site.Inside().UpdateRefs(ctx, updates...) != nil {
		// A name may clash with one of the agent's, such as fix and fix/login. The base branch matters most.
		tell.Counters.Inc("confined_refs_stale")
		base := git.Heads + r.site.BaseBranch
		if refs[base] != noted[base] && refs[base] != "" {
			err = r.site.Inside().UpdateRefs(ctx, "update "+base+" "+refs[base])
		}
	}
	if err != nil {
		return err
	}
	return r.noteRefs(refs)
}

// keepOwnCommits gives a name of its own to each branch or tag that the session has moved, and that is about to be
// renewed.
func (r repository) keepOwnCommits(ctx context.Context, noted, next map[string]string) error {
	g := r.site.Inside()
	inside, err := g.Refs(ctx, git.Heads, "refs/tags/")
	if err != nil {
		return err
	}
	var kept []string
	for name, id := range inside {
		if next[name] == "" || next[name] == noted[name] || id == noted[name] {
			continue
		}
		if contained, _ := g.Contains(ctx, next[name], id); !contained {
			kept = append(kept, fmt.Sprintf("update %s-kept-%.7s %[2]s", name, id))
		}
	}
	return g.UpdateRefs(ctx, kept...)
}

// OwnWork names what only the private repository has: stashes, commits on other branches, and other worktrees.
func OwnWork(ctx context.Context, t site.Site) (work []string) {
	err := with(ctx, t, func(r repository) error {
		known := []string{"^" + r.noted(noteAgreed)}
		for _, id := range r.notedRefs() {
			known = append(known, "^"+id)
		}
		commits, err := t.Inside().Input(strings.Join(known, "\n")+"\n").
			Words(ctx, "rev-list", "--ignore-missing", "--exclude=refs/stash", "--all", "--stdin", "--")
		if len(commits) > 0 {
			work = append(work, tell.Count(len(commits), "commit")+" in the sandbox alone")
		}
		stashes, stashErr := t.Inside().Words(ctx, "rev-list", "--ignore-missing", "--walk-reflogs", "refs/stash", "--")
		if len(stashes) > 0 {
			work = append(work, "a stash in the sandbox")
		}
		if r.has("worktrees") {
			work = append(work, "another worktree in the sandbox")
		}
		return errors.Join(err, stashErr)
	})
	if err != nil {
		return append(work, "a repository in the sandbox that git cannot read")
	}
	return work
}
