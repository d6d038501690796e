package gate

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"

	"rcd/internal/agent/registry"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/state/consent"
)

// maxQuotedPath bounds a path that a refusal repeats.
const maxQuotedPath = 2 << 10

// ErrSingle refuses a change to the workspaces of a single-session daemon.
var ErrSingle = protocol.Errorf(protocol.CodeConflict,
	"a single-session daemon is running, and serves only its own directory").Fix("end it with rcd shutdown first").
	Offer(protocol.StepAtMachine)

// Workspaces is the consent gate of a running daemon: the folders that the user has opened to remote control.
type Workspaces struct {
	// File is the record of the user's consent.
	File string
	// Single is the only workspace of a single-session daemon, whatever File lists.
	Single *consent.Workspace
	Agents registry.Registry
	// Changed is called after each Load, with no lock held.
	Changed func()

	mu         sync.Mutex
	open       []consent.Workspace
	roots      []string
	selfReview bool
	mending    map[string]int
	// singleCheck is an answer about Single's check that was given since the start.
	singleCheck protocol.CheckAnswer
}

// Load reads the workspaces again.
func (ws *Workspaces) Load() error {
	ws.mu.Lock()
	agreed, err := consent.Load(ws.File)
	if ws.Single != nil {
		agreed.Workspaces, agreed.Roots = []consent.Workspace{*ws.Single}, nil
		agreed.Workspaces[0].Check = cmp.Or(ws.singleCheck, ws.Single.Check)
	}
	if err == nil {
		ws.open, ws.roots, ws.selfReview = agreed.Workspaces, agreed.Roots, agreed.AllowsSelfReview()
		ws.mending = agreed.Mending
	}
	ws.mu.Unlock()
	ws.Changed()
	return err
}

// Change alters the record of consent, and loads it.
func (ws *Workspaces) Change(change func(*consent.Record)) error {
	err := consent.Update(ws.File, change)
	if err == nil {
		err = ws.Load()
	}
	if err != nil {
		return StateRefusal(err)
	}
	return nil
}

// All returns the open workspaces. The caller must not change the list.
func (ws *Workspaces) All() []consent.Workspace {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.open
}

// Roots returns the folders whose repositories a device may open. The caller must not change the list.
func (ws *Workspaces) Roots() []string {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.roots
}

// SelfReview reports whether the user has allowed the modes in which a model answers requests.
func (ws *Workspaces) SelfReview() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.selfReview
}

// Tries returns how often the user lets the failed checks of each pull request in a workspace be mended unasked.
func (ws *Workspaces) Tries(dir string) int {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.mending[dir]
}

// Dirs returns the folders of All.
func (ws *Workspaces) Dirs() (dirs []string) {
	for _, w := range ws.All() {
		dirs = append(dirs, w.Dir)
	}
	return dirs
}

// Get returns the workspace whose folder is dir.
func (ws *Workspaces) Get(dir string) (_ consent.Workspace, open bool) {
	return (&consent.Record{Workspaces: ws.All()}).Workspace(dir)
}

// CheckOpen is the consent gate for a session, whose workspace may have been closed since it began.
func (ws *Workspaces) CheckOpen(dir string) error {
	if _, open := ws.Get(dir); !open {
		return protocol.GateErrorf(Consent, "%s is not open to remote control", dir).
			Fix("open it by running rcd there").
			Offer(protocol.StepAtMachine)
	}
	return nil
}

// Around returns the innermost workspace that holds dir. If dir is empty, there must be just one workspace.
func (ws *Workspaces) Around(dir string) (found consent.Workspace, _ error) {
	all := ws.All()
	if dir == "" && len(all) == 1 {
		return all[0], nil
	}
	if dir == "" {
		const format = "%d workspaces are open, so the session needs a directory"
		return found, protocol.Errorf(protocol.CodeInvalid, format, len(all)).
			Fix("name one with --dir; rcd workspaces lists them, and running rcd in a directory opens it").
			Offer(protocol.StepAtMachine)
	}
	for _, w := range all {
		if Within(dir, w.Dir) && len(w.Dir) > len(found.Dir) {
			found = w
		}
	}
	if found.Dir == "" {
		return found, protocol.Errorf(protocol.CodeNotFound, "%s is not in a workspace",
			plain.Short(dir, maxQuotedPath)).
			Fix("open it by running rcd there, or name one of rcd workspaces with --dir").Offer(protocol.StepAtMachine)
	}
	return found, nil
}

// Locate returns the real path of a folder that a client has named. A mistyped one is refused, or it would stand for
// the workspace above it. A workspace's own path always passes, since its gate has the better remedy.
func (ws *Workspaces) Locate(dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	real, err := RealDir(dir)
	if err == nil {
		return real, nil
	}
	if !filepath.IsAbs(dir) || slices.ContainsFunc(ws.All(), func(w consent.Workspace) bool { return w.Dir == dir }) {
		return dir, nil
	}
	return "", protocol.Errorf(protocol.CodeNotFound, "%s", plain.Short(err.Error(), maxQuotedPath)).
		Fix("name a folder of one of rcd workspaces, or a repository under a root").Offer(protocol.StepAtMachine)
}

// Check passes the workspace gate, with the agent if the workspace names one.
func (ws *Workspaces) Check(ctx context.Context, asked consent.Workspace) (consent.Workspace, error) {
	w, err := CheckWorkspace(ctx, asked)
	if err == nil && w.Agent != "" {
		_, err = ws.Agents.Find(w.Agent)
	}
	return w, err
}

// Open adds a workspace that the user has agreed to. One that is open already keeps its mode.
func (ws *Workspaces) Open(ctx context.Context, asked consent.Workspace) (none consent.Workspace, _ error) {
	if !filepath.IsAbs(asked.Dir) {
		return none, protocol.Errorf(protocol.CodeInvalid, "a workspace needs an absolute path")
	}
	w, err := ws.Check(ctx, asked)
	old, open := ws.Get(w.Dir)
	switch {
	case err != nil:
		return none, err
	case w.Mode == protocol.ModeSingleSession:
		return none, protocol.GateErrorf(State, "single-session mode needs a daemon of its own, and one is running").
			Fix("end it with rcd shutdown first").Offer(protocol.StepAtMachine)
	case ws.Single != nil:
		return none, ErrSingle
	case open && asked.Mode != "" && old.Mode != w.Mode:
		const format = "--mode %s conflicts with the running daemon, which serves %s in %s mode"
		return none, protocol.Errorf(protocol.CodeConflict, format, w.Mode, w.Dir, old.Mode).
			Fix("leave the flag out, or close the workspace first with rcd workspaces rm").Offer(protocol.StepAtMachine)
	case open:
		w.Mode, w.Agent, w.Check = old.Mode, cmp.Or(w.Agent, old.Agent), old.Check
	}
	return w, ws.Change(func(agreed *consent.Record) { agreed.Put(w) })
}

// Close removes a workspace, unless inUse refuses its folder.
func (ws *Workspaces) Close(dir string, inUse func(dir string) error) error {
	if real, err := RealDir(dir); err == nil {
		dir = real
	}
	if _, open := ws.Get(dir); !open {
		return protocol.Errorf(protocol.CodeNotFound, "%s is not a workspace", plain.Short(dir, maxQuotedPath)).
			Fix("list them with: rcd workspaces").Offer(protocol.StepLookAgain)
	}
	if ws.Single != nil {
		return ErrSingle
	}
	if err := inUse(dir); err != nil {
		return err
	}
	return ws.Change(func(agreed *consent.Record) { agreed.Remove(dir) })
}
