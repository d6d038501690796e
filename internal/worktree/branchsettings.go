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

// A branchFile is a branch's .rcd.toml. It is zero if the branch has none.
type branchFile struct {
	// inWorkspace means that it is the workspace's own file, with its uncommitted edits.
	inWorkspace bool
	// name and text are those of a committed one.
	name, text string
}

// Settings returns the .rcd.toml of the session's base branch, whatever the workspace has checked out by now.
// With an error it returns the defaults.
//
// A setup runs unasked, so no file counts that an agent or a stranger may have written: not the worktree's, not that of
// another session's branch, and not that of a bare commit. In their place it is the workspace's.
func (t Tree) Settings() (Settings, error) {
	branch := t.BaseBranch
	if branch == "" || strings.HasPrefix(branch, "rcd/") || strings.HasPrefix(branch, "rcd-") {
		return t.workspaceSettings()
	}
	file, err := t.fileOn(context.Background(), branch, "")
	switch {
	case err != nil:
		return defaultSettings(), err
	case file.inWorkspace:
		return t.workspaceSettings()
	case file.name == "":
		return defaultSettings(), nil
	}
	return parseSettings(file.name, file.text)
}

// CheckSettingsOn returns a branch's .rcd.toml for its check. The session's own copy never counts.
func (t Tree) CheckSettingsOn(ctx context.Context, branch string) (none Settings, _ error) {
	file, err := t.fileOn(ctx, branch, t.Base)
	switch {
	case err != nil:
		return none, err
	case file.inWorkspace:
		return CheckSettings(t.Workspace)
	case file.name == "":
		return defaultSettings(), nil
	}
	return parseForCheck(file.name, file.text)
}

// fileOn finds a branch's file. If the branch has been deleted it is that of the commit standIn, or with no such commit
// the workspace's.
func (t Tree) fileOn(ctx context.Context, branch, standIn string) (none branchFile, _ error) {
	own := branchFile{inWorkspace: true}
	if t.InPlace || !disk.Exists(t.GitDir) {
		return own, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	desk, err := Inspect(ctx, t.Workspace)
	if err == nil && desk.Branch == branch {
		return own, nil
	}
	repo := t.repo()
	tip, err := repo.Commit(ctx, git.Heads+branch)
	commit := cmp.Or(tip, standIn)
	if err != nil || commit == "" {
		return own, err
	}
	path := t.Folder() + settingsFile
	text, found, err := readCommitted(ctx, repo, commit, path)
	switch {
	case err != nil:
		return none, err
	case found:
		return branchFile{name: cmp.Or(branch, commit) + ":" + path, text: text}, nil
	case !disk.Exists(filepath.Join(t.Workspace, settingsFile)):
		return none, nil
	}
	// A file that no commit holds stays through every checkout, so it is each branch's.
	another, err := git.In(t.Workspace).Lookup(ctx, "rev-parse", "--quiet", "--verify", "HEAD:./"+settingsFile)
	if err != nil || another != "" {
		return none, err
	}
	return own, nil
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
	settings, err := parseSettings(name, raw)
	text, readErr := io.ReadAll(plain.Reader(strings.NewReader(raw)))
	if readErr == nil && !mayHoldCheck(text) {
		return settings, nil
	}
	return settings, err
}

func parseSettings(name, raw string) (Settings, error) {
	text, err := io.ReadAll(plain.Reader(strings.NewReader(raw)))
	return decodeSettings(name, func(into *Settings) error { return cmp.Or(err, config.DecodeText(name, text, into)) })
}
