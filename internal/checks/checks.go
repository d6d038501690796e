// Package checks runs a workspace's check command, from its .rcd.toml or from a person: after a turn, on demand, and on
// a merge before it lands. It sends a failure back to the agent, if the file asks for that.
//
// What is due is in the session's record, so a daemon takes up what the last one left. The command runs as an exec, and
// one change records its end, its result and the prompt that follows from it. So no crash loses or repeats any of them.
package checks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/execs"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/setups"
	"rcd/internal/worktree"
)

// The counters. docs/counters.md lists them.
const (
	countTimedOut      = "checks_timed_out"
	countUnfinished    = "checks_unfinished"
	countRetries       = "check_retries"
	countMergesRefused = "merges_refused_by_check"
)

const (
	// maxAtOnce bounds the sessions' checks on one machine. Merges do not wait for a place, since they go one by one.
	maxAtOnce = 4
	// storageRetry is the pause before a check that the journal refused is tried again.
	storageRetry = time.Second
)

// errOvertaken ends a check that the session no longer waits for.
var errOvertaken = errors.New("Stopped, since the session has moved on") //nolint:staticcheck // the transcript shows it

// A Session is what this package needs of one.
type Session interface {
	execs.Session
	// Files and Tree return the session's files, for as long as the user trusts its workspace. Tree fails if they have
	// never been recorded.
	Files() (worktree.Tree, error)
	Tree() (worktree.Tree, error)
	// Wake starts the agent, if a prompt waits for one.
	Wake()
}

// Sessions finds sessions.
type Sessions interface {
	Resolve(name string) (Session, error)
	Recent() []Session
}

// Options is what Checks works with.
type Options struct {
	Sessions   Sessions
	Execs      *execs.Execs
	Workspaces *gate.Workspaces
	Life       *lifetime.Lifetime
	Counters   *counter.Set
	// Environ returns the daemon's environment, with no keys.
	Environ func() []string
	Setups  *setups.Book
	// Terminal is the setting that lets people run commands of their own.
	Terminal bool
}

// Checks holds the checks that are under way.
type Checks struct {
	Options
	places chan struct{}
	// branches has a queue for each branch that is being merged into. folders has one for each session, since two
	// commands of a session would use the same ports.
	branches, folders queues

	// mu is taken under a session's lock, so no session changes while it is held.
	mu      sync.Mutex
	workers map[string]*worker
}

// A worker sees one round of a session's check through.
type worker struct {
	round  int
	cancel context.CancelCauseFunc
}

// New returns a Checks with nothing under way.
func New(o Options) *Checks {
	o.Counters.Declare(countTimedOut, countUnfinished, countRetries, countMergesRefused)
	return &Checks{Options: o, places: make(chan struct{}, maxAtOnce), workers: map[string]*worker{}}
}

// Follow starts or ends a session's check, as its committed record asks. It is safe to repeat, and does not wait.
func (k *Checks) Follow(s Session) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := s.Record()
	if w := k.workers[r.ID]; w != nil {
		if !awaits(r, w.round) {
			w.cancel(errOvertaken)
		}
		return
	}
	// The processes of a check that the last daemon left go first.
	leftOver := r.Check.Running != nil && slices.Contains(r.Execs, r.Check.Running.Item)
	if !awaits(r, r.Check.Round) || leftOver {
		return
	}
	ctx, cancel := context.WithCancelCause(k.Life.Work)
	w := &worker{round: r.Check.Round, cancel: cancel}
	if k.Life.TryGo(func() { k.work(ctx, s, w) }) {
		k.workers[r.ID] = w
	} else {
		cancel(nil)
	}
}

// awaits reports whether a session waits for that round of its check, and no job is changing its files.
func awaits(r *session.Record, round int) bool {
	return r.Checking() && r.Check.Round == round && (r.Job == "" || r.Job.ReadsOnly() || r.Job == session.JobCommit)
}

func (k *Checks) work(ctx context.Context, s Session, w *worker) {
	err := (&round{Checks: k, session: s, number: w.round}).run(ctx)
	if err != nil && ctx.Err() == nil && !errors.Is(err, errOvertaken) {
		k.Life.Pause(storageRetry)
	}
	w.cancel(nil)
	k.mu.Lock()
	delete(k.workers, s.Record().ID)
	k.mu.Unlock()
	if !errors.Is(err, session.ErrPurged) {
		k.Follow(s)
	}
}

// Configured returns a function that reports whether a session has a check, or may have one that cannot be read.
func Configured(workspaces *gate.Workspaces) func(*session.Record) bool {
	return func(r *session.Record) bool {
		settings, err := settingsOf(context.Background(), workspaces, r)
		return err != nil || settings.Check != ""
	}
}

// settingsOf returns what governs a session's check. The file's command comes before a person's own.
func settingsOf(ctx context.Context, workspaces *gate.Workspaces, r *session.Record) (worktree.Settings, error) {
	settings, err := fileOf(ctx, r)
	settings.Check = cmp.Or(settings.Check, ownCheck(workspaces, r.Workspace))
	return settings, err
}

// ownCheck returns the command that a person has set for a workspace, or "".
func ownCheck(workspaces *gate.Workspaces, dir string) string {
	w, _ := workspaces.Get(dir)
	if !w.Check.Own {
		return ""
	}
	return w.Check.Command
}

// fileOf returns the .rcd.toml that governs a session's check, whatever the workspace has checked out.
func fileOf(ctx context.Context, r *session.Record) (worktree.Settings, error) {
	if r.Tree == nil {
		return worktree.CheckSettings(r.Workspace)
	}
	return r.Tree.CheckSettingsOn(ctx, r.Tree.BaseBranch)
}

// Look returns the state of a session's files for session.Checks.Compare, if there is one to compare it with.
func Look(ctx context.Context, s Session) string {
	if !s.Record().Check.Comparable() {
		return ""
	}
	return fingerprint(ctx, s)
}

// fingerprint is empty for files that cannot be read. A check runs on them all the same.
func fingerprint(ctx context.Context, s Session) string {
	tree, err := s.Tree()
	if err != nil {
		return ""
	}
	ctx, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	state, _ := tree.Fingerprint(ctx)
	return state
}

// consent says what a person has answered about running exactly this command in a session's workspace.
func (k *Checks) consent(r *session.Record, command string) (answered, allowed bool) {
	w, _ := k.Workspaces.Get(r.Workspace)
	answered = w.Check.Command == command
	if r.Confined() && !answered { // it can do nothing that the agent cannot
		return true, true
	}
	return answered, answered && w.Check.Allowed
}

// script describes a run of the check in a tree, which is the session's or a trial's.
func (k *Checks) script(r *session.Record, tree worktree.Tree, command string) execs.Script {
	own := []string{
		"PWD=" + tree.Dir, "RCD_WORKSPACE=" + tree.Workspace, "RCD_WORKTREE=" + tree.Path, "RCD_BRANCH=" + r.Branch,
		"CI=true", // or some test runners would wait for changes, and never end
	}
	env := slices.Concat(k.Environ(), r.Ports.Env(), r.Tree.GitEnv(), own)
	return execs.Script{Command: command, Dir: tree.Dir, Env: env, By: protocol.CheckActor}
}
