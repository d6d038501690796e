package inventory

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// A headLog is what the log of a repository's HEAD says about where its commits came from.
type headLog struct {
	// made holds the commits that were made in this repository.
	made map[string]bool
	// cloned holds the commit that the clone began at.
	cloned []string
	// leftBehind holds those made on a detached HEAD that a checkout then moved away from, as git submodule
	// update does. Nobody chose to drop them, unlike those that were amended, rebased or reset away.
	leftBehind []string
}

func readHeadLog(ctx context.Context, g git.Command) (headLog, error) {
	log := headLog{made: map[string]bool{}}
	out, err := g.Output(ctx, "log", "--ignore-missing", "--walk-reflogs", "--no-show-signature", "--format=%H %gs",
		"HEAD", "--")
	// Going from the newest entry to the oldest, each checkout says whether HEAD was detached before it.
	detached, madeDetached := false, map[string]bool{}
	for line := range strings.Lines(out) {
		id, entry, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		action, detail, _ := strings.Cut(entry, ": ")
		switch {
		case action == "clone":
			log.cloned = append(log.cloned, id)
		case action == "checkout":
			from, _, _ := strings.Cut(strings.TrimPrefix(detail, "moving from "), " ")
			detached = git.IsObjectID(from)
			if from != id { // git switch -c takes the commit along
				log.leftBehind = append(log.leftBehind, from)
			}
		case action != "reset" && action != "initial pull" && detail != "Fast-forward":
			log.made[id] = true
			madeDetached[id] = madeDetached[id] || detached
		}
	}
	log.leftBehind = slices.DeleteFunc(log.leftBehind, func(from string) bool { return !madeDetached[from] })
	return log, err
}

// strayCommits returns, newest first, the commits that the worktree left behind on a detached HEAD
// and that no branch or tag has. Only the log in admin, git's folder for the worktree, names them.
func strayCommits(ctx context.Context, t site.Site, admin string) ([]string, error) {
	g := git.In(admin).With("GIT_DIR="+admin, t.Marker())
	// While the worktree is in the trash, git gc may leave the store with the only copy.
	if stowed := filepath.Join(t.Store, "objects"); t.Store != "" && disk.Exists(stowed) {
		g = g.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + git.Quote(stowed))
	}
	// The session's own commits are judged elsewhere: against the base branch.
	return strayIn(ctx, g, "HEAD", t.Ref("trash/head"), t.Ref("trash/branch"), t.Ref("merged"), t.Base)
}

func strayIn(ctx context.Context, g git.Command, own ...string) ([]string, error) {
	log, err := readHeadLog(ctx, g)
	if err != nil || len(log.leftBehind) == 0 {
		return nil, err
	}
	stray, err := g.Input(strings.Join(log.leftBehind, "\n")).Words(ctx, slices.Concat(
		[]string{"rev-list", "--ignore-missing", "--stdin", "--not", "--branches", "--tags", "--remotes"},
		own, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	picked, err := cherryPicked(ctx, g, log.leftBehind, stray)
	return slices.DeleteFunc(stray, func(id string) bool { return picked[id] }), err
}

// cherryPicked returns the commits up to the stray tips whose patch HEAD has under another commit.
func cherryPicked(ctx context.Context, g git.Command, tips, stray []string) (map[string]bool, error) {
	const maxCompared = 20 // each costs a git command; the commits of further tips count as work
	tips = slices.DeleteFunc(slices.Clone(tips), func(tip string) bool { return !slices.Contains(stray, tip) })
	picked := map[string]bool{}
	for _, tip := range tips[:min(len(tips), maxCompared)] {
		marked, err := g.Words(ctx,
			"rev-list", "--ignore-missing", "--cherry-mark", "--right-only", "HEAD..."+tip, "--")
		if err != nil {
			return nil, err
		}
		for _, word := range marked {
			if id, same := strings.CutPrefix(word, "="); same {
				picked[id] = true
			}
		}
	}
	return picked, nil
}
