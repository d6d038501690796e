// Package roots lets a device reach every repository under the folders that a person has agreed to at the desk. It
// lists those repositories, opens one once its user has seen what it would run, and makes new ones.
package roots

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"rcd/internal/base/counter"
	"rcd/internal/base/disk"
	"rcd/internal/base/lifetime"
	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/remote/policy"
	"rcd/internal/server"
	"rcd/internal/state/consent"
	"rcd/internal/state/home"
	"rcd/internal/worktree/runs"
)

// The counters. docs/counters.md lists them.
const (
	countListsCut      = "repository_lists_cut"
	countClonesFailed  = "clones_failed"
	countClonesRefused = "clones_refused"
)

// maxQuoted bounds a path that a refusal repeats.
const maxQuoted = 2 << 10

// Options is what the ops on roots work with.
type Options struct {
	Workspaces *gate.Workspaces
	Paths      home.Paths
	Life       *lifetime.Lifetime
	Counters   *counter.Set
	// Others says what agents and language servers would take from the checkout at dir.
	Others func(dir string) runs.Others
	// Opened is called for each new workspace.
	Opened func(ctx context.Context, dir string) error
}

type roots struct {
	Options
	yard yard

	mu     sync.Mutex
	clones []*clone // oldest first
}

// Register adds the ops, and clears away what a crash left of earlier clones.
func Register(s *server.Server, o Options) {
	o.Counters.Declare(countListsCut, countClonesFailed, countClonesRefused)
	r := &roots{Options: o, yard: newYard(o.Paths.State)}
	server.Handle(s, protocol.AddRoot, server.Aside, r.add)
	server.Handle(s, protocol.RemoveRoot, server.Aside, r.remove)
	server.Handle(s, protocol.ListRepositories, server.Aside, r.list)
	server.Handle(s, protocol.OpenRepository, server.Aside, r.open)
	server.Handle(s, protocol.CreateRepository, server.Aside, r.create)
	server.Handle(s, protocol.StartClone, server.Aside, r.startClone)
	server.Handle(s, protocol.ListClones, server.InOrder, r.listClones)
	server.Handle(s, protocol.DropClone, server.Aside, r.dropClone)
	if all := o.Workspaces.Roots(); len(all) > 0 {
		o.Life.Go(func() { r.yard.sweep(all) })
	}
}

// Check returns the real path of a folder that may become a root.
func Check(typed string) (string, error) {
	dir, err := gate.WorkspaceDir(typed)
	switch {
	case err != nil:
		return "", err
	case dir == filepath.Dir(dir):
		return "", protocol.Errorf(protocol.CodeInvalid, "the whole file system cannot be a root").
			Fix("name the folder that holds your repositories")
	}
	return dir, checkPolicy()
}

// checkPolicy refuses where the administrator does not allow the mode in which a root's repositories are opened.
func checkPolicy() error {
	limits, err := policy.Load()
	if err != nil {
		return err
	}
	return limits.AllowMode(protocol.ModeWorktree)
}

func (r *roots) add(_ *server.Call, args protocol.RootArgs) (none protocol.None, _ error) {
	if !filepath.IsAbs(args.Dir) {
		return none, protocol.Errorf(protocol.CodeInvalid, "a root needs an absolute path")
	}
	if r.Workspaces.Single != nil {
		return none, gate.ErrSingle
	}
	dir, err := Check(args.Dir)
	if err != nil {
		return none, err
	}
	if r.isRcds(dir) {
		return none, protocol.Errorf(protocol.CodeInvalid, "%s holds rcd's own files", dir).
			Fix("name the folder that holds your repositories")
	}
	return none, r.Workspaces.Change(func(agreed *consent.Record) { agreed.PutRoot(dir) })
}

func (r *roots) remove(_ *server.Call, args protocol.RootArgs) (stillOpen protocol.Lines, _ error) {
	all, dir := r.Workspaces.Roots(), args.Dir
	if real, err := gate.RealDir(dir); err == nil && !slices.Contains(all, dir) {
		dir = real
	}
	if !slices.Contains(all, dir) {
		return stillOpen, notARoot(dir)
	}
	err := r.Workspaces.Change(func(agreed *consent.Record) {
		agreed.Roots = slices.DeleteFunc(agreed.Roots, func(root string) bool { return root == dir })
	})
	if err != nil {
		return stillOpen, err
	}
	r.cancelClonesIn(dir)
	stillOpen.Lines = slices.DeleteFunc(r.Workspaces.Dirs(), func(open string) bool { return !disk.Within(open, dir) })
	return stillOpen, nil
}

func notARoot(dir string) error {
	return protocol.Errorf(protocol.CodeNotFound, "%s is not a root", plain.Short(dir, maxQuoted)).
		Fix("list them with: rcd roots").Offer(protocol.StepLookAgain)
}

// checkInPlace fails for a root that is gone, or that a link has replaced: consent was to the folder itself.
func checkInPlace(root string) error {
	real, err := gate.WorkspaceDir(root)
	if err == nil && real != root {
		return protocol.GateErrorf(gate.Consent, "the root %s now leads to %s", root, real).
			Fix("agree to that folder with rcd roots add").Offer(protocol.StepAtMachine)
	}
	return err
}

// isRcds reports whether a real path is among rcd's own files, where every session's worktree looks like a repository.
func (r *roots) isRcds(dir string) bool {
	return slices.ContainsFunc(r.ownFolders(), func(own string) bool { return disk.Within(dir, own) })
}

func (r *roots) ownFolders() (folders []string) {
	for _, folder := range append(r.Paths.WorktreeRoots(), r.Paths.State) {
		folders = append(folders, disk.RealPath(folder))
	}
	return folders
}
