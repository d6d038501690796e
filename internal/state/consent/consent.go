// Package consent remembers what the user agreed to and chose: workspaces,
// roots, relays, and how a phone reaches the machine.
package consent

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/state/config"
	"rcd/internal/state/statefile"
)

const version = 1

// A Record holds the remembered answers.
type Record struct {
	Version    int         `json:"version"`
	Workspaces []Workspace `json:"workspaces"`
	// Roots lists the real paths of the folders whose repositories a device may open.
	Roots []string `json:"roots,omitempty"`
	// Searched records, for each workspace, which repository rcd has already searched for sessions that moved with it.
	// The value is a stamp that identifies the repository.
	Searched map[string]string `json:"searched,omitempty"`
	// Setups holds, for each workspace, the answer to how its worktrees are set up.
	Setups map[string]protocol.Recipe `json:"setups,omitempty"`
	// Mending holds, for each workspace, the Tries of a protocol.Mending.
	Mending map[string]int `json:"mending,omitempty"`
	// Reach is nil until the first run has asked.
	Reach *config.Reach `json:"reach,omitempty"`
	// Kept holds the earlier addresses that a change of the reach left open.
	Kept config.Kept `json:"kept,omitzero"`
	// Relays lists the relays that the user agreed to trust.
	Relays []string `json:"relays,omitempty"`
	// SelfReview says whether sessions may use a mode in which a model answers requests. It is nil until asked.
	SelfReview *bool `json:"self_review,omitempty"`
	// Service holds the flags that rcd install was given, for the service alone.
	Service ServiceFlags `json:"service,omitzero"`
}

// ServiceFlags are kept here, not in the unit, so that a restart in place sees a change.
type ServiceFlags struct {
	Transport       string        `json:"transport,omitempty"`
	ApprovalTimeout time.Duration `json:"approval_timeout,omitempty"`
	// KeepAwake holds unless config.toml sets keep_awake.
	KeepAwake config.KeepAwake `json:"keep_awake,omitempty"`
}

// A Workspace is a directory that the user opened to remote control.
type Workspace struct {
	Dir   string        `json:"dir"`
	Mode  protocol.Mode `json:"mode"`
	Agent string        `json:"agent,omitempty"`
	// Check is the last answer about its check.
	Check protocol.CheckAnswer `json:"check,omitzero"`
}

// Load reads the record at path, which is empty before the first run.
func Load(path string) (Record, error) {
	r := Record{Version: version}
	if err := statefile.ReadJSON(path, version, &r); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	return r, nil
}

// Update changes the record at path, safely beside other processes.
func Update(path string, change func(*Record)) error {
	lock, err := statefile.Lock(path + ".lock")
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	r, err := Load(path)
	if err != nil {
		return err
	}
	change(&r)
	return statefile.WriteJSON(path, r)
}

// AllowsSelfReview is false until the user has said yes.
func (r *Record) AllowsSelfReview() bool { return r.SelfReview != nil && *r.SelfReview }

// Workspace returns the workspace at dir.
func (r *Record) Workspace(dir string) (Workspace, bool) {
	if i := r.index(dir); i >= 0 {
		return r.Workspaces[i], true
	}
	return Workspace{}, false
}

// Put adds w, or replaces the workspace at the same directory.
func (r *Record) Put(w Workspace) {
	if i := r.index(w.Dir); i >= 0 {
		answer := r.Setup(w.Dir) // it is kept under the stored spelling, which w may change
		r.PutSetup(w.Dir, nil)
		tries := r.Mending[r.Workspaces[i].Dir]
		r.PutTries(w.Dir, 0)
		r.Workspaces[i] = w
		r.PutTries(w.Dir, tries)
		r.PutSetup(w.Dir, answer)
	} else {
		r.Workspaces = append(r.Workspaces, w)
	}
}

// PutRoot adds a root, unless it is one.
func (r *Record) PutRoot(dir string) {
	if !slices.Contains(r.Roots, dir) {
		r.Roots = append(r.Roots, dir)
	}
}

// Remove forgets the workspace at dir.
func (r *Record) Remove(dir string) {
	r.PutSetup(dir, nil)
	r.PutTries(dir, 0)
	r.Workspaces = slices.DeleteFunc(r.Workspaces, func(w Workspace) bool { return disk.SpelledAlike(w.Dir, dir) })
	delete(r.Searched, dir)
}

// NoteSearched adds to Searched, unless the workspace has been closed meanwhile.
func (r *Record) NoteSearched(dir, stamp string) {
	if r.Searched == nil {
		r.Searched = map[string]string{}
	}
	if r.index(dir) >= 0 {
		r.Searched[dir] = stamp
	}
}

// index allows for a workspace that an earlier release stored in the letter case in which it was typed.
func (r *Record) index(dir string) int {
	return slices.IndexFunc(r.Workspaces, func(w Workspace) bool { return disk.SpelledAlike(w.Dir, dir) })
}
