// Package desk has the daemon's side of sessions whose agent runs as its own terminal program.
//
// Such a run is an ordinary one whose holder starts a host (package host). That owns the program's terminal, and turns
// the agent's side channel into lines. The desk's own terminal (package seat) is joined to the host directly, so it
// does not notice the daemon's end. A phone's view of the screen passes through here.
package desk

import (
	"context"
	"slices"

	"rcd/internal/agent"
	"rcd/internal/base/lifetime"
	"rcd/internal/desk/host"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/consent"
	"rcd/internal/state/home"
)

// A Session is what this package needs of one.
type Session interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
	// AdmitExec passes the gates for a terminal.
	AdmitExec(context.Context) (env []string, _ error)
	// HandOff stops the agent and makes a change. It then starts atDesk, or if that is nil, returns what the session
	// adds to an agent's environment.
	HandOff(then func(*session.Change) error, atDesk *protocol.OpenDeskArgs) (env []string, _ error)
}

// Desks has no state of its own.
type Desks struct {
	// Find returns the listed session that a client has named.
	Find func(name string) (Session, error)
	// Create starts a session.
	Create func(*server.Call, protocol.NewSessionArgs, session.Origin) (protocol.Created, error)
	// Workspace returns the one that a folder belongs to.
	Workspace  func(dir string) (consent.Workspace, error)
	Workspaces *gate.Workspaces
	Paths      home.Paths
	// Executable is the path of rcd.
	Executable string
	Life       *lifetime.Lifetime
	// NextChange returns a channel that closes when any session next changes.
	NextChange func() <-chan struct{}
}

// Register adds the ops.
func (d Desks) Register(s *server.Server) {
	server.Handle(s, protocol.OpenDesk, server.Aside, d.open)
	server.HandleSession(s, protocol.JoinDesk, server.Aside, d.Find, d.join)
	server.HandleSession(s, protocol.HandOff, server.Aside, d.Find, d.handOut)
	server.HandleStream(s, protocol.AttachDesk, d.attach)
}

func (d Desks) open(call *server.Call, args protocol.OpenDeskArgs) (none protocol.Created, err error) {
	if len(args.Command) == 0 && args.Session == "" || args.Cols < 1 || args.Rows < 1 {
		return none, protocol.Errorf(protocol.CodeInvalid, "a terminal program needs a command, columns and rows")
	}
	if args.Session != "" {
		return d.handOff(args)
	}
	w, err := d.Workspace(args.Dir)
	if err != nil {
		return none, err
	}
	if args.Worktree && w.Mode != protocol.ModeWorktree {
		return none, protocol.Errorf(protocol.CodeInvalid,
			"%s has no worktrees: it is no git repository, or was opened in %s mode", w.Dir, w.Mode).
			Fix("leave the flag out")
	}
	args.Dir, err = gate.WorkspaceDir(args.Dir)
	if err != nil {
		return none, err
	}
	if !args.Worktree && !gate.Within(args.Dir, w.Dir) {
		return none, protocol.Errorf(protocol.CodeConflict, "this folder is the worktree of another session").
			Fix("go on with that session here with rcd handoff, or start in %s", w.Dir).Offer(protocol.StepAtMachine)
	}
	return d.Create(call, protocol.NewSessionArgs{Dir: args.Dir, Agent: args.Agent}, session.Origin{AtDesk: &args})
}

// Launch returns the command and the environment of the host of a run. own is what the session adds to an agent's
// environment, which a program that the user has started in their own folder goes without.
func (d Desks) Launch(
	r *session.Record, args protocol.OpenDeskArgs, launch agent.Launch, own []string,
) (command, env []string) {
	spec := host.Spec{
		Dir: d.runDir(r), Protocol: r.Protocol, Conversation: r.Conversation, Cols: args.Cols, Rows: args.Rows,
		Attachments: launch.Attachments, Secrets: launch.Secrets, DaemonSocket: d.Paths.Socket(),
		Executable: d.Executable,
	}
	env = args.Env
	if args.Session != "" || args.Worktree {
		env = slices.Concat(env, own, []string{"PWD=" + r.Dir})
	}
	return spec.Argv(args.Command, args.Args), env
}
