package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/state/config"
	"rcd/internal/worktree/git"
)

const (
	// maxSettings is the most that is read of a committed file. The parser's own limit is lower.
	maxSettings = 1 << 20
	// lookupLimit bounds the search for the file, for which the end of a turn waits.
	lookupLimit = 10 * time.Second
)

// CheckSettingsOn returns a branch's .rcd.toml. While the workspace has the branch checked out, that is the
// workspace's file, with its uncommitted edits. The session's own copy never counts.
func (t Tree) CheckSettingsOn(ctx context.Context, branch string) (none Settings, _ error) {
	if t.InPlace || !disk.Exists(t.GitDir) {
		return CheckSettings(t.Workspace)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	desk, err := Inspect(ctx, t.Workspace)
	if err == nil && desk.Branch == branch {
		return CheckSettings(t.Workspace)
	}
	repo := t.repo()
	tip, err := repo.Commit(ctx, git.Heads+branch)
	if err != nil {
		return none, err
	}
	path := t.Folder() + settingsFile
	text, found, err := readCommitted(ctx, repo, cmp.Or(tip, t.Base), path) // the branch may have been deleted
	switch {
	case err != nil:
		return none, err
	case found:
		return parseForCheck(cmp.Or(branch, t.Base)+":"+path, text)
	case !disk.Exists(filepath.Join(t.Workspace, settingsFile)):
		return none, nil
	}
	// A file that no commit holds stays through every checkout, so it is each branch's.
	another, err := git.In(t.Workspace).Lookup(ctx, "rev-parse", "--quiet", "--verify", "HEAD:./"+settingsFile)
	if err != nil || another != "" {
		return none, err
	}
	return CheckSettings(t.Workspace)
}

// readCommitted reads a file of a commit, through any symbolic links that stay inside the repository.
func readCommitted(ctx context.Context, repo git.Command, commit, path string) (text string, found bool, _ error) {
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

// parseForCheck is CheckSettings for the text of a file.
func parseForCheck(name, raw string) (Settings, error) {
	text, err := io.ReadAll(plain.Reader(strings.NewReader(raw)))
	if err == nil && !mayHoldCheck(text) {
		return Settings{}, nil
	}
	return decodeSettings(name, func(into *Settings) error { return cmp.Or(err, config.DecodeText(name, text, into)) })
}
