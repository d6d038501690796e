package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
	"rcd/internal/worktree/git"
)

const (
	settingsFile = ".rcd.toml"
	// maxSettings is the most that is read of a committed file. The parser's own limit is lower.
	maxSettings = 1 << 20
	// lookupLimit bounds the search for the file, for which the end of a turn waits.
	lookupLimit = 10 * time.Second
)

// Configured reports whether a session has a check, or may have one that cannot be read.
func Configured(r *session.Record) bool {
	settings, err := settingsOf(context.Background(), r)
	return err != nil || settings.Check != ""
}

// settingsOf returns the .rcd.toml that governs a session's check, whatever the workspace has checked out.
func settingsOf(ctx context.Context, r *session.Record) (worktree.Settings, error) {
	if r.Tree == nil {
		return worktree.CheckSettings(r.Workspace)
	}
	return settingsOn(ctx, *r.Tree, r.Tree.BaseBranch)
}

// settingsOn returns a branch's .rcd.toml. While the workspace has the branch checked out, that is the workspace's
// file, with its uncommitted edits. The session's own copy never counts.
func settingsOn(ctx context.Context, tree worktree.Tree, branch string) (none worktree.Settings, _ error) {
	if tree.InPlace || !disk.Exists(tree.GitDir) {
		return worktree.CheckSettings(tree.Workspace)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	desk, err := worktree.Inspect(ctx, tree.Workspace)
	if err == nil && desk.Branch == branch {
		return worktree.CheckSettings(tree.Workspace)
	}
	repo := git.In(tree.GitDir).With("GIT_DIR=" + tree.GitDir)
	tip, err := repo.Commit(ctx, git.Heads+branch)
	if err != nil {
		return none, err
	}
	path := tree.Folder() + settingsFile
	text, found, err := committed(ctx, repo, cmp.Or(tip, tree.Base), path) // the branch may have been deleted
	switch {
	case err != nil:
		return none, err
	case found:
		return parse(text, cmp.Or(branch, tree.Base)+":"+path)
	case !disk.Exists(filepath.Join(tree.Workspace, settingsFile)):
		return none, nil
	}
	// A file that no commit holds stays through every checkout, so it is each branch's.
	another, err := git.In(tree.Workspace).Lookup(ctx, "rev-parse", "--quiet", "--verify", "HEAD:./"+settingsFile)
	if err != nil || another != "" {
		return none, err
	}
	return worktree.CheckSettings(tree.Workspace)
}

// committed reads a file of a commit, through any symbolic links that stay inside the repository.
func committed(ctx context.Context, repo git.Command, commit, path string) (text string, found bool, _ error) {
	out, err := repo.Input(commit+":"+path+"\n").UpTo(maxSettings).
		Output(ctx, "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	kind, text, _ := strings.Cut(out, "\n")
	switch {
	case err != nil, strings.HasSuffix(kind, " missing"):
		return "", false, err
	case kind != "blob":
		return "", false, fmt.Errorf("%s in commit %.7s is no file of the repository", path, commit)
	}
	return text, true, nil
}

// parse gives text to the one reader of the format, which takes a folder. Errors call the file name.
func parse(text, name string) (none worktree.Settings, _ error) {
	dir, err := os.MkdirTemp("", "rcd-settings-")
	if err != nil {
		return none, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, settingsFile)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return none, err
	}
	settings, err := worktree.CheckSettings(dir)
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		refusal.Message = strings.ReplaceAll(refusal.Message, path, name)
	}
	return settings, err
}
