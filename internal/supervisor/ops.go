package supervisor

import (
	"rcd/internal/draft"
	"rcd/internal/execs"
	"rcd/internal/files"
	"rcd/internal/forge"
	"rcd/internal/forks"
	"rcd/internal/ports/forward"
	"rcd/internal/ports/mirror"
	"rcd/internal/prepare"
	"rcd/internal/protocol"
	"rcd/internal/reach"
	"rcd/internal/review"
	"rcd/internal/schedule"
	"rcd/internal/search"
	"rcd/internal/server"
	"rcd/internal/trash"
)

// registerOps lists the supervisor's own ops, and has the packages that own the others add theirs.
func (d *Daemon) registerOps() {
	const inOrder, aside = server.InOrder, server.Aside
	s, listed := d.server, d.sessions.resolve

	// The machine.
	server.Handle(s, protocol.GetStatus, inOrder, d.status)
	server.Handle(s, protocol.Doctor, aside, d.doctor)
	server.Handle(s, protocol.Attend, inOrder, d.attend)
	server.Handle(s, protocol.Continue, aside, d.continueSessions)
	server.Handle(s, protocol.Shutdown, inOrder, d.shutdown)
	server.Handle(s, protocol.Restart, inOrder, d.restart)
	server.Handle(s, protocol.AddWorkspace, inOrder, d.addWorkspace)
	server.Handle(s, protocol.RemoveWorkspace, inOrder, d.removeWorkspace)

	// Devices.
	reach.Register(s, d.link)
	server.Handle(s, protocol.RevokeDevice, aside, d.revokeDevice)
	server.Handle(s, protocol.RenameDevice, aside, d.renameDevice)
	server.Handle(s, protocol.RenameMachine, aside, d.renameMachine)
	server.Handle(s, protocol.GetPush, inOrder, forDevice(d.getPush))
	server.Handle(s, protocol.SetPush, inOrder, forDevice(d.setPush))
	server.Handle(s, protocol.StopPush, inOrder, forDevice(d.stopPush))
	server.Handle(s, protocol.TestPush, aside, forDevice(d.testPush))
	server.Handle(s, protocol.Looking, inOrder, d.looking)

	// Finding, starting and stopping sessions.
	server.Handle(s, protocol.Watch, inOrder, d.sessions.watch)
	server.Handle(s, protocol.WatchOlder, inOrder, d.sessions.watchOlder)
	server.Handle(s, protocol.ListSessions, inOrder, d.sessions.list)
	server.HandleSession(s, protocol.GetSession, inOrder, listed, getSession)
	server.HandleSession(s, protocol.Export, inOrder, d.sessions.resolveAny, export)
	server.HandleSession(s, protocol.Stderr, aside, listed, stderr)
	server.HandleSession(s, protocol.Rename, inOrder, listed, rename)
	server.HandleSession(s, protocol.Resume, inOrder, listed, resume)
	server.HandleSession(s, protocol.Stop, aside, listed, stop)
	server.HandleSession(s, protocol.RetrySetup, aside, listed, retrySetup)

	// Prompts.
	server.Handle(s, protocol.Upload, inOrder, d.upload)
	server.HandleSession(s, protocol.Download, inOrder, listed, download)
	server.HandleSession(s, protocol.Send, inOrder, listed, send)
	server.HandleSession(s, protocol.Retry, inOrder, listed, retry)
	server.HandleSession(s, protocol.Interrupt, inOrder, listed, interrupt)
	server.HandleSession(s, protocol.CancelPrompt, inOrder, listed, cancelPrompt)
	server.HandleSession(s, protocol.EditPrompt, inOrder, listed, editPrompt)
	server.HandleSession(s, protocol.HoldPrompt, inOrder, listed, holdPrompt)
	server.HandleSession(s, protocol.ReleasePrompt, inOrder, listed, releasePrompt)
	server.HandleSession(s, protocol.RushPrompt, inOrder, listed, rushPrompt)
	server.HandleSession(s, protocol.AwaitReset, inOrder, listed, awaitReset)

	// What the agent may do.
	server.Handle(s, protocol.Decide, inOrder, d.decide)
	server.Handle(s, protocol.ListRules, inOrder, d.listRules)
	server.Handle(s, protocol.WithdrawRule, aside, d.withdrawRule)
	server.Handle(s, protocol.SetSelfReview, aside, d.setSelfReview)
	server.Handle(s, protocol.Audit, inOrder, d.audit)
	server.HandleSession(s, protocol.GetOffer, inOrder, listed, getOffer)
	server.HandleSession(s, protocol.Set, aside, listed, set)

	d.registerRoots()
	review.Register(s, directory[review.Session]{d.sessions}.Resolve)
	d.forge = forge.New(s, forge.Options{
		Sessions: directory[forge.Session]{d.sessions}, Workspaces: d.workspaces, Find: d.workspaceFor,
		Settings: d.setups.Settings, Life: d.life, Counters: d.Counters,
	})
	d.drafts = draft.New(draft.Options{
		Workspaces: d.workspaces, Find: d.workspaceFor, Allowed: d.allowance, Conversations: d.conversations(),
		Forge: d.forge, Cells: d.cells, Agents: d.agents, Keys: d.keys, Paths: d.paths, Life: d.life,
		Counters: d.Counters,
	})
	d.preparations = prepare.New(prepare.Options{
		Drafts: d.drafts, Setups: d.setups, Begin: d.beginEarly, StartEarly: d.Config.StartEarly, Log: d.Log,
	})
	d.preparations.Register(s)
	files.Register(s, directory[files.Session]{d.sessions}.Resolve, d.Counters)
	d.trash = &trash.Trash{
		Sessions: directory[trash.Session]{d.sessions}, Room: d.store.Room, Life: d.life, Log: d.Log,
		Counters: d.Counters, NeedsSetup: d.setups.Due,
	}
	d.trash.Register(s)
	forks.Register(s, forks.Options{
		Sessions: directory[forks.Session]{d.sessions}, Create: d.create, Vet: d.drafts.Vet,
		Allowed: d.allowance, Store: d.store, Attachments: d.attachments, Counters: d.Counters,
	})
	d.schedules = schedule.Register(s, schedule.Options{
		Sessions: directory[schedule.Session]{d.sessions}, Create: d.create, Vet: d.drafts.Vet,
		File: d.paths.Schedules(), Attachments: d.attachments, Board: d.board, Changed: d.news.machineChanged,
		Off: d.Single != nil,
	})
	d.setups.Register(s)
	d.execs.Register(s)
	d.checks.Register(s)
	d.shells.Register(s)
	d.desks().Register(s)
	d.conversations().Register(s)
	d.cells.Register(s)
	d.ports.Register(s)
	d.previews.Register(s)
	forward.Register(s, d.ports, d.Config.Terminal)
	mirror.Register(s, mirror.Options{
		Ports: d.ports, Browser: d.Config.Browser, Environ: d.keys.WithoutKeys, AgentMarker: execs.OwnerMarker(d.paths),
		Origins: func() []string { return append(d.link.State().Origins, d.Config.Relay, d.Config.AppURL) },
	})
	d.search = search.New(d.paths.SearchIndex(), d.store, directory[search.Session]{d.sessions}, d.Counters)
	d.search.Register(s)
}
