package session

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

const (
	// hostRequest stands for the agent's id in an approval about a host. Its verdict goes into the record.
	hostRequest = "rcd:host"
	// HostRules stands for the protocol in a saved rule that allows a host. Only rcd keeps such a rule.
	HostRules = "rcd:host"

	maxHostVerdicts = 256
	maxRefusedHosts = 16
)

// A Confinement is what a confined session remembers of hosts, each in its one spelling.
type Confinement struct {
	// Allowed and Denied hold a person's verdicts for this session.
	Allowed []string `json:"allowed,omitempty"`
	Denied  []string `json:"denied,omitempty"`
	// Refused holds those that it was last kept from, with or without a verdict.
	Refused []string `json:"refused,omitempty"`
}

// Confined reports whether the session runs in rcd's sandbox. Where its worktree lies decides that, so a record which
// was rebuilt from the disk is confined too.
func (r *Record) Confined() bool { return r.Confinement != nil || r.Tree != nil && r.Tree.Confined() }

// HostVerdicts is empty for a session that has had none.
func (r *Record) HostVerdicts() Confinement { return *cmp.Or(r.Confinement, &Confinement{}) }

// AsksAboutHost reports whether a host's card is open.
func (r *Record) AsksAboutHost(host string) bool { return r.hostCard(host) >= 0 }

func (r *Record) hostCard(host string) int {
	if r.Run == nil {
		return -1
	}
	return slices.IndexFunc(r.Run.Approvals, func(open OpenApproval) bool { return open.host() == host })
}

// host is "" for an approval about anything else.
func (open OpenApproval) host() (host string) {
	if open.Request == hostRequest {
		_ = json.Unmarshal(open.Memo, &host)
	}
	return host
}

// Confining is the part of a change that only a confined session has.
type Confining struct{ c *Change }

// Confining returns that part.
func (c *Change) Confining() Confining { return Confining{c} }

// passes allows a tool call with no card, and reports whether it did. The agent has applied the user's deny rules
// before it asks. Questions and plans are no tool calls, and rcd's own tools ask in another way.
func (f Confining) passes(e agent.Request) bool {
	c := f.c
	isCall := cmp.Or(e.Kind, protocol.AskTool) == protocol.AskTool && slices.Contains(e.Verdicts, protocol.Allow)
	if !c.Confined() || !isCall || c.Run.Stopping != "" || c.Run.Parking != "" {
		return false
	}
	c.Count(countCallsConfined)
	c.step(c.adapter.Answer(agent.Answer{
		Request: e.ID, Tool: e.Tool, Input: e.Input, Memo: e.Memo, Verdict: protocol.Allow,
	}), "")
	return true
}

// AskAboutHost opens a card, unless one is open or no agent runs to have one.
func (f Confining) AskAboutHost(host string) {
	c := f.c
	if !c.Live() || c.AsksAboutHost(host) {
		return
	}
	text := fmt.Sprintf("A program in this confined session wants to connect to `%s`.\n\n"+
		"If you allow it, the session can send that host anything that it can read, such as this repository.", host)
	c.openApproval(agent.Request{
		ID: hostRequest, Tool: protocol.NetworkTool, Summary: "Connect to " + host, Rule: f.rule(host),
		Memo:     json.RawMessage(agent.JSON(host, "")),
		Detail:   protocol.Detail{Kind: protocol.DetailMarkdown, Body: protocol.Body{Text: text}},
		Verdicts: []protocol.Verdict{protocol.Allow, protocol.AllowAlways, protocol.Deny},
	})
}

func (f Confining) rule(host string) *protocol.Rule {
	return &protocol.Rule{Text: host, Scope: "connections from confined sessions in " + f.c.Workspace}
}

// noteVerdict takes a person's verdict on a host's card. An AllowAlways is a rule, and ends with that.
func (f Confining) noteVerdict(host string, verdict protocol.Verdict) {
	hosts := f.c.HostVerdicts()
	hosts.Denied, hosts.Refused = without(hosts.Denied, host), without(hosts.Refused, host)
	switch verdict {
	case protocol.Allow:
		hosts.Allowed = withLast(hosts.Allowed, host, maxHostVerdicts)
	case protocol.Deny:
		hosts.Denied = withLast(hosts.Denied, host, maxHostVerdicts)
		hosts.Refused = withLast(hosts.Refused, host, maxRefusedHosts)
	default:
	}
	f.c.Confinement = &hosts
	f.c.Sync()
}

// AllowHost is a person's leave with no card. If a card is open, it answers that.
func (f Confining) AllowHost(host string, always bool, by protocol.Actor) error {
	c, verdict := f.c, protocol.Allow
	if always {
		verdict = protocol.AllowAlways
	}
	if i := c.hostCard(host); i >= 0 && c.Decidable(c.Run.Approvals[i].Approval.ID) {
		return c.Decide(protocol.DecideArgs{Approval: c.Run.Approvals[i].Approval.ID, Verdict: verdict}, by)
	}
	where := "this session"
	if always {
		where = "the workspace's confined sessions"
		approval := protocol.Approval{ID: NewID(8), Rule: f.rule(host)}
		if err := c.saveRule(OpenApproval{Approval: approval, Request: hostRequest}, by); err != nil {
			return err
		}
	}
	f.noteVerdict(host, verdict)
	c.Audit("allow_host", by, host+", for "+where)
	c.Notice(protocol.LevelInfo, fmt.Sprintf("%s allowed connections to %s, for %s.", by.Name, host, where))
	return nil
}

// NoteRefused says in the transcript that a connection was refused which a person could have allowed.
func (f Confining) NoteRefused(host string) {
	hosts := f.c.HostVerdicts()
	if slices.Contains(hosts.Refused, host) {
		return
	}
	hosts.Refused = withLast(hosts.Refused, host, maxRefusedHosts)
	f.c.Confinement = &hosts
	f.c.NoticeOf(protocol.LevelWarning, "",
		protocol.Errorf(protocol.CodeForbidden, "A connection to %s was refused, since nobody had allowed it", host).
			Fix("to allow it, run: rcd allow %s %s", f.c.Slug, host).Offer(protocol.StepAllowHost))
}

func without(hosts []string, host string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(other string) bool { return other == host })
}

// withLast puts a host at the end of a list, and drops the oldest past most. That one is then asked about again.
func withLast(hosts []string, host string, most int) []string {
	hosts = append(without(hosts, host), host)
	return hosts[max(0, len(hosts)-most):]
}
