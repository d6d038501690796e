// Package lsp runs language servers over sessions' files. A client speaks the
// protocol to one process, an instance keeps one server alive, and the Manager
// routes a file to the instance for its language and directory.
//
// Nothing here is trusted to answer. Whatever a server does, a caller gets a
// result or the reason for its lack, and never "clean" in place of "unknown".
package lsp

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"rcd/internal/base/counter"
	"rcd/internal/base/disk"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/state/config"
)

// Patience is the longest that an agent or a person waits for a server.
const Patience = 10 * time.Second

// The counters. docs/counters.md lists them.
const (
	countRestarts  = "lsp_restarts"
	countFailed    = "lsp_servers_failed"
	countEvicted   = "lsp_servers_evicted"
	countUnknown   = "lsp_checks_unknown"
	countStale     = "lsp_results_stale"
	countMalformed = "lsp_messages_malformed"
	countDropped   = "lsp_diagnostics_dropped"
	countUnread    = "lsp_files_unread"
	countForgotten = "lsp_files_forgotten"
	countUnwatched = "lsp_scans_unwatched"
	countUnasked   = "lsp_files_unasked"
)

// Options is what a Manager starts with.
type Options struct {
	// Worktrees lists the folders that hold sessions' worktrees. No program in them is ever run.
	// The first also tells this daemon's servers from another's.
	Worktrees []string
	Env       func() []string
	Counters  *counter.Set
	// Changed is called when Problems may have changed.
	Changed func()
}

type key struct{ dir, language string }

// A Manager owns every server of one daemon.
type Manager struct {
	Options
	spawn func(command, env []string, dir string) (*process, error)
	// swept is closed when the servers that an earlier daemon left have ended. Every start waits for it.
	swept   chan struct{}
	running sync.WaitGroup

	mu          sync.Mutex
	settings    config.LSP
	definitions []definition
	instances   map[key]*instance
	// leaving holds the instances that are stopping.
	leaving map[*instance]bool
	results uint64
	started bool
}

// New returns a Manager that has started no server.
func New(o Options, settings config.LSP) *Manager {
	m := &Manager{Options: o, spawn: spawn, instances: map[key]*instance{}, leaving: map[*instance]bool{}}
	m.settings, m.definitions = settings, definitions(settings)
	names := []string{
		countRestarts, countFailed, countEvicted, countUnknown, countStale, countMalformed, countDropped, countUnread,
		countForgotten, countUnwatched, countUnasked,
	}
	for _, name := range names {
		o.Counters.Add(name, 0)
	}
	m.swept = make(chan struct{})
	m.running.Go(func() {
		m.sweep()
		close(m.swept)
	})
	return m
}

// marker is the environment entry by which servers and their children are found.
func (m *Manager) marker() string { return "RCD_LSP=" + m.Worktrees[0] }

func (m *Manager) sweep() { proctree.End(nil, m.marker(), exitPatience, nil) }

// Reload stops every server and forgets every failure. Servers start again as files are touched.
func (m *Manager) Reload(settings config.LSP) {
	m.mu.Lock()
	m.settings, m.definitions = settings, definitions(settings)
	for _, i := range m.instances {
		m.retireLocked(i)
	}
	m.mu.Unlock()
	m.Changed()
}

// Close returns when no server is left.
func (m *Manager) Close() {
	m.Reload(config.LSP{})
	m.running.Wait()
	if m.started {
		m.sweep()
	}
}

// Release stops the servers that only this session used.
func (m *Manager) Release(session string) {
	failures := false
	m.mu.Lock()
	for _, i := range m.instances {
		if len(i.sessions) > 1 {
			delete(i.sessions, session)
		} else if i.sessions[session] {
			failures = failures || i.state == protocol.ServerFailed
			m.retireLocked(i)
		}
	}
	m.mu.Unlock()
	if failures {
		m.Changed()
	}
}

func (m *Manager) retireLocked(i *instance) {
	if at := (key{i.dir, i.name}); m.instances[at] == i {
		delete(m.instances, at)
		m.leaving[i] = true
		i.idle.Stop()
		i.setLocked(protocol.ServerStopping)
		i.stop()
	}
}

func (m *Manager) finder(workspace string) finder {
	return newFinder(workspace, m.Worktrees, os.Getenv("PATH"))
}

// routeLocked returns the definition for a file's extension.
func (m *Manager) routeLocked(path string) (definition, bool) {
	if i := slices.IndexFunc(m.definitions, func(d definition) bool { return d.handles(path) }); i >= 0 {
		return m.definitions[i], true
	}
	return definition{}, false
}

// acquire returns the servers that a session uses, after starting those for paths. The caller must pass them to
// giveBack.
func (m *Manager) acquire(s Session, paths []string) (held []*instance, lacking []Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	hold := func(i *instance) {
		i.sessions[s.ID] = true
		i.users++
		held = append(held, i)
	}
	seen := set{}
	for _, i := range m.instances {
		if i.sessions[s.ID] {
			seen[i.name] = true
			hold(i)
		}
	}
	for _, path := range paths {
		d, handled := m.routeLocked(path)
		if !handled || seen[d.name] {
			continue
		}
		seen[d.name] = true
		if i, err := m.instanceLocked(s, d); err == nil {
			hold(i)
		} else {
			lacking = append(lacking, m.lackLocked(d.name, err))
		}
	}
	return held, lacking
}

func (m *Manager) giveBack(held ...*instance) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, i := range held {
		i.users, i.used = i.users-1, time.Now()
		if i.life.Err() == nil {
			i.idle.Reset(m.settings.IdleTimeout.Duration)
		}
	}
}

func (m *Manager) instanceLocked(s Session, d definition) (*instance, error) {
	at := key{disk.RealPath(s.Dir), d.name}
	if i := m.instances[at]; i != nil {
		return i, nil
	}
	find := m.finder(s.Workspace)
	d, err := find.resolve(d)
	if err != nil {
		return nil, err
	}
	evicted, err := m.makeRoomLocked()
	if err != nil {
		return nil, err
	}
	// Drop the file extensions that another language's server has claimed.
	d.extensions = slices.DeleteFunc(slices.Clone(d.extensions), func(extension string) bool {
		owner, _ := m.routeLocked(extension)
		return owner.name != d.name
	})
	i := &instance{
		definition: d, m: m, dir: at.dir, workspace: s.Workspace, done: make(chan struct{}),
		env:   append(m.Env(), "PATH="+find.searchPath(), "PWD="+s.Workspace, m.marker()),
		state: protocol.ServerStarting, changed: make(chan struct{}), busy: time.Now(), sessions: set{},
	}
	i.life, i.stop = context.WithCancel(context.Background())
	i.idle = time.AfterFunc(m.settings.IdleTimeout.Duration, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if i.users == 0 && i.state != protocol.ServerFailed {
			m.retireLocked(i)
		}
	})
	m.instances[at], m.started = i, true
	m.running.Go(func() {
		<-m.swept
		if evicted != nil {
			<-evicted.done
		}
		i.run()
		i.set(protocol.ServerStopped, func() { delete(m.leaving, i) })
		close(i.done)
	})
	return i, nil
}

// makeRoomLocked stops the server that was used longest ago, if there are as many as allowed.
func (m *Manager) makeRoomLocked() (evicted *instance, _ error) {
	live := slices.DeleteFunc(slices.Collect(maps.Values(m.instances)), func(i *instance) bool {
		return i.state == protocol.ServerFailed
	})
	if len(live) < m.settings.MaxServers {
		return nil, nil
	}
	unused := slices.DeleteFunc(live, func(i *instance) bool { return i.users > 0 })
	if len(unused) == 0 {
		return nil, fmt.Errorf("all %d servers that lsp.max_servers allows are in use", m.settings.MaxServers)
	}
	evicted = slices.MinFunc(unused, func(a, b *instance) int { return a.used.Compare(b.used) })
	m.Counters.Inc(countEvicted)
	m.retireLocked(evicted)
	return evicted, nil
}
