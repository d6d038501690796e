package landing

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// A mergeCommit is a commit that is about to be made. A squash has one parent.
type mergeCommit struct {
	branch  string
	tree    string
	parents []string
	message string
	hooks   hookSet
}

// vet runs the hooks that git would run before it made the commit, and returns the message as they leave it.
func vet(ctx context.Context, t site.Site, draft mergeCommit) (string, error) {
	hooks := draft.hooks
	onFiles, source := []string{"pre-merge-commit"}, "merge"
	if len(draft.parents) == 1 { // git ends a squash with an ordinary commit
		onFiles, source = append(onFiles, "pre-commit"), "message"
	}
	if t.Confined() {
		return vetInside(ctx, t, draft, onFiles, source)
	}
	hooks.borrowed = hooks.borrowed || hooks.scriptsInside() != "" // the trial folder has other hooks, or none
	g := hooks.in(git.In(hooks.checkout).As(t.Job()))
	index, err := g.Scratch("")
	if err != nil {
		return "", err
	}
	defer index.Close()
	if slices.ContainsFunc(onFiles, hooks.has) {
		g, err = trialCheckout(ctx, index, draft.tree)
		if err != nil {
			return "", err
		}
	}
	file := index.Path + ".message"
	if err := os.WriteFile(file, []byte(draft.message+"\n"), 0o600); err != nil {
		return "", err
	}
	arguments := map[string][]string{"prepare-commit-msg": {file, source}, "commit-msg": {file}}
	for _, name := range append(onFiles, "prepare-commit-msg", "commit-msg") {
		if !hooks.has(name) {
			continue
		}
		if err := g.Run(ctx, append([]string{"hook", "run", name, "--"}, arguments[name]...)...); err != nil {
			said := strings.TrimPrefix(err.Error(), "git hook failed: ")
			return "", protocol.Errorf(protocol.CodeFailed, "the %s hook refused: %s", name, said).
				Fix("put that right and try again; nothing was merged")
		}
	}
	message, err := os.ReadFile(file)
	return strings.TrimSpace(string(message)), err
}

// trialCheckout writes a tree's files to a temporary folder and stages them, and returns a git that
// takes those for its checkout's own. So a hook sees the merge, and the real checkout stays as it is.
func trialCheckout(ctx context.Context, x git.Scratch, tree string) (git.Command, error) {
	checkout := git.In(x.Dir)
	admin, err := checkout.Line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return git.Command{}, err
	}
	trial := x.With("GIT_DIR="+admin, "GIT_WORK_TREE="+x.Path+".trial").Set("core.splitIndex=false")
	trial.Dir = x.Path + ".trial"
	if err := os.Mkdir(trial.Dir, 0o700); err != nil {
		return git.Command{}, err
	}
	if err := trial.Run(ctx, "read-tree", "--reset", "-u", tree); err != nil {
		return git.Command{}, err
	}
	// Hooks need what git ignores, such as node_modules.
	report, err := checkout.FullStatus(ctx, "")
	for _, path := range report.Ignored {
		link := filepath.Join(trial.Dir, path)
		if os.MkdirAll(filepath.Dir(link), 0o700) == nil {
			_ = os.Symlink(filepath.Join(x.Dir, path), link) // fails where the merge has a file of that name
		}
	}
	return trial, err
}
