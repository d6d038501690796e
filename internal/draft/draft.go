// Package draft checks a request for a new session, and works out the record that the session would begin with.
// It starts nothing and stores nothing.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/base/counter"
	"rcd/internal/base/lifetime"
	"rcd/internal/base/plain"
	"rcd/internal/confine"
	"rcd/internal/conversation"
	"rcd/internal/desk"
	"rcd/internal/forge"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/consent"
	"rcd/internal/state/home"
	"rcd/internal/state/keyfile"
	"rcd/internal/worktree"
)

const countDefaultModesUnused = "default_modes_unused"

// A Draft is a session that may be started.
type Draft struct {
	// Record is provisional, and its slug may still be another session's.
	Record *session.Record
	// Args has what an issue or a pull request adds to the request.
	Args   protocol.NewSessionArgs
	Origin session.Origin
	// Past is the conversation to import, if any.
	Past     protocol.Conversation
	Warnings []string
}

// Options is what a Drafter works with.
type Options struct {
	Workspaces *gate.Workspaces
	// Find returns the workspace in which a session for dir would start.
	Find          func(dir string) (consent.Workspace, error)
	Allowed       func() session.Allowance
	Conversations conversation.Finder
	Forge         *forge.Forge
	Cells         *confine.Cells
	Agents        registry.Registry
	Keys          *keyfile.Ring
	Paths         home.Paths
	Life          *lifetime.Lifetime
	Counters      *counter.Set
}

// A Drafter makes drafts.
type Drafter struct{ Options }

// New returns a Drafter.
func New(o Options) Drafter {
	o.Counters.Declare(countDefaultModesUnused)
	return Drafter{o}
}

// Draft fetches what a request starts from, and returns its session or its refusal.
func (d Drafter) Draft(call *server.Call, args protocol.NewSessionArgs, origin session.Origin) (none Draft, err error) {
	var past protocol.Conversation
	if args.Import != "" {
		past, err = d.Conversations.Find(call, args)
		if err != nil {
			return none, err
		}
	}
	if origin.AtDesk != nil && !origin.AtDesk.Worktree {
		past.Dir = origin.AtDesk.Dir
	}
	start, err := d.Forge.Prepare(call.Ctx, &args, past.Dir != "" || origin.Fork != nil)
	if err != nil {
		return none, err
	}
	r, err := d.record(args, past)
	if err != nil {
		return none, err
	}
	r.Pull = start.Pull
	var modeNotice string
	if origin.AtDesk == nil {
		modeNotice, err = d.chooseMode(r, args.PermissionMode)
	} else {
		err = desk.NotConfined(r)
	}
	if err != nil {
		return none, err
	}
	warnings := start.Warnings
	if past.Live && past.TakeOver == nil {
		warnings = append(warnings, session.StillOpen)
	}
	if text := gate.Elsewhere(args.Dir, r.Workspace, r.Mode); text != "" && past.Dir == "" {
		warnings = append(warnings, text)
	}
	if modeNotice != "" {
		warnings = append(warnings, modeNotice)
	}
	return Draft{Record: r, Args: args, Origin: origin, Past: past, Warnings: warnings}, nil
}

// Vet returns the record that a session would begin with and the Tree that it would get, or its refusal.
func (d Drafter) Vet(args protocol.NewSessionArgs) (*session.Record, error) {
	r, err := d.Check(args)
	if err != nil {
		return nil, err
	}
	_, modeErr := d.chooseMode(r, args.PermissionMode)
	if args.Base != "" { // it may be a remote's branch that has yet to be fetched
		_, _ = worktree.Origin(r.Workspace).Freshen(d.Life.Work, args.Base)
	}
	tree, err := gate.PlanFiles(d.Life.Work, d.Paths, r, args)
	worktree.Unplan(tree)
	r.Tree = &tree
	return r, cmp.Or(modeErr, err)
}

// Check passes the gates for a request, and returns its record with no mode chosen. It reaches no remote.
func (d Drafter) Check(args protocol.NewSessionArgs) (*session.Record, error) {
	return d.record(args, protocol.Conversation{})
}

// Title returns the title that a request gives its session, which is empty if it gives none.
func Title(args protocol.NewSessionArgs, imported string) string {
	return cmp.Or(plain.Line(args.Title), imported, session.TitleFrom(args.Prompt),
		plain.Short(args.Branch, session.MaxTitle))
}

// record checks a request and returns the record that it describes. past is the conversation to import, if any.
func (d Drafter) record(args protocol.NewSessionArgs, past protocol.Conversation) (*session.Record, error) {
	if args.Prompt != "" {
		if err := session.CheckPrompt(args.Prompt, len(args.Attachments)); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(session.CheckModel(args.Model), gate.CheckOneSandbox(args)); err != nil {
		return nil, err
	}
	typed, err := session.CleanTitle(args.Title)
	if err != nil {
		return nil, err
	}
	w, err := d.Find(args.Dir)
	if err != nil {
		return nil, err
	}
	if args.Base != "" && w.Mode != protocol.ModeWorktree {
		return nil, protocol.Errorf(protocol.CodeInvalid, "a base needs worktree mode, and %s is in %s mode",
			w.Dir, w.Mode).
			Fix("leave the base out")
	}
	p, err := d.Agents.Find(cmp.Or(past.Agent, args.Agent, w.Agent, d.Agents.Default(d.Agents.List())))
	if err != nil {
		return nil, err
	}

	title := Title(args, past.Title)
	name := cmp.Or(title, session.RandomName())
	r := &session.Record{
		ID: session.NewID(6), Title: name, Untitled: title == "", Slug: worktree.Slug(name),
		Provisional: true, Workspace: w.Dir, Mode: w.Mode, Dir: w.Dir, Created: time.Now().UTC(),
		Agent: p.Name, Protocol: p.Protocol, Model: args.Model,
	}
	r.Retitle, r.Sandboxed = typed == "" && past.Title == "", args.Sandboxed
	if past.ID != "" {
		r.Import, r.Unseen = past.ID, new(time.Time)
	}
	if past.Dir != "" { // the conversation works in the user's own files, so it goes on there
		r.Dir = past.Dir
		if r.Mode == protocol.ModeWorktree {
			r.Mode = protocol.ModeSameDir
		}
	}
	if r.Mode != protocol.ModeWorktree {
		r.Branch = gate.BranchOf(d.Life.Work, w.Dir)
	}
	if err := cmp.Or(d.Cells.Admit(r, args.Confined), forge.Arm(d.Life.Work, r, args)); err != nil {
		return nil, err
	}
	_, err = d.Workspaces.CheckRunnable(d.Life.Life, r)
	return r, err
}

// chooseMode gives a record the permission mode that a person has named, or else the one that their own settings for
// the agent do. If it cannot follow those settings, it returns a notice that says why.
func (d Drafter) chooseMode(r *session.Record, typed string) (notice string, err error) {
	typed = strings.TrimSpace(typed)
	if typed != "" {
		r.Permission, err = r.StartMode(typed, d.Allowed())
		if refusal, counted := errors.AsType[session.Refusal](err); counted {
			d.Counters.Inc(refusal.Counter)
		}
		return "", err
	}
	defaulter, ok := r.Driver().(agent.ModeDefaulter)
	if !ok {
		return "", nil
	}
	name, err := defaulter.DefaultMode(d.Keys.WithKeys())
	if err == nil && name != "" {
		r.Permission, err = r.StartMode(name, d.Allowed())
	}
	if err == nil || r.Confined() { // which asks about no tool in any mode
		return "", nil
	}
	d.Counters.Inc(countDefaultModesUnused)
	const format = "The session asks about everything, since the mode in your settings for %s cannot be used: %s"
	return fmt.Sprintf(format, r.Agent, protocol.WithRemedy(err)), nil
}
