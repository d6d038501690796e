package session

import "rcd/internal/agent"

// Layout says where the session's agent looks for its project-level files.
func (r *Record) Layout() agent.Layout {
	reader, ok := r.Driver().(agent.ProjectReader)
	switch {
	case !ok:
		return agent.Layout{}
	case r.Confined(): // it cannot see the main checkout
		return reader.Layout("")
	}
	return reader.Layout(r.Tree.MainCheckout())
}

// OwnEnv is what the session adds to its agent's environment.
func (r *Record) OwnEnv() []string {
	if r.Tree == nil {
		return r.Ports.Env()
	}
	return append(r.Ports.Env(), r.Tree.GitEnv()...)
}
