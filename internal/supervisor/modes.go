package supervisor

import (
	"rcd/internal/agent/registry"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/consent"
)

func (d *Daemon) allowance() session.Allowance {
	return session.Allowance{Listed: d.Config.AllowedModes, SelfReview: d.workspaces.SelfReview()}
}

// listAgents describes the agents, each with the modes that a new session can start in.
func (d *Daemon) listAgents() []protocol.Agent {
	agents := d.agents.List()
	for i, p := range d.agents.Programs() {
		agents[i].Modes = d.allowance().StartModes(registry.Driver(p.Protocol))
	}
	return agents
}

// setSelfReview records the user's answer, and turns back the agents that are in a mode which it no longer allows.
func (d *Daemon) setSelfReview(_ *server.Call, args protocol.SelfReviewArgs) (none protocol.None, _ error) {
	if err := d.workspaces.Change(func(agreed *consent.Record) { agreed.SelfReview = &args.Allow }); err != nil {
		return none, err
	}
	for _, s := range d.sessions.running() {
		s.mu.Lock()
		s.recheckModeLocked()
		s.mu.Unlock()
	}
	return none, nil
}

// recheckModeLocked is for when fewer modes may be allowed than the agent's last report found.
func (s *runner) recheckModeLocked() {
	if r := s.Record(); !r.Live() || !r.Run.Ready || !r.InForbiddenMode(s.d.allowance()) {
		return
	}
	if err := s.changeLocked((*session.Change).LeaveMode); err != nil {
		s.orderStopLocked(session.StopAsked, "")
	}
}
