package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.uber.org/zap"

	"rcd/internal/draft"
	"rcd/internal/journal"
	"rcd/internal/prepare"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// create starts a session. Until its last commit the session is provisional, and a failure or a crash leaves no
// trace of it.
func (d *Daemon) create(
	call *server.Call, args protocol.NewSessionArgs, origin session.Origin,
) (created protocol.Created, _ error) {
	wanted, err := d.drafts.Draft(call, args, origin)
	if err != nil {
		return created, err
	}
	ahead := d.preparations.Take(call, wanted)
	defer ahead.Release()
	s, prepared := ahead.Session.(*runner)
	if !prepared {
		s, err = d.admit(wanted.Record)
		if err != nil {
			return created, err
		}
		s.atDesk = origin.AtDesk
	}
	created, err = s.begin(call, wanted, ahead.Files)
	if err != nil {
		s.Undo()
	}
	return created, err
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

// begin gives a provisional session its files and its agent, unless it has them, and shows it to clients.
func (s *runner) begin(call *server.Call, wanted draft.Draft, written prepare.Files) (protocol.Created, error) {
	args, origin, past, warnings := wanted.Args, wanted.Origin, wanted.Past, wanted.Warnings
	d, created := s.d, protocol.Created{ID: s.id}
	prepared := s.Record().Prepared
	s.mu.Lock()
	err := d.sessions.claimPlace(s)
	s.mu.Unlock()
	if err != nil {
		return created, err
	}
	files, err := d.attachments.Claim(s.id, args.Attachments)
	if err == nil && past.ID != "" { // late, so that no program is ended for a session which is then refused
		err = d.conversations().TakeOver(call, past, args.TakeOver)
	}
	if err == nil && !prepared {
		err = s.makeFiles(call.Ctx, wanted, written)
	}
	if err != nil {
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
		if prepared { // its transcript has the warnings already
			c.TakeUp(wanted.Record)
		} else {
			for _, text := range warnings {
				c.Notice(protocol.LevelWarning, text)
			}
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

// Undo removes a provisional session. What cannot be removed now is tried again at the next start.
func (s *runner) Undo() {
	d := s.d
	err := s.stop(session.StopAsked, "")
	s.HaltJob()
	if r := s.Record(); r.Tree != nil && err == nil {
		discard := worktree.Discard
		if r.Prepared {
			discard = worktree.DiscardWithCommits
		}
		err = errors.Join(discard(d.life.Life, *r.Tree), s.forgetConversation())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.handle == nil {
		filesErr := os.RemoveAll(d.attachments.Dir(s.id))
		err = d.store.Commit(&journal.Batch{Session: s.id, Erase: true})
		s.erased = err == nil
		err = cmp.Or(filesErr, err)
	}
	if err != nil {
		d.Log.Error("undo a session that did not start", zap.String("session", s.id), zap.Error(err))
	}
	d.sessions.leavePlace(s)
	d.sessions.letGo(s)
}
