package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"

	"rcd/internal/base/plain"
	"rcd/internal/desk"
	"rcd/internal/forge"
	"rcd/internal/gate"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// create starts a session. Until its last commit the session is provisional, and a failure or a crash leaves no
// trace of it.
func (d *Daemon) create(
	call *server.Call, args protocol.NewSessionArgs, origin session.Origin,
) (created protocol.Created, err error) {
	atDesk := origin.AtDesk
	var past protocol.Conversation
	if args.Import != "" {
		past, err = d.conversations().Find(call, args)
		if err != nil {
			return created, err
		}
	}
	if atDesk != nil && !atDesk.Worktree {
		past.Dir = atDesk.Dir
	}
	start, err := d.forge.Prepare(call.Ctx, &args, past.Dir != "" || origin.Fork != nil)
	if err != nil {
		return created, err
	}
	draft, err := d.draft(args, past)
	if err != nil {
		return created, err
	}
	draft.Pull = start.Pull
	var modeNotice string
	if atDesk == nil {
		modeNotice, err = d.chooseMode(draft, args.PermissionMode)
	} else {
		err = desk.NotConfined(draft)
	}
	if err != nil {
		return created, err
	}
	warnings := start.Warnings
	if past.Live && past.TakeOver == nil {
		warnings = append(warnings, session.StillOpen)
	}
	if text := gate.Elsewhere(args.Dir, draft.Workspace, draft.Mode); text != "" && past.Dir == "" {
		warnings = append(warnings, text)
	}
	if modeNotice != "" {
		warnings = append(warnings, modeNotice)
	}
	s, err := d.admit(draft)
	if err != nil {
		return created, err
	}
	s.atDesk = atDesk
	created, err = s.begin(call, args, origin, past, warnings)
	if err != nil {
		s.undo()
	}
	return created, err
}

// vet returns the record that create would begin with and the Tree it would plan, or its refusal. It starts nothing.
func (d *Daemon) vet(args protocol.NewSessionArgs) (*session.Record, error) {
	r, err := d.draft(args, protocol.Conversation{})
	if err != nil {
		return nil, err
	}
	_, modeErr := d.chooseMode(r, args.PermissionMode)
	if args.Base != "" { // it may be a remote's branch that has yet to be fetched
		_, _ = worktree.Origin(r.Workspace).Freshen(d.life.Work, args.Base)
	}
	tree, err := gate.PlanFiles(d.life.Work, d.paths, r, args)
	worktree.Unplan(tree)
	r.Tree = &tree
	return r, cmp.Or(modeErr, err)
}

// draft checks a request and returns the record that it describes. past is the conversation to import, if any.
func (d *Daemon) draft(args protocol.NewSessionArgs, past protocol.Conversation) (*session.Record, error) {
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
	w, err := d.workspaceFor(args.Dir)
	if err != nil {
		return nil, err
	}
	if args.Base != "" && w.Mode != protocol.ModeWorktree {
		return nil, protocol.Errorf(protocol.CodeInvalid, "a base needs worktree mode, and %s is in %s mode",
			w.Dir, w.Mode).
			Fix("leave the base out")
	}
	p, err := d.agents.Find(cmp.Or(past.Agent, args.Agent, w.Agent, d.agents.Default(d.agents.List())))
	if err != nil {
		return nil, err
	}

	given := cmp.Or(typed, past.Title)
	title := cmp.Or(given, session.TitleFrom(args.Prompt), plain.Short(args.Branch, session.MaxTitle))
	name := cmp.Or(title, session.RandomName())
	r := &session.Record{
		ID: session.NewID(6), Title: name, Untitled: title == "", Slug: worktree.Slug(name),
		Provisional: true, Workspace: w.Dir, Mode: w.Mode, Dir: w.Dir, Created: time.Now().UTC(),
		Agent: p.Name, Protocol: p.Protocol, Model: args.Model,
	}
	r.Retitle, r.Sandboxed = given == "", args.Sandboxed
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
		r.Branch = gate.BranchOf(d.life.Work, w.Dir)
	}
	if err := cmp.Or(d.cells.Admit(r, args.Confined), forge.Arm(d.life.Work, r, args)); err != nil {
		return nil, err
	}
	_, err = d.workspaces.CheckRunnable(d.life.Life, r)
	return r, err
}

// admit gives a draft a slug and ports of its own, and a runner.
func (d *Daemon) admit(r *session.Record) (*runner, error) {
	d.admitting.Lock()
	defer d.admitting.Unlock()
	// These are read before the journal. A draft leaves them only once the journal has it, so none is missed.
	recent := d.sessions.recent()
	if d.Single != nil && len(recent) > 0 {
		return nil, protocol.Errorf(protocol.CodeLimit, "a single-session daemon runs one session only").
			Fix("send a prompt to that session, or run rcd in another mode").Offer(protocol.StepOnlySession)
	}
	if err := d.sessions.checkUnowned(r.Import); err != nil {
		return nil, err
	}
	storedSlugs, err := d.store.Slugs(r.Slug)
	if err != nil {
		return nil, d.store.Refusal(err)
	}
	storedPorts, err := d.store.Ports()
	if err != nil {
		return nil, d.store.Refusal(err)
	}
	slugs, ports := map[string]bool{}, map[worktree.Ports]bool{}
	for _, slug := range storedSlugs {
		slugs[slug] = true
	}
	for _, first := range storedPorts {
		ports[worktree.Ports(first)] = true
	}
	for _, s := range recent {
		slugs[s.Record().Slug], ports[s.Record().Ports] = true, true
	}
	for stem, n := r.Slug, 2; slugs[r.Slug]; n++ {
		r.Slug = fmt.Sprintf("%s-%d", stem, n)
	}
	r.Ports = worktree.FreePorts(ports)
	s := d.sessions.enrol(r)
	d.sessions.keep(s)
	return s, nil
}

// begin gives a provisional session its files and its agent, and shows it to clients.
func (s *runner) begin(
	call *server.Call, args protocol.NewSessionArgs, origin session.Origin,
	past protocol.Conversation, warnings []string,
) (protocol.Created, error) {
	d, created := s.d, protocol.Created{ID: s.id}
	s.mu.Lock()
	err := d.sessions.takePlace(s)
	s.mu.Unlock()
	if err != nil {
		return created, err
	}
	files, err := d.attachments.Claim(s.id, args.Attachments)
	if err == nil && past.ID != "" { // late, so that no program is ended for a session which is then refused
		err = d.conversations().TakeOver(call, past, args.TakeOver)
	}
	if err != nil {
		return created, err
	}
	if err := s.makeFiles(call.Ctx, args, origin); err != nil {
		return created, err
	}
	d.store.Room.ProvideFor(s.Record().Tree.ReserveDir())

	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.resumeLocked(always(func(c *session.Change) {
		c.Provisional = false
		warnings = append(warnings, origin.Warnings()...)
		if mode := c.Permission.ID; mode != "" {
			chooser := call.Actor
			if strings.TrimSpace(args.PermissionMode) == "" {
				chooser = protocol.Actor{Name: c.Agent + "'s settings"}
			}
			c.AuditMode(mode, chooser)
		}
		if c.Mode != protocol.ModeWorktree && d.sessions.sharers(c.Dir) > 0 {
			warnings = append(warnings, sharedWarning(c.Dir))
		}
		for _, text := range warnings {
			c.Notice(protocol.LevelWarning, text)
		}
		created.Warning = strings.Join(warnings, " ")
		if args.Prompt != "" || len(files) > 0 {
			c.Enqueue(args.Prompt, files, call.Actor)
			if args.Editor {
				created.Editor = d.editors.AttachContext(c)
			}
		}
		c.Answer(call.ID, created)
	}))
	if err == nil {
		d.attachments.Release(files)
	}
	return created, err
}

// undo removes a provisional session. What cannot be removed now is tried again at the next start.
func (s *runner) undo() {
	d := s.d
	err := s.stop(session.StopAsked, "")
	if tree := s.Record().Tree; tree != nil && err == nil {
		err = worktree.Discard(d.life.Life, *tree)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.handle == nil {
		filesErr := os.RemoveAll(d.attachments.Dir(s.id))
		err = d.store.Commit(&journal.Batch{Session: s.id, Erase: true})
		err = cmp.Or(filesErr, err)
	}
	if err != nil {
		d.Log.Error("undo a session that did not start", zap.String("session", s.id), zap.Error(err))
	}
	d.sessions.leavePlace(s)
	d.sessions.letGo(s)
}
