package supervisor

import (
	"cmp"
	"fmt"
	"path/filepath"

	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/state/consent"
)

// workspaceFor finds the innermost workspace that holds dir, or that of the session whose worktree does.
func (d *Daemon) workspaceFor(dir string) (consent.Workspace, error) {
	dir, err := d.workspaces.Locate(dir)
	if err != nil {
		return consent.Workspace{}, err
	}
	s, err := d.sessions.around(dir)
	if err != nil {
		return consent.Workspace{}, err
	}
	if s != nil {
		dir = s.Record().Workspace
	}
	return d.workspaces.Around(dir)
}

func (d *Daemon) describeWorkspace(w consent.Workspace, agents []protocol.Agent) protocol.Workspace {
	described := protocol.Workspace{
		Dir: w.Dir, Name: filepath.Base(w.Dir), Mode: w.Mode, Branch: gate.BranchOf(d.life.Life, w.Dir),
		Agent: cmp.Or(w.Agent, d.agents.Default(agents)),
	}
	d.editors.Describe(&described)
	return described
}

func sharedWarning(dir string) string {
	return fmt.Sprintf("Sessions share the directory %s, so their edits can collide.", dir)
}

func (d *Daemon) addWorkspace(call *server.Call, args protocol.WorkspaceArgs) (protocol.Workspace, error) {
	w, err := d.workspaces.Open(call.Ctx, consent.Workspace(args))
	if err != nil {
		return protocol.Workspace{}, err
	}
	err = d.moves.Search(call.Ctx, w.Dir)
	return d.describeWorkspace(w, d.agents.List()), err
}

func (d *Daemon) removeWorkspace(call *server.Call, args protocol.WorkspaceArgs) (protocol.None, error) {
	d.preparations.AbandonAll(call.Ctx)
	return protocol.None{}, d.workspaces.Close(args.Dir, func(dir string) error {
		for _, s := range d.sessions.running() {
			if s.Record().Workspace == dir {
				return protocol.Errorf(protocol.CodeConflict, "an agent is running in %s", dir).
					Fix("stop it first: rcd stop %s", s.id).OfferOn(s.id, protocol.StepStop)
			}
		}
		return cmp.Or(d.execs.CheckNoneIn(dir), d.shells.CheckNoneIn(dir))
	})
}
