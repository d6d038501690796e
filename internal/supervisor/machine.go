package supervisor

import (
	"context"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"rcd/internal/agent/registry"
	"rcd/internal/base/footprint"
	"rcd/internal/base/plain"
	"rcd/internal/base/version"
	"rcd/internal/gate"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/state/config"
	"rcd/internal/worktree"
)

// machine returns a snapshot without its clock, so that two can be compared.
func (d *Daemon) machine() protocol.Machine {
	link := d.link.State()
	m := protocol.Machine{
		ID: d.State.Identity.ID(), Name: link.Name, Version: version.Version, Bridge: link.Bridge,
		Devices: append([]protocol.Device{}, link.Devices...), Pairings: append([]string{}, link.Pairings...),
		Workspaces: []protocol.Workspace{}, Agents: d.listAgents(), Alerts: d.witness.Alerts(),
		RulesRevision: d.store.RulesRevision.Load(), SetupsRevision: d.setups.Revision.Load(),
		Roots: d.workspaces.Roots(), NoTerminal: gate.WhyNoTerminal(d.Config.Terminal),
		SchedulesRevision: d.schedules.Revision(), Confining: d.cells.Confining(),
	}
	m.Problems = append(d.board.All(),
		slices.Concat(link.Problems, d.languages.Problems(), registry.Problems(m.Agents))...)
	for _, w := range d.workspaces.All() {
		if err := gate.CheckPresent(w.Dir); err != nil {
			m.Problems = append(m.Problems, gate.SkippedWorkspace(err))
			continue
		}
		if d.sessions.sharers(w.Dir) > 1 {
			m.Problems = append(m.Problems, protocol.Problem{
				Code: "shared-directory", Level: protocol.LevelWarning, Message: sharedWarning(w.Dir),
				Remedy: "stop all but one, or use worktree mode",
			})
		}
		m.Workspaces = append(m.Workspaces, d.describeWorkspace(w, m.Agents))
	}
	return m
}

func (d *Daemon) status(*server.Call, protocol.None) (protocol.Status, error) {
	settings := d.Config
	settings.Reach = d.link.State().Reach
	status := protocol.Status{
		Machine: d.machine(), PID: os.Getpid(), Started: d.started, Service: d.Service,
		Settings: Settings(settings), Counters: d.Counters.Snapshot(),
		HeapBytes: footprint.LiveHeap(), Goroutines: runtime.NumGoroutine(),
	}
	status.Now = time.Now()
	maps.Copy(status.Counters, worktree.Counters.Snapshot())
	return status, nil
}

// Settings returns the values of rcd run's flags that hold for a whole daemon.
func Settings(c config.Config) map[string]string {
	if c.Relay == "" && c.Listen == "" {
		c.Listen = config.DefaultListen
	}
	return map[string]string{
		"listen": c.Listen, "lan": strconv.FormatBool(c.LAN), "public-url": c.PublicURL, "relay": c.Relay,
		"tailscale": strconv.FormatBool(c.Tailscale), "funnel": strconv.FormatBool(c.Funnel),
		"transport": c.Transport, "approval-timeout": plain.Duration(c.ApprovalTimeout.Duration),
	}
}

// doctor runs every check, and adds the machine's problems that no check has repeated.
func (d *Daemon) doctor(call *server.Call, _ protocol.None) (protocol.Report, error) {
	d.readKeys()
	checkPush := func(context.Context) []protocol.Problem { return d.notifier.Check() }
	doctor := gate.Doctor{
		Paths: d.paths, Workspaces: d.workspaces, Keys: d.keys, Board: d.board, Quote: d.env().Quote,
		Service: d.Service, KeepAwakeFailed: d.Counters.Snapshot()[countKeepAwakeFailed] > 0,
		Core: []gate.Check{d.store.Upkeep.Check, d.link.Check, checkPush, d.cells.Check},
	}
	for _, addOn := range d.addOns {
		doctor.AddOns = append(doctor.AddOns, addOn.Check)
	}
	findings := doctor.Run(call.Ctx)
	for _, problem := range d.machine().Problems {
		if !slices.ContainsFunc(findings, func(p protocol.Problem) bool { return p.Message == problem.Message }) {
			findings = append(findings, problem)
		}
	}
	return protocol.Report{Findings: findings}, nil
}

func (d *Daemon) shutdown(call *server.Call, none protocol.None) (protocol.None, error) {
	call.After(func() { d.end(Shutdown) })
	return none, nil
}

func (d *Daemon) restart(call *server.Call, none protocol.None) (protocol.None, error) {
	// The next daemon would refuse a damaged journal, and nobody may be there to repair it.
	if err := journal.CheckBriefly(call.Ctx, d.paths.Journal()); err != nil {
		return none, gate.JournalRefusal(d.paths, err)
	}
	if err := d.CanRestart(call.Ctx); err != nil {
		return none, err
	}
	call.After(func() { d.end(Restart) })
	return none, nil
}
