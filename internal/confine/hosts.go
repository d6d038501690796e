package confine

import (
	"slices"
	"strings"

	"rcd/internal/cell"
	"rcd/internal/cell/gateway"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// Register adds the ops.
func (c *Cells) Register(s *server.Server) {
	server.HandleSession(s, protocol.GetConfinement, server.Aside, c.Sessions.Resolve, c.describe)
	server.HandleSession(s, protocol.AllowHost, server.InOrder, c.Sessions.Resolve, c.allow)
}

// rules leaves out what is no host, since settings may hold anything where an address should be.
func rules(hosts []string, private bool) (parsed []gateway.Rule) {
	for _, host := range hosts {
		rule, err := gateway.ParseListed(host)
		rule.Private = private
		if err == nil && !slices.Contains(parsed, rule) {
			parsed = append(parsed, rule)
		}
	}
	return parsed
}

func (c *Cells) listed() []gateway.Rule { return rules(c.Config.Hosts, true) }

// A grant is the hosts that need no verdict for one reason.
type grant struct {
	why   protocol.HostReason
	rules []gateway.Rule
}

// grants lets a host be private only if the user's own settings name it.
func (c *Cells) grants(h habitat) []grant {
	return []grant{
		{protocol.HostOfModel, append(rules(h.models(), true), rules(h.Hosts, false)...)},
		{protocol.HostOfRegistry, append(rules(h.mirrors(), true), rules(registries, false)...)},
		{protocol.HostInConfig, c.listed()},
	}
}

// allowed reports whether a person has allowed a host for a session, or for its workspace.
func (c *Cells) allowed(r *session.Record, host string) bool {
	return slices.Contains(r.HostVerdicts().Allowed, host) || slices.Contains(c.workspaceHosts(r), host)
}

func (c *Cells) workspaceHosts(r *session.Record) (hosts []string) {
	saved, _ := c.Store.Rules() // a rule that cannot be read allows nothing
	for _, rule := range saved {
		if rule.Protocol == session.HostRules && rule.Workspace == r.Workspace && !slices.Contains(hosts, rule.Text) {
			hosts = append(hosts, rule.Text)
		}
	}
	return hosts
}

func errNotConfined() error {
	return protocol.Errorf(protocol.CodeInvalid, "the session is not confined, so it reaches all that you can").
		Fix("start a confined one with: rcd new --confined").Offer(protocol.StepNewSession)
}

func (c *Cells) allow(call *server.Call, s Session, args protocol.HostArgs) (none protocol.None, _ error) {
	h, err := gateway.ParseHost(args.Host)
	switch {
	case !s.Record().Confined():
		return none, errNotConfined()
	case err != nil:
		return none, protocol.Errorf(protocol.CodeInvalid, "%v", err).Fix("give one host, with no pattern")
	case h.Private():
		return none, protocol.Errorf(protocol.CodeForbidden, "%s is this machine or a private address", h).
			Fix("on the machine, add it to confine.hosts in config.toml, and run: rcd restart").
			Offer(protocol.StepAtMachine)
	case !strings.ContainsAny(h.Name, ".:"):
		return none, protocol.Errorf(protocol.CodeInvalid, "%s is not a whole host name", h.Name).
			Fix("give one such as example.com; a name on your own network goes in confine.hosts in config.toml")
	}
	saved := args.Always && slices.Contains(c.workspaceHosts(s.Record()), h.String())
	return none, s.Update(func(change *session.Change) error {
		change.Answer(call.ID, none)
		if saved {
			return nil
		}
		return change.Confining().AllowHost(h.String(), args.Always, call.Actor)
	})
}

func (c *Cells) describe(_ *server.Call, s Session, _ protocol.SessionArgs) (none protocol.Confinement, _ error) {
	r := s.Record()
	if !r.Confined() {
		return none, errNotConfined()
	}
	spec, err := c.plan(r)
	if err != nil {
		return none, err
	}
	told := protocol.Confinement{
		Confined: protocol.Confined{Refused: r.HostVerdicts().Refused}, Worktree: spec.Worktree, Reads: reads(spec),
		Processes: enforcedProcesses(spec.Limits.Processes), Memory: spec.Limits.Memory, Disk: spec.Limits.Disk,
	}
	for _, g := range append(c.grants(c.habitatOf(r)),
		grant{protocol.HostForWorkspace, rules(c.workspaceHosts(r), false)},
		grant{protocol.HostForSession, rules(r.HostVerdicts().Allowed, false)}) {
		for _, rule := range g.rules {
			told.Hosts = append(told.Hosts, protocol.Host{Name: rule.String(), Why: g.why})
		}
	}
	return told, nil
}

// reads lists what a cell sees besides the system.
func reads(spec cell.Spec) []string {
	paths := []string{}
	for _, m := range spec.Mounts {
		if m.Kind != cell.Link && !slices.Contains(systemFolders, m.Path) {
			paths = append(paths, m.Path)
		}
	}
	for _, file := range spec.Files {
		paths = append(paths, file.Path)
	}
	paths = append(paths, existing(spec.Logins)...)
	slices.Sort(paths)
	return paths
}
