package review

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/tell"
)

// This file finds the session's commits whose changes a branch has absorbed: taken in under other commits, as when
// a pull request is squashed. Git keeps no record of that. A commit is absorbed if merging it changes nothing, either
// at the branch's tip or at an earlier commit of the branch, since later edits would make that merge conflict.

// These bound the search, which runs for each review.
const (
	// maxAbsorbed is how far back from the session's last commit it goes.
	maxAbsorbed = 20
	// maxSearchedPaths fit on one command line.
	maxSearchedPaths = 200
	maxSearchedBytes = 16 << 20
)

// A candidate is a commit of the session that may have been absorbed.
type candidate struct{ commit, tree string }

// skipAbsorbed moves the fork past the commits that the branch has absorbed. since is the branch's commit that
// took in the fork's own tree, if that was a squash. Commits before it lack that work, so they prove nothing.
func (f *Fork) skipAbsorbed(ctx context.Context, g git.Command, since string) error {
	for since != f.Tip {
		absorbed, at, err := f.lastAbsorbed(ctx, g, since)
		if err != nil || at == "" {
			return err
		}
		f.Tree, since = absorbed.tree, at
		f.Squashed = append(f.Squashed, absorbed.commit)
		f.theirs, err = g.Changed(ctx, f.Tree, f.Tip, "")
		if err != nil {
			return err
		}
	}
	return nil
}

// lastAbsorbed returns the newest absorbed commit, and a commit of the branch that has its changes, or "".
func (f *Fork) lastAbsorbed(ctx context.Context, g git.Command, since string) (none candidate, at string, _ error) {
	candidates, paths, err := f.candidates(ctx, g)
	if err != nil || len(paths) == 0 {
		return none, "", err
	}
	likely, err := f.likelySquashes(ctx, g.UpTo(maxSearchedBytes), candidates, paths.Sorted(), since)
	if err != nil { // the tip is still tried, and the work otherwise counts as unmerged
		tell.Counters.Inc("squash_searches_cut")
	}
	bothChanged := len(paths.Among(f.theirs)) > 0
	for _, c := range candidates {
		places := likely[c.commit]
		if bothChanged && !slices.Contains(places, f.Tip) {
			places = append(places, f.Tip)
		}
		for _, at := range places {
			if has, err := f.hasChanges(ctx, g, at, c); err != nil || has {
				return c, at, err
			}
		}
	}
	return none, "", nil
}

// candidates returns the session's last commits, newest first, and the paths that they change.
func (f *Fork) candidates(ctx context.Context, g git.Command) (found []candidate, paths git.PathSet, _ error) {
	args := []string{
		"rev-list", "--first-parent", "--no-commit-header", "--format=%H %T", fmt.Sprint("--max-count=", maxAbsorbed),
		f.Head, "--not", f.Tip,
	}
	out, err := g.Output(ctx, slices.Concat(args, f.Squashed, []string{"--"})...)
	if err != nil || out == "" {
		return nil, nil, err
	}
	var commits []string
	for line := range strings.Lines(out) {
		commit, tree, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits = append(commits, commit)
		if tree != f.Tree { // commits that cancel out are in no branch, though merging them would change nothing
			found = append(found, candidate{commit, tree})
		}
	}
	paths, err = g.Changed(ctx, f.Tree, f.Head, "")
	if err != nil {
		return nil, nil, err
	}
	touched, err := g.TouchedBy(ctx, commits)
	maps.Copy(paths, touched)
	return found, paths, err
}

// likelySquashes returns for each candidate the commits of the branch that are worth a merge, since to try every
// pair would be slow: the one by which the branch had first added and removed all of the candidate's lines, and
// the first that does so alone.
func (f *Fork) likelySquashes(
	ctx context.Context, g git.Command, candidates []candidate, paths []string, since string,
) (map[string][]string, error) {
	paths = paths[:min(len(paths), maxSearchedPaths)]
	args := []string{"rev-list", "--first-parent", "--reverse", "--no-commit-header", "--format=%H %P"}
	args = append(args, f.Tip, "^"+f.Head)
	if since != "" {
		args = append(args, "^"+since)
	}
	out, err := g.Output(ctx, slices.Concat(args, []string{"--"}, git.Literal(paths...))...)
	if err != nil || out == "" {
		return nil, err
	}
	var history, pairs []string
	for line := range strings.Lines(out) {
		if ids := strings.Fields(line); len(ids) > 1 {
			history = append(history, ids[0])
			pairs = append(pairs, ids[0]+" "+ids[1])
		}
	}
	for _, c := range candidates {
		pairs = append(pairs, f.Tree+" "+c.tree)
	}
	lines, err := g.PatchLines(ctx, pairs, paths)
	if err != nil {
		return nil, err
	}
	changedAt := map[uint64][]int{} // for each line, the places in history that change it, in order
	for place, commit := range history {
		for _, line := range lines[commit] {
			changedAt[line] = append(changedAt[line], place)
		}
	}
	likely := map[string][]string{}
	for _, c := range candidates {
		for _, place := range placesWithAll(lines[c.tree], changedAt) {
			likely[c.commit] = append(likely[c.commit], history[place])
		}
	}
	return likely, nil
}

// placesWithAll returns the first place by which all of the lines have changed, and the first that changes them all.
func placesWithAll(lines []uint64, changedAt map[uint64][]int) []int {
	if len(lines) == 0 {
		return nil
	}
	complete := 0
	alone := slices.Clone(changedAt[lines[0]])
	for _, line := range lines {
		places := changedAt[line]
		if len(places) == 0 {
			return nil
		}
		complete = max(complete, places[0])
		alone = slices.DeleteFunc(alone, func(place int) bool {
			_, found := slices.BinarySearch(places, place)
			return !found
		})
	}
	if len(alone) == 0 || alone[0] == complete {
		return []int{complete}
	}
	return []int{complete, alone[0]}
}

// hasChanges reports whether merging the candidate into the commit at would change nothing.
func (f *Fork) hasChanges(ctx context.Context, g git.Command, at string, c candidate) (bool, error) {
	tree, err := g.TreeOf(ctx, at)
	if err != nil {
		return false, err
	}
	var result git.MergeResult
	if c.commit == f.Head && len(f.Squashed) == 0 { // git finds the same base, and so this works on a full disk
		result, err = g.MergeTrees(ctx, at, c.commit)
	} else {
		result, err = g.MergeFrom(ctx, f.Tree, tree, c.tree)
	}
	return err == nil && !result.Conflicted && result.Tree == tree, err
}

// EverSquashed returns commits of the session whose changes the fork's branch has, and whose history it lacks.
// Unlike f.Squashed, it includes those from before the session took the squash back in by an update.
func EverSquashed(ctx context.Context, g git.Command, m Marks, f Fork) ([]string, error) {
	squashed := slices.Clone(f.Squashed)
	byRcd, err := m.squashedInto(ctx, g, f.Tip)
	if err != nil {
		return nil, err
	}
	if byRcd != "" {
		squashed = append(squashed, byRcd)
	}
	args := []string{"rev-list", "--first-parent", "--merges", "--parents", fmt.Sprint("--max-count=", maxAbsorbed)}
	merges, err := g.Output(ctx, slices.Concat(args, []string{f.Head, "--not", f.Tip}, squashed, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(merges) {
		ids := strings.Fields(line)
		ours, theirs := ids[1], ids[2]
		isUpdate, err := g.Contains(ctx, f.Tip, theirs)
		if err != nil {
			return nil, err
		}
		if !isUpdate {
			continue
		}
		then, err := forkOf(ctx, g, m.At(theirs), ours)
		if err != nil || len(then.Squashed) > 0 {
			return append(squashed, then.Squashed...), err
		}
	}
	return squashed, nil
}
