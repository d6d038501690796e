// Package gate decides whether a daemon may start and where its sessions may work: the state gate, the consent gate
// and the workspace gate. It also finds what is wrong with the machine, for doctor, the panel and the app.
package gate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"rcd/internal/agent/registry"
	"rcd/internal/pointer"
	"rcd/internal/protocol"
	"rcd/internal/remote/tunnel"
	"rcd/internal/sessionhandle"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/state/config"
	"rcd/internal/state/home"
	"rcd/internal/state/identity"
	"rcd/internal/state/statefile"
	"rcd/internal/worktree"
)

// The names of the gates that run before anything starts. The package remote has the others.
const (
	State     = "state"
	Consent   = "consent"
	Workspace = registry.Gate
)

// ErrClaimed means that another daemon has the state folder.
var ErrClaimed = errors.New("another rcd is running")

// A Folder is the state folder, claimed for one process.
type Folder struct {
	Paths    home.Paths
	Identity identity.Identity
	lock     *os.File
}

// StateRefusal words a failure to write in the state folder.
func StateRefusal(err error) error {
	return protocol.GateErrorf(State, "%v", err).
		Fix("make sure that rcd's state folder is writable and that its disk has room")
}

// CheckState is the part of the state gate that any process can run. It makes the folder if there is none.
func CheckState(paths home.Paths) error {
	switch held, err := holder.Holds(paths.Runs(), os.Getpid()); {
	case errors.Is(err, syscall.ENOTDIR):
		return protocol.GateErrorf(State, "%s is not a folder that rcd can use: %v", paths.State, err).
			Fix("set RCD_HOME to a folder of its own")
	case err != nil:
		return protocol.GateErrorf(State, "cannot tell whether an agent started this process: %v", err)
	case held:
		return protocol.ErrFromAgent
	}
	if err := os.MkdirAll(paths.State, 0o700); err != nil {
		return StateRefusal(err)
	}
	if holdsOnlyTypedFiles(paths) {
		_ = os.Chmod(paths.State, 0o700) // checked below
	}
	if err := statefile.CheckPrivate(paths.State); err != nil {
		return protocol.GateErrorf(State, "%v", err).
			Fix("give rcd a folder of its own, and make it private with chmod 700")
	}
	return nil
}

// holdsOnlyTypedFiles recognises a folder that the user has just made for rcd, which is then safe to make private.
func holdsOnlyTypedFiles(paths home.Paths) bool {
	entries, err := os.ReadDir(paths.State)
	return err == nil && !slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return e.Name() != filepath.Base(paths.ConfigFile()) && e.Name() != filepath.Base(paths.KeyFile())
	})
}

// LoadConfig is the part of the state gate that reads config.toml.
func LoadConfig(paths home.Paths) (config.Config, error) {
	c, err := config.Load(paths.ConfigFile())
	if err == nil {
		if agentsErr := (registry.Registry{Config: c}).Check(); agentsErr != nil {
			err = fmt.Errorf("%s: %w", paths.ConfigFile(), agentsErr)
		}
	}
	if err != nil {
		return c, protocol.GateErrorf(State, "%v", err).Fix("%s", config.Remedy(err))
	}
	if err := c.Confine.CheckRead(append(paths.WorktreeRoots(), paths.State, paths.Config)...); err != nil {
		return c, protocol.GateErrorf(State, "%s: %v", paths.ConfigFile(), err).
			Fix("list only the folders that are needed")
	}
	return c, nil
}

// Claim passes the rest of the state gate. The claim lasts until Release or the end of the process.
func Claim(paths home.Paths) (*Folder, error) {
	if err := CheckState(paths); err != nil {
		return nil, err
	}
	lock, err := statefile.TryLock(paths.Lock())
	if errors.Is(err, statefile.ErrLocked) {
		return nil, ErrClaimed
	} else if err != nil {
		return nil, StateRefusal(err)
	}
	// A daemon has the desk's rights, which a shell may lack, and it would end with the shell that it adopts.
	if held, _ := holder.Holds(paths.Terminals(), os.Getpid()); held {
		_ = lock.Close()
		return nil, protocol.GateErrorf(State, "no daemon is running, and a terminal of rcd's cannot stand in for one").
			Fix("do this from a terminal of your own")
	}
	id, err := identity.Load(paths.Identity())
	if err != nil {
		_ = lock.Close()
		return nil, protocol.GateErrorf(State, "the machine's key: %v", err).
			Fix("the file must be private (chmod 600) on a writable disk; " +
				"without it rcd makes a new key, and devices must pair again")
	}
	return &Folder{paths, id, lock}, nil
}

// Release gives up the claim.
func (f *Folder) Release() { _ = f.lock.Close() }

// HasHolders reports whether any agent or terminal of an earlier daemon still runs.
func (f *Folder) HasHolders() bool {
	runs, err := sessionhandle.Folders(f.Paths.Runs())
	terminals, terminalsErr := sessionhandle.Folders(f.Paths.Terminals())
	return err != nil || terminalsErr != nil || slices.ContainsFunc(slices.Concat(runs, terminals), sessionhandle.Held)
}

// StopAgents is a shutdown with no daemon, so it ends terminals and a tunnel too. The next daemon records how each run
// ended.
func (f *Folder) StopAgents(c config.Config) error {
	dirs, err := sessionhandle.Folders(f.Paths.Runs())
	var stops sync.WaitGroup
	for _, dir := range dirs {
		stops.Go(func() { f.StopAgent(c, filepath.Base(dir)) })
	}
	terminals, terminalsErr := sessionhandle.Folders(f.Paths.Terminals())
	for _, dir := range terminals {
		stops.Go(func() { sessionhandle.EndTerminal(dir, c.StopGrace.Duration) })
	}
	tunnel.EndLeftovers(f.Paths.State)
	stops.Wait()
	return errors.Join(err, terminalsErr, pointer.Clear(f.Paths.Pointer()))
}

// StopAgent ends the agent that an earlier daemon started for a session, if it still runs.
func (f *Folder) StopAgent(c config.Config, session string) {
	h := sessionhandle.Adopt(filepath.Join(f.Paths.Runs(), session))
	h.Stop(nil)
	h.AwaitStop(c.StopGrace.Duration)
}

// Stores says where the sessions' checkpoints are kept.
func (f *Folder) Stores(c config.Config) worktree.Stores {
	return worktree.Stores{Dir: f.Paths.Checkpoints(), Limit: c.CheckpointLimit.Bytes}
}

// MigratedMark is the file which says that no session has checkpoints in its repository any more.
func (f *Folder) MigratedMark() string { return filepath.Join(f.Paths.State, "checkpoints.migrated") }
