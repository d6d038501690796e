// Package supervisor is the daemon. It starts and ends all the other parts, keeps the registry of sessions, and has
// a runner for each, which alone commits changes to that session and holds its agent.
//
// # Locks
//
// A goroutine that holds one of these may take only those below it:
//
//  1. the locks that make one command of a kind wait for another: Daemon.admitting, Daemon.withdrawing and
//     that of moves.Finder
//  2. runner.mu, of one session at a time
//  3. an add-on's own locks, and that of the pointer's file
//  4. sessionRegistry.catalogMu
//  5. sessionRegistry.mu
//  6. the locks inside other packages that call nothing back while they hold them: the journal's, the board's, the
//     lifetime's, the counters', and news.mu
//
// A watcher's lock is held while it writes to its client, and takes none of these.
//
// A runner holds its lock across a commit, and across the start of its agent, so that a stop can never slip between
// the record of a run and its process. That start checks the gates, renews the worktree's guards with git, and waits
// for the holder. The runner never holds its lock while it waits for an agent's answer, a job or a client. Records
// and views are read with no lock.
package supervisor

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"rcd/internal/addon"
	"rcd/internal/addon/browsing"
	"rcd/internal/addon/editors"
	"rcd/internal/addon/languages"
	"rcd/internal/agent/registry"
	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/base/unixsock"
	"rcd/internal/base/version"
	"rcd/internal/checks"
	"rcd/internal/checks/lookout"
	"rcd/internal/confine"
	"rcd/internal/draft"
	"rcd/internal/execs"
	"rcd/internal/forge"
	"rcd/internal/gate"
	"rcd/internal/journal"
	"rcd/internal/journal/store"
	"rcd/internal/moves"
	"rcd/internal/pointer"
	"rcd/internal/ports"
	"rcd/internal/prepare"
	"rcd/internal/preview"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/remote"
	"rcd/internal/remote/push"
	"rcd/internal/schedule"
	"rcd/internal/search"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/setups"
	"rcd/internal/shells"
	"rcd/internal/state/attachment"
	"rcd/internal/state/config"
	"rcd/internal/state/consent"
	"rcd/internal/state/home"
	"rcd/internal/state/keyfile"
	"rcd/internal/state/reserve"
	"rcd/internal/trash"
	"rcd/internal/witness"
)

// commandPatience is how long a restart waits for commands in progress before it cancels them.
const commandPatience = 20 * time.Second

// Options is what a daemon starts with.
type Options struct {
	State *gate.Folder
	// Config has the flags merged in.
	Config config.Config
	// Kept holds the earlier addresses that are still open.
	Kept     config.Kept
	Log      *zap.Logger
	Counters *counter.Set
	// Remember stores the user's answers. It runs once nothing can refuse the start.
	Remember func() error
	// Single is the only workspace of a single-session daemon.
	Single *consent.Workspace
	// Executable is the installed path of this program.
	Executable string
	// CanRestart fails if executing the installed program would lose the daemon.
	CanRestart func(context.Context) error
	Service    bool
}

// An Ending is a way for the daemon to end.
type Ending int

// The endings.
const (
	// Shutdown stops the agents and clears the pointer.
	Shutdown Ending = iota
	// Terminate stops the agents and keeps the pointer, since a reboot sends SIGTERM.
	Terminate
	// Restart leaves the agents running for the next daemon.
	Restart
)

// A Daemon is the running supervisor. It holds its parts, and each of those guards its own state.
type Daemon struct {
	Options
	paths   home.Paths
	boot    string
	started time.Time
	life    *lifetime.Lifetime
	ready   chan struct{} // closed by Serve
	endings chan Ending
	nudge   chan struct{} // wakes the chores

	store       *store.Store
	attachments *attachment.Store
	pointer     *pointer.File
	keys        *keyfile.Ring
	agents      registry.Registry
	workspaces  *gate.Workspaces
	board       *gate.Board
	news        *news
	sessions    *sessionRegistry
	drafts      draft.Drafter
	moves       *moves.Finder
	trash       *trash.Trash
	forge       *forge.Forge
	search      *search.Index
	schedules   *schedule.Book
	setups      *setups.Book
	execs       *execs.Execs
	checks      *checks.Checks
	lookout     *lookout.Lookout
	shells      *shells.Shells
	ports       *ports.Ports
	previews    *preview.Previews
	cells       *confine.Cells

	preparations *prepare.Preparations

	server   *server.Server
	listener *net.UnixListener
	link     *remote.Link
	notifier *push.Notifier
	witness  *witness.Witness

	// addOns holds the three below it.
	addOns    []addon.AddOn
	browser   *browsing.AddOn
	languages *languages.AddOn
	editors   *editors.AddOn

	attendants  atomic.Int32 // terminals at which a person could answer
	admitting   sync.Mutex   // one new session at a time, so that no two get one slug or range of ports
	withdrawing sync.Mutex   // one rule at a time, since several may be in one file
}

// Start brings up a daemon. When it returns, running agents are adopted.
func Start(o Options) (*Daemon, error) {
	d := newDaemon(o)
	if err := d.open(); err != nil {
		d.life.EndLife()
		d.release()
		return nil, err
	}
	d.startAddOns()
	d.startExecs()
	d.previews = preview.New(preview.Options{
		Find: directory[preview.Session]{d.sessions}.Resolve, Ports: d.ports, Reach: d.link,
		Counters: d.Counters, Log: d.Log,
	})
	d.registerOps()
	d.readKeys()
	d.recover()
	d.moves = &moves.Finder{Sessions: directory[moves.Session]{d.sessions}, Workspaces: d.workspaces, Store: d.store}
	if err := d.moves.SearchAll(d.life.Work); err != nil {
		d.Log.Error("take back the sessions of a moved repository", zap.Error(err))
	}
	d.shells.Adopt()
	d.startNotifier()
	return d, nil
}

// newDaemon makes the parts that cannot fail.
func newDaemon(o Options) *Daemon {
	d := &Daemon{
		Options: o, paths: o.State.Paths, started: time.Now(), life: lifetime.New(), news: newNews(),
		ready: make(chan struct{}), endings: make(chan Ending, 1), nudge: make(chan struct{}, 1),
		agents: registry.Registry{Config: o.Config, Self: o.Executable},
	}
	d.Counters.Declare(counterNames...)
	d.attachments = &attachment.Store{Root: d.paths.Attachments(), Dropped: func() {
		d.Counters.Inc(countUploadsDropped)
	}}
	d.keys = &keyfile.Ring{Path: d.paths.KeyFile(), Withheld: withheld}
	d.board = &gate.Board{Log: d.Log, Changed: d.news.machineChanged}
	d.workspaces = &gate.Workspaces{
		File: d.paths.Consent(), Single: d.Single, Agents: d.agents, Changed: d.news.machineChanged,
	}
	d.setups = &setups.Book{Workspaces: d.workspaces, Find: d.workspaceFor, Changed: d.news.machineChanged}
	d.sessions = newSessionRegistry(d)
	d.ports = ports.New(ports.Options{
		Sessions: directory[ports.Session]{d.sessions}, Paths: d.paths, Life: d.life, Counters: d.Counters,
		Grace: d.Config.StopGrace.Duration, Watched: d.sessions.watched,
		Markers: func(r *session.Record) []string { return append(execs.Markers(r), d.shells.Markers(r.ID)...) },
	})
	return d
}

// open passes what is left of the gates.
func (d *Daemon) open() (err error) {
	room := reserve.NewRoom(d.paths.Reserve(), d.Counters, d.Log)
	d.boot, err = proctree.BootID()
	if err != nil {
		return protocol.GateErrorf(gate.State, "identify this boot: %v", err)
	}
	d.pointer = d.newPointer()
	opened, err := d.State.OpenJournal(d.boot)
	if err != nil {
		return err
	}
	problems := journal.Problems{Set: d.board.Set, Clear: d.board.Clear}
	d.store = store.New(opened, d.paths.State, room, d.Counters, problems)
	d.store.RulesChanged = d.news.machineChanged
	d.cells = d.newCells()
	d.ports.Sandbox = d.cells.Network
	if err := d.sessions.load(); err != nil {
		return gate.JournalRefusal(d.paths, err)
	}
	d.server = server.New(server.Options{
		Store: d.store, Life: d.life, Sessions: d.sessions, Log: d.Log, Counters: d.Counters,
		DeviceName: d.deviceName, AllowStreams: func() error { return gate.AllowTerminal(d.Config.Terminal) },
	})
	d.listener, err = unixsock.Listen(d.paths.Socket())
	if err != nil {
		return gate.StateRefusal(err)
	}
	d.link, err = remote.Start(remote.Options{
		Paths: d.paths, Config: d.Config.Remote, Identity: d.State.Identity, Log: d.Log, Counters: d.Counters,
		Serve: d.serveDevice, Changed: d.linkChanged, Kept: d.Kept, Forgetful: d.Single != nil,
	})
	if err != nil {
		return err
	}
	d.witness = witness.New(witness.Options{
		File: d.paths.Alerts(), Journal: d.store, Log: d.Log, Counters: d.Counters, Changed: d.news.machineChanged,
		SessionID: d.sessions.ID, Workspaces: d.workspaces.Dirs, Roots: d.workspaces.Roots,
		AnyPaired: func() bool { return len(d.link.State().Devices) > 0 },
	})
	rememberErr := d.Remember()
	if err := errors.Join(rememberErr, d.workspaces.Load()); err != nil {
		return gate.StateRefusal(err)
	}
	return nil
}

func (d *Daemon) startAddOns() {
	host := addon.Host{
		Sessions: directory[addon.Session]{d.sessions}, Workspaces: d.workspaces, Server: d.server, Life: d.life,
		Paths: d.paths, Config: &d.Config, Log: d.Log, Counters: d.Counters, Executable: d.Executable,
		Environ: d.keys.WithoutKeys, MachineChanged: d.news.machineChanged,
	}
	d.browser = browsing.New(host, browsing.Options{
		Attachments: d.attachments, Origins: func() []string { return d.link.State().Origins },
	})
	d.languages = languages.New(host)
	d.editors = editors.New(host, editors.Options{
		Trusted: func(pid int) bool { return d.identify(pid) == atDesk }, Changed: d.checkAttendance,
	})
	d.addOns = []addon.AddOn{d.browser, d.languages, d.editors}
}

// Serve begins to answer clients, who have waited since Start.
func (d *Daemon) Serve() {
	close(d.ready)
	d.editors.Start()
	d.life.Go(func() { d.server.Accept(d.listener, d.identify, d.witness.Watch) })
	d.life.Go(d.chores)
	d.life.Go(d.expireOld)
	d.life.Go(d.migrateCheckpoints)
	d.life.Go(d.forge.Run)
	d.life.Go(d.keepAwake)
	d.life.Go(d.ports.Run)
	d.life.Go(d.cells.Run)
	d.life.Go(func() { d.schedules.Run(d.life.Work) })
	d.life.Go(func() { d.store.Upkeep.Run(d.life.Work) })
	d.life.Go(func() { d.search.Run(d.life.Work) })
	d.Log.Info("started", zap.String("version", version.Version), zap.Bool("service", d.Service))
}

// Endings receives when a client or the only session asks the daemon to end.
func (d *Daemon) Endings() <-chan Ending { return d.endings }

func (d *Daemon) end(how Ending) {
	select {
	case d.endings <- how:
	default:
	}
}

// Close ends the daemon. Unless it is for a Restart, no process is left when it returns.
func (d *Daemon) Close(how Ending) {
	d.Log.Info("ending", zap.String("how", [...]string{"shutdown", "terminate", "restart"}[how]))
	d.life.Close()
	d.refreshPointer()
	d.pointer.Close(how == Shutdown)
	d.previews.Close()
	awaitExecs := d.execs.Close()
	awaitPreparations := d.preparations.Close()
	if how == Restart {
		impatience := time.AfterFunc(commandPatience, d.life.EndWork)
		defer impatience.Stop()
	} else {
		d.life.EndWork()
		var stops sync.WaitGroup
		stops.Go(d.shells.EndAll())
		for _, s := range d.sessions.recent() {
			stops.Go(func() { _ = s.stop(session.StopShutdown, "") })
		}
		stops.Wait()
	}
	awaitExecs()
	d.life.AwaitCommands()
	awaitPreparations()
	if how != Restart {
		d.cells.EndAll()
	}
	d.life.EndLife()
	for _, s := range d.sessions.recent() {
		s.detach()
	}
	d.release()
}

// Hurry kills the agents and commands that a Close in progress is stopping, with no more grace.
func (d *Daemon) Hurry() {
	d.execs.Hurry()
	d.shells.Hurry()
	for _, s := range d.sessions.recent() {
		s.mu.Lock()
		if s.handle != nil && s.stopping {
			s.handle.Kill()
		}
		s.mu.Unlock()
	}
}

// release closes the parts that have been opened.
func (d *Daemon) release() {
	if d.listener != nil {
		_ = d.listener.Close()
	}
	d.life.AwaitTasks()
	for i := len(d.addOns) - 1; i >= 0; i-- {
		d.addOns[i].Close()
	}
	if d.notifier != nil {
		d.notifier.Close()
	}
	if d.link != nil {
		d.link.Close()
	}
	if d.store != nil {
		if err := d.store.Close(); err != nil {
			d.Log.Error("close the journal", zap.Error(err))
		}
	}
}
