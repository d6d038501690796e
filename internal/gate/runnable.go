package gate

import (
	"context"
	"errors"

	"rcd/internal/agent/registry"
	"rcd/internal/protocol"
	"rcd/internal/remote/policy"
	"rcd/internal/session"
)

// CheckRunnable passes the gates again for one session, since the world has had time to change. It returns the
// session's agent.
func (ws *Workspaces) CheckRunnable(ctx context.Context, r *session.Record) (registry.Program, error) {
	p, err := ws.Agents.Find(r.Agent)
	if err != nil {
		return p, err
	}
	if p.Protocol != r.Protocol {
		const format = "agent %s spoke %s when this session began, and now speaks %s"
		return p, protocol.Errorf(protocol.CodeConflict, format, p.Name, r.Protocol, p.Protocol).
			Fix("restore its protocol in config.toml, or start a new session")
	}
	if err := checkSandboxed(r, p); err != nil {
		return p, err
	}
	return p, ws.checkPlace(ctx, r)
}

// CheckTerminal passes the gates for a command that a person wants to run in a session's folder. enabled is the
// setting terminal.
func (ws *Workspaces) CheckTerminal(ctx context.Context, r *session.Record, enabled bool) error {
	if err := AllowTerminal(enabled); err != nil {
		return err
	}
	return ws.checkPlace(ctx, r)
}

// WhyNoTerminal says why commands and terminals are off, or is empty if they are on.
func WhyNoTerminal(enabled bool) string {
	err := AllowTerminal(enabled)
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return refusal.Message
	} else if err != nil {
		return protocol.Reason(err)
	}
	return ""
}

// AllowTerminal fails if the policy or the setting terminal, which is enabled, keeps people from running commands.
func AllowTerminal(enabled bool) error {
	limits, err := policy.Load()
	if err != nil {
		return err
	}
	if err := limits.AllowTerminal(); err != nil {
		return err
	}
	if !enabled {
		return protocol.Errorf(protocol.CodeForbidden, "running commands is turned off by terminal = false").
			Fix("remove that line from config.toml, then run: rcd restart").Offer(protocol.StepAtMachine)
	}
	return nil
}

// checkPlace fails unless a program may start in a session's folder.
func (ws *Workspaces) checkPlace(ctx context.Context, r *session.Record) error {
	if err := ws.CheckSession(ctx, r); err != nil {
		return err
	}
	if r.OwnWorktree() != "" {
		if err := r.Tree.Check(); err != nil {
			return err
		}
	}
	for _, dir := range []string{r.Workspace, r.Dir} {
		if _, err := RealDir(dir); err != nil {
			return protocol.GateErrorf(Workspace, "%v", err).
				Fix("%s", remedyFor(err, "put the directory back, or run rcd in its new place")).
				Offer(protocol.StepAtMachine)
		}
	}
	limits, err := policy.Load()
	if err == nil {
		err = limits.AllowMode(r.Mode)
	}
	if err == nil && !r.Confined() {
		err = limits.AllowUnconfined()
	}
	return err
}

// CheckSession fails unless a session's repository is still there, and its workspace still open.
func (ws *Workspaces) CheckSession(ctx context.Context, r *session.Record) error {
	if err := CheckAccess(r.Workspace); err != nil {
		return err
	}
	if r.Tree != nil {
		if err := r.Tree.CheckRepository(ctx); err != nil {
			return err
		}
	}
	return ws.CheckOpen(r.Workspace)
}
