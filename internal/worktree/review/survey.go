package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// A Survey is how a session's work stands at one moment. The review shows
// it, and revert, commit and merge act on it, so that all four agree.
type Survey struct {
	Store *store.Store
	Now   *store.Snapshot
	Marks Marks
	Fork  Fork
	// incoming holds the commits of a merge that is under way in the worktree.
	incoming []string
	// From is the tree that the files are compared with, and Changes is the difference.
	From    string
	Changes []git.Change
	// Edits is the difference between HEAD and the files.
	Edits []git.Change
	// Uncommitted holds the paths that a commit would take, less those that a merge under way brings in.
	Uncommitted git.PathSet
	// committed holds, in the user's own directory, the paths that commits have changed since the session began.
	committed git.PathSet
}

// OpenSurvey records the files and compares them. The caller closes the survey's store.
func OpenSurvey(ctx context.Context, t site.Site) (*Survey, error) {
	s, now, err := store.OpenSnapshot(ctx, t)
	if err != nil {
		return nil, err
	}
	v := &Survey{Store: s, Now: now}
	if err := v.compare(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return v, nil
}

func (v *Survey) compare(ctx context.Context) (err error) {
	t := v.Store.Site
	if t.InPlace {
		v.From, err = v.Store.BaseTree()
	} else {
		err = v.findFork(ctx)
	}
	if err != nil {
		return err
	}
	v.Changes, err = v.list(ctx, v.From, v.Now.Tree)
	if err != nil || t.Private {
		return err
	}
	v.Edits, err = v.edits(ctx)
	if err != nil {
		return err
	}
	if t.InPlace {
		start := cmp.Or(v.Store.Anchor, v.Store.EmptyTree)
		v.committed, err = t.Stored().Changed(ctx, start, v.headOrEmpty(), t.Scope())
		if err != nil {
			return err
		}
	}
	v.findUncommitted()
	return nil
}

// edits compares HEAD with the files, and pairs no renames.
func (v *Survey) edits(ctx context.Context) ([]git.Change, error) {
	if len(v.Now.Files) == 0 {
		return nil, nil
	}
	fromHead := v.Now.Head == v.Marks.read.ID && v.From == v.Marks.read.Tree
	if fromHead && !slices.ContainsFunc(v.Changes, func(c git.Change) bool { return c.From.Path != c.To.Path }) {
		return slices.Clone(v.Changes), nil
	}
	t := v.Store.Site
	return t.Stored().Changes(ctx, v.headOrEmpty(), v.Now.Tree, t.Scope())
}

func (v *Survey) list(ctx context.Context, from, to string) ([]git.Change, error) {
	if from == to {
		return nil, nil
	}
	return v.Store.Site.Stored().Changes(ctx, from, to, v.Store.Site.Scope(), "-M", "--numstat")
}

func (v *Survey) headOrEmpty() string { return cmp.Or(v.Now.Head, v.Store.EmptyTree) }

// Merging reports whether a merge is under way in the worktree.
func (v *Survey) Merging() bool { return len(v.incoming) > 0 }

func (v *Survey) findFork(ctx context.Context) (err error) {
	t := v.Store.Site
	g := t.Stored()
	v.Marks, err = ReadMarks(ctx, t)
	if err != nil {
		return err
	}
	v.incoming = Incoming(t)
	if v.Marks.BaseTip != "" && v.Now.Head != "" {
		v.Fork, err = ForkOf(ctx, v.Store, v.Marks, v.Now.Head)
		if err != nil {
			return err
		}
	}
	coming := v.Fork
	if v.Merging() && v.Fork.Tree != "" {
		coming, err = ForkWith(ctx, v.Store, v.Marks, v.Now, v.incoming)
		if err != nil {
			return err
		}
	}
	if coming.Tree == "" { // with no branch to land in, the review shows all since the start
		v.From, err = g.TreeOf(ctx, cmp.Or(v.Marks.Base, t.Base))
		return err
	}
	v.From, err = v.withoutAgreed(ctx, coming)
	return err
}

// withoutAgreed returns the fork's tree with each file that both sides have
// changed in the same way, since a merge would change nothing there.
func (v *Survey) withoutAgreed(ctx context.Context, f Fork) (string, error) {
	if len(f.theirs) == 0 {
		return f.Tree, nil
	}
	g := v.Store.Site.Stored()
	ours, err := g.Changes(ctx, f.Tree, v.Now.Tree, "")
	ours = slices.DeleteFunc(ours, func(c git.Change) bool { return !f.theirs[c.To.Path] })
	if err != nil || len(ours) == 0 {
		return f.Tree, err
	}
	differing, err := g.Changed(ctx, f.Tip, v.Now.Tree, "")
	if err != nil {
		return "", err
	}
	var agreed []git.Entry
	for _, c := range ours {
		if !differing[c.To.Path] {
			agreed = append(agreed, c.To)
		}
	}
	return v.Store.EditTree(ctx, f.Tree, agreed)
}

func (v *Survey) findUncommitted() {
	t, listed := v.Store.Site, git.PathsOf(v.Changes)
	v.Uncommitted = git.PathsOf(v.Edits)
	if v.Merging() { // a conflict that was settled for this side equals HEAD, yet only the commit makes that so
		maps.Copy(v.Uncommitted, v.Fork.theirs)
	}
	// Among the user's own files, a commit takes only those that changed during the session, on disk or in a commit.
	if t.InPlace || v.Merging() {
		for path := range v.Uncommitted {
			if !listed[path] && !v.committed[path] {
				delete(v.Uncommitted, path)
			}
		}
	}
	if !t.InPlace {
		for _, d := range v.Now.Unrecorded {
			v.Uncommitted[d.Path] = true
		}
	}
}

// withdrawn lists the paths that commits change and that are back at the base on disk. They are
// not among the review's files, yet until they are committed a merge would land the change.
func (v *Survey) withdrawn() []string {
	listed := git.PathsOf(v.Changes)
	var paths []string
	for _, c := range v.Edits {
		if v.Uncommitted[c.To.Path] && !listed[c.To.Path] {
			paths = append(paths, c.To.Path)
		}
	}
	return paths
}

// state names all that the review shows, and that a commit or merge would act on.
func (v *Survey) state() string {
	sum := sha256.New()
	fmt.Fprintln(sum, v.From, v.Now.Tree, v.Now.Head, v.incoming)
	for _, d := range v.Now.Unrecorded {
		fmt.Fprintf(sum, "%q %d\n", d.Path, store.Sight(v.Store.Site, d.Path).Stamp)
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// CheckReviewed refuses if the work is no longer in the state that a client names. It may name none.
func (v *Survey) CheckReviewed(state string) error {
	if state != "" && state != v.state() {
		return ErrNotReviewed
	}
	return nil
}

// ErrNotReviewed refuses to commit or merge work that nobody has seen.
var ErrNotReviewed = protocol.Errorf(protocol.CodeConflict, "the session's work has changed since it was reviewed").
	Fix("look at the changes again; nothing was committed or merged")

// Ask returns the question about the doubts, or nil if there are none or confirm answers it.
// An answer holds only for the state that it was given in.
func (v *Survey) Ask(question string, doubts []string, confirm string) *protocol.Consent {
	if len(doubts) == 0 {
		return nil
	}
	return tell.AskAbout(v.state(), question, doubts, confirm)
}
