package private

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
)

// The real repository's git gc knows nothing of the private one, so whatever is shown inside is first made safe from
// it, in one of two ways. The history of shared branches may be large, and stays borrowed under refs of the session's.
// The session's own commits and staged files are copied: under a ref, git push --mirror would publish them even after
// they were reset away.

// lentRefs is the folder of those refs. Each is named for its commit, and they go with the purge.
const lentRefs = "lent/"

// lend keeps what the shared refs lead to. It makes a ref only for a commit that no other one leads to, since a
// repository may have thousands of tags.
func (r repository) lend(ctx context.Context, shared map[string]string) error {
	g := r.site.Outside()
	lent, err := g.Refs(ctx, r.site.Ref(lentRefs))
	if err != nil {
		return err
	}
	revisions := append(excluding(lent), slices.Collect(maps.Values(shared))...)
	listing, err := g.Input(lines(revisions)).Output(ctx, "rev-list", "--ignore-missing", "--parents", "--stdin", "--")
	if err != nil {
		return err
	}
	tips, parents := tipsOf(listing)
	var updates []string
	for _, tip := range tips {
		updates = append(updates, "update "+r.site.Ref(lentRefs+tip)+" "+tip)
	}
	for name, commit := range lent {
		if parents[commit] {
			updates = append(updates, "delete "+name)
		}
	}
	if err := g.Set("core.hooksPath="+os.DevNull).UpdateRefs(ctx, updates...); err != nil {
		return err
	}
	var tags []string // an annotated one is an object besides its commit
	for name, id := range shared {
		if strings.HasPrefix(name, "refs/tags/") {
			tags = append(tags, id)
		}
	}
	return r.copyIn(ctx, tags)
}

// tipsOf reads the output of git rev-list --parents. A tip is a listed commit that is nobody's parent.
func tipsOf(listing string) (tips []string, parents map[string]bool) {
	parents = map[string]bool{}
	for line := range strings.Lines(listing) {
		commit, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips = append(tips, commit)
		for parent := range strings.FieldsSeq(rest) {
			parents[parent] = true
		}
	}
	return slices.DeleteFunc(tips, func(commit string) bool { return parents[commit] }), parents
}

// give copies objects into the private repository, with all that they lead to and that is not safe there already.
func (r repository) give(ctx context.Context, roots ...string) error {
	ids, err := r.atRisk(ctx, r.site.Outside(), roots)
	if err != nil {
		return err
	}
	return r.copyIn(ctx, ids)
}

// giveBorrowed is give for what the session has taken by itself, as in a checkout by id. Its new objects are still
// apart from the real repository, where only arriving sees them, and need no copy.
func (r repository) giveBorrowed(ctx context.Context, arriving git.Command, roots []string) error {
	ids, err := r.atRisk(ctx, arriving, roots)
	if err != nil || len(ids) == 0 {
		return err
	}
	found, err := r.site.Outside().With("GIT_ALLOW_PROTOCOL=").Input(lines(ids)).
		Output(ctx, "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return err
	}
	missing := func(line string) bool { return !git.IsObjectID(line) }
	return r.copyIn(ctx, slices.DeleteFunc(strings.Split(found, "\n"), missing))
}

// atRisk lists what the roots lead to, less what is lent and what the last commit in common has.
func (r repository) atRisk(ctx context.Context, g git.Command, roots []string) ([]string, error) {
	lent, err := g.Refs(ctx, r.site.Ref(lentRefs))
	if err != nil {
		return nil, err
	}
	safe := excluding(lent)
	if agreed := r.noted(noteAgreed); agreed != "" {
		safe = append(safe, "^"+agreed, "^"+agreed+"^{tree}")
	}
	return g.Reachable(ctx, slices.Concat(roots, safe))
}

// copyIn writes exactly these objects as a pack, since git unpack-objects would skip those that it can borrow.
func (r repository) copyIn(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	waiting, g, err := r.waitingRoom("outgoing")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(waiting) }()
	name, err := g.Set("pack.packSizeLimit=0").Input(lines(ids)).
		Line(ctx, "pack-objects", "--quiet", filepath.Join(waiting, "pack", "pack"))
	if err != nil {
		return err
	}
	for _, part := range []string{".pack", ".idx"} { // git takes a pack into use when its index is there
		file := "pack/pack-" + name + part
		if err := r.placeFile(filepath.Join(waiting, file), "objects/"+file); err != nil {
			return err
		}
	}
	return nil
}

// placeFile copies a file so that a git which runs inside never sees a part of it.
func (r repository) placeFile(from, name string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	const draft = "objects/pack/tmp_rcd"
	if err := errors.Join(r.write(draft, source), source.Close()); err != nil {
		return err
	}
	return r.files.Rename(draft, name)
}

func excluding(refs map[string]string) (revisions []string) {
	for _, id := range refs {
		revisions = append(revisions, "^"+id)
	}
	return revisions
}

func lines(words []string) string { return strings.Join(words, "\n") + "\n" }
