package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/remote/policy"
	"rcd/internal/state/consent"
	"rcd/internal/worktree"
)

// CheckWorkspace is the workspace gate. It returns w with its real path, and its mode decided.
func CheckWorkspace(ctx context.Context, w consent.Workspace) (consent.Workspace, error) {
	dir, err := WorkspaceDir(w.Dir)
	if err != nil {
		return w, err
	}
	w.Dir, w.Agent, w.Mode = dir, strings.ToLower(w.Agent), protocol.Mode(strings.ToLower(string(w.Mode)))
	switch w.Mode {
	case protocol.ModeSameDir, protocol.ModeSingleSession:
	case "", protocol.ModeWorktree:
		mode, err := worktreeModeIfPossible(ctx, dir, w.Mode == "")
		if err != nil {
			return w, err
		}
		w.Mode = mode
	default:
		return w, protocol.GateErrorf(Workspace, "%q is not a mode", w.Mode).
			Fix("use worktree, same-dir or single-session")
	}
	limits, err := policy.Load()
	if err != nil {
		return w, nil // a broken policy closes the bridge and refuses sessions, but not the start
	}
	return w, limits.AllowMode(w.Mode)
}

func worktreeModeIfPossible(ctx context.Context, dir string, orSameDir bool) (protocol.Mode, error) {
	switch repo, err := worktree.Inspect(ctx, dir); {
	case err != nil:
		return "", protocol.GateErrorf(Workspace, "%s: %v", dir, err).
			Fix("make git status work there, or run rcd --mode same-dir there").Offer(protocol.StepAtMachine)
	case repo.HasCommit:
		return protocol.ModeWorktree, nil
	case orSameDir:
		return protocol.ModeSameDir, nil
	case repo.Root == "":
		return "", protocol.GateErrorf(Workspace, "%s is not in a git repository, which worktree mode needs", dir).
			Fix("run git init and make a commit, or run rcd --mode same-dir there").Offer(protocol.StepAtMachine)
	default:
		return "", protocol.GateErrorf(Workspace, "the repository at %s has no commit to start a worktree from",
			repo.Root).
			Fix("make a first commit, or run rcd --mode same-dir there").Offer(protocol.StepAtMachine)
	}
}

// WorkspaceDir returns the real path by which a workspace is known.
func WorkspaceDir(typed string) (string, error) {
	dir, err := RealDir(typed)
	if err != nil {
		return "", protocol.GateErrorf(Workspace, "%v", err).Fix("%s", remedyFor(err, "name a directory that exists"))
	}
	return dir, nil
}

// RealDir returns the absolute path of a directory, with no link in it and spelled as on the disk.
// It fails for one that this process cannot open in time.
func RealDir(typed string) (string, error) {
	dir, err := filepath.Abs(typed)
	if err != nil {
		return "", err
	}
	return realPaths.openInTime(dir, findDir)
}

// CheckPresent fails as RealDir would for an absolute path. It is far quicker, since it looks at no folder above.
func CheckPresent(dir string) error {
	_, err := presences.openInTime(dir, func(dir string) (string, error) { return dir, checkFolder(dir) })
	return err
}

func checkFolder(dir string) error {
	switch info, err := os.Stat(dir); {
	case os.IsNotExist(err):
		return fmt.Errorf("%s does not exist", dir)
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory", dir)
	}
	return checkOpens(dir)
}

func findDir(dir string) (string, error) {
	if err := checkFolder(dir); err != nil {
		return "", err
	}
	real, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return disk.Spelling(real), nil
}

// Within reports whether dir is top or lies below it.
func Within(dir, top string) bool {
	if real, err := filepath.EvalSymlinks(top); err == nil {
		top = real
	}
	below, err := filepath.Rel(top, disk.SpelledAs(dir, top))
	return err == nil && filepath.IsLocal(below)
}

// BranchOf is empty for a folder that git cannot read.
func BranchOf(ctx context.Context, dir string) string {
	if branch, found := worktree.PlainBranch(dir); found {
		return branch
	}
	repo, _ := worktree.Inspect(ctx, dir)
	return repo.Branch
}
