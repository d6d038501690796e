package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/state/config"
	"rcd/internal/worktree/child"
	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/submodule"
)

const (
	settingsFile    = ".rcd.toml"
	settingsVersion = 1
)

// Settings is a workspace's .rcd.toml.
type Settings struct {
	Version  int    `toml:"version"`
	Setup    string `toml:"setup"`
	Teardown string `toml:"teardown"`
	// Check judges a session's files. CheckRetries is how often its failure goes back to the agent unasked.
	Check        string `toml:"check"`
	CheckRetries int    `toml:"check_retries"`
	// Timeout limits each of the commands.
	Timeout config.Duration `toml:"timeout"`
	// Copy holds the files of a protocol.Recipe, where one stands in for the file.
	Copy []string `toml:"-"`

	fromFile bool
}

func defaultSettings() Settings {
	return Settings{Version: settingsVersion, Timeout: config.Duration{Duration: 10 * time.Minute}}
}

// DecideSetup reports whether they come of a file that decides the setup. One that only names a check does not, or
// adding a check would take away the setup that a person has chosen.
func (s Settings) DecideSetup() bool {
	return s.fromFile && (s.Check == "" || s.Setup != "" || s.Teardown != "")
}

// workspaceSettings reads the file in the workspace's folder. With an error it returns the defaults.
func (t Tree) workspaceSettings() (Settings, error) {
	path := filepath.Join(t.Workspace, settingsFile)
	return decodeSettings(path, func(into *Settings) error {
		if t.InPlace {
			return nil
		}
		if err := copies.CheckTyped(path); err != nil {
			return err
		}
		return config.Decode(path, into)
	})
}

// cleanCommand is needed since a command of several lines keeps its file's line endings, and a shell takes no CRLF.
func cleanCommand(command string) string {
	return strings.TrimSpace(strings.ReplaceAll(command, "\r\n", "\n"))
}

// decodeSettings has decode fill in the defaults, and checks the result. Errors call the file path.
func decodeSettings(path string, decode func(into *Settings) error) (Settings, error) {
	s := defaultSettings()
	err := decode(&s)
	s.Setup, s.Teardown, s.Check = cleanCommand(s.Setup), cleanCommand(s.Teardown), cleanCommand(s.Check)
	switch unfit := s.vetCheck(); {
	case errors.Is(err, fs.ErrNotExist):
		return s, nil
	case err != nil:
	case s.Version > settingsVersion:
		err = fmt.Errorf("%s: version %d is for a newer rcd; this one reads version %d",
			path, s.Version, settingsVersion)
	case s.Timeout.Duration == 0:
		err = fmt.Errorf("%s: timeout must be more than zero", path)
	case unfit != nil:
		err = fmt.Errorf("%s: %w", path, unfit)
	}
	if err != nil {
		return defaultSettings(), protocol.Errorf(protocol.CodeInvalid, "%v", err).
			Fix(`the file takes setup = "…", teardown = "…", check = "…", check_retries = 2 and timeout = "10m"`)
	}
	s.fromFile = true
	return s, nil
}

// Limit bounds one command by the timeout.
func (s Settings) Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	cause := fmt.Errorf("it passed its time limit of %v, the timeout in %s", s.Timeout, settingsFile)
	return context.WithTimeoutCause(ctx, s.Timeout.Duration, cause)
}

// NeedsFilling reports whether Fill has anything to do.
func (t Tree) NeedsFilling(named ...string) bool {
	if t.InPlace {
		return false
	}
	return len(named) > 0 || len(t.copies().IncludeFolders()) > 0 || disk.Exists(filepath.Join(t.Path, ".gitmodules"))
}

// Fill adds what a checkout lacks: the ignored files that are named here or in .worktreeinclude, and the submodules.
// It overwrites no edit of the session's, so it is safe to repeat. It goes on after a step that fails,
// so that a person who skips the failure loses that step alone.
func (t Tree) Fill(ctx context.Context, out io.Writer, named ...string) error {
	var failure error
	if len(named) > 0 {
		failure = t.copies().IncludeNamed(ctx, named, out)
	}
	for _, folder := range t.copies().IncludeFolders() {
		err := t.copies().Include(ctx, folder, out)
		failure = cmp.Or(failure, err)
	}
	err := submodule.Init(ctx, t.site(), t.Path, t.site().SourceRoot(), out)
	return cmp.Or(failure, err)
}

// Run runs a setup or teardown command in the session's directory, in the trash
// if that is where it is. Every process that the command starts ends with it.
func (t Tree) Run(ctx context.Context, command string, env []string, out io.Writer) error {
	dir := t.Dir
	if t.InTrash() {
		dir = t.trashPath() + strings.TrimPrefix(t.Dir, t.Path)
	}
	if !disk.Exists(dir) {
		return protocol.Errorf(protocol.CodeNotFound, "its directory %s is gone", dir)
	}
	places := []string{"RCD_WORKSPACE=" + t.Workspace, "RCD_WORKTREE=" + t.Path, "RCD_BRANCH=" + t.Branch}
	return child.Spec{
		Argv: []string{"/bin/sh", "-ec", command}, Dir: dir, Env: slices.Concat(child.Unattended(), env, places),
		Stdout: out, Stderr: out, Job: t.job(),
	}.RunKept(ctx)
}

// JobMarker is in the environment of every process that Run starts.
func (t Tree) JobMarker() string { return t.job().Marker() }

// EndJobs ends what a crashed daemon left running for t, after giving it a
// while to finish: a git command that completes leaves the least to repair.
func (t Tree) EndJobs(patience time.Duration) {
	deadline := time.Now().Add(patience)
	for _, marker := range []string{t.job().Marker(), t.site().Marker()} {
		for _, p := range proctree.Family(nil, marker) {
			p.Wait(time.Until(deadline))
		}
		child.EndMarked(marker)
	}
}
