package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/state/home"
)

// CheckOneSandbox refuses a new session that asks for both kinds.
func CheckOneSandbox(args protocol.NewSessionArgs) error {
	if args.Confined && args.Sandboxed {
		return protocol.Errorf(protocol.CodeInvalid, "a session is confined or sandboxed, and not both").
			Fix("choose confined, which covers more")
	}
	return nil
}

// checkSandboxed fails if a session is to run in its agent's own command sandbox, and that is missing.
func checkSandboxed(r *session.Record, p registry.Program) error {
	if !r.Sandboxed {
		return nil
	}
	if !slices.Contains(registry.Capabilities(p.Protocol), protocol.CanSandbox) {
		return protocol.Errorf(protocol.CodeInvalid, "agent %s has no sandbox for its commands", p.Name).
			Fix("use Claude Code or Codex, or start a session that is not sandboxed")
	}
	if checker, ok := r.Driver().(agent.SandboxChecker); ok {
		return checker.CheckSandbox()
	}
	return nil
}

// SandboxOf returns what a sandboxed session's commands must not reach, or nil for any other session.
func SandboxOf(r *session.Record, paths home.Paths, launch agent.Launch) (*agent.Sandbox, error) {
	if !r.Sandboxed {
		return nil, nil
	}
	// A sandbox hides only a folder that is there when it starts.
	later := []string{paths.Runs(), paths.Terminals(), paths.Checkpoints(), journal.BackupsDir(paths.Journal())}
	for _, folder := range append(later, launch.Attachments) {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	folders, foldersErr := existing(paths.Config, paths.State)
	secrets, secretsErr := existing(launch.Secrets...)
	used, usedErr := existing(r.OwnWorktree(), r.Dir, launch.Attachments)
	dir, dirErr := filepath.EvalSymlinks(r.Dir)
	if err := errors.Join(foldersErr, secretsErr, usedErr, dirErr); err != nil {
		return nil, fmt.Errorf("find what the sandbox must hide: %w", err)
	}
	box := &agent.Sandbox{Folders: folders, Secrets: secrets}
	for _, path := range used {
		holds := func(folder string) bool { return path != folder && Within(path, folder) }
		if slices.ContainsFunc(folders, holds) {
			box.Needed = append(box.Needed, path)
		}
	}
	for _, folder := range folders {
		parts, err := partsOf(folder, box.Needed)
		if err != nil {
			return nil, fmt.Errorf("find what the sandbox must hide: %w", err)
		}
		box.Parts = append(box.Parts, parts...)
		if !Within(dir, folder) {
			box.Sealed = append(box.Sealed, folder)
		}
	}
	return box, checkLiteral(slices.Concat(folders, secrets))
}

// existing returns the real path of each file that exists, once.
func existing(paths ...string) (found []string, _ error) {
	for _, path := range paths {
		if path == "" {
			continue
		}
		resolved, err := filepath.EvalSymlinks(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if !slices.Contains(found, resolved) {
			found = append(found, resolved)
		}
	}
	return found, nil
}

// partsOf lists the sockets and folders in a folder, but for those that lead to one that is needed.
func partsOf(folder string, needed []string) (parts []string, _ error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		leadsOn := slices.ContainsFunc(needed, func(dir string) bool { return Within(dir, path) })
		if entry.Type()&(fs.ModeDir|fs.ModeSocket) != 0 && !leadsOn {
			parts = append(parts, path)
		}
	}
	return parts, err
}

// checkLiteral refuses a path that a sandbox would take for a pattern, and so not hide.
func checkLiteral(paths []string) error {
	const wildcards = "*?[]{}"
	for _, path := range paths {
		if strings.ContainsAny(path, wildcards) {
			return protocol.Errorf(protocol.CodeInvalid, "a sandbox cannot hide %s, whose path has one of %s", path,
				wildcards).Fix("move it, or start a session that is not sandboxed").Offer(protocol.StepAtMachine)
		}
	}
	return nil
}
