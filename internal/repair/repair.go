// Package repair is rcd repair. While no daemon runs, it rebuilds a damaged journal, and brings the journal into
// line with the worktrees on disk.
package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent/registry"
	"rcd/internal/gate"
	"rcd/internal/journal"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/state/attachment"
	"rcd/internal/state/config"
	"rcd/internal/state/consent"
	"rcd/internal/worktree"
)

// These bound what is read from the journal in one piece.
const (
	recordsAtOnce   = 200
	itemBytesAtOnce = 1 << 20
)

// A repairer is one run of the repair.
type repairer struct {
	folder  *gate.Folder
	config  config.Config
	agreed  consent.Record
	finder  worktree.Finder
	journal *journal.Journal
	// agent is for the sessions that are taken back, if the user named one.
	agent string

	// found holds the worktrees on disk by path, and unknown why the others could not be identified.
	// Each entry goes once a session turns out to own it.
	found   map[string]worktree.Tree
	unknown map[string]error
	// unreadable says, by session, why its record cannot be read.
	unreadable map[string]error
	// unreadableAt holds the ids of those sessions by their worktrees, as far as that much can be read.
	unreadableAt map[string]string
	// owners holds the ids of the journal's sessions and of their trees, and ports their ranges.
	owners map[string]bool
	ports  map[worktree.Ports]bool
	said   []string
}

// Run rebuilds the journal if it is damaged, and gives a session to each worktree that has none.
// It returns what it did, a line at a time. It is safe to repeat.
func Run(ctx context.Context, folder *gate.Folder, c config.Config, agent string) ([]string, error) {
	agreed, err := consent.Load(folder.Paths.Consent())
	if err != nil {
		return nil, gate.StateRefusal(err)
	}
	boot, err := proctree.BootID()
	if err != nil {
		return nil, err
	}
	p := &repairer{
		folder: folder, config: c, agreed: agreed, agent: strings.ToLower(agent),
		finder: worktree.Finder{Roots: folder.Paths.WorktreeRoots(), Stores: folder.Stores(c)},
		found:  map[string]worktree.Tree{}, unknown: map[string]error{},
		unreadable: map[string]error{}, unreadableAt: map[string]string{},
		owners: map[string]bool{}, ports: map[worktree.Ports]bool{},
	}
	if _, err := p.agentFor(""); err != nil { // before any agent is stopped
		return nil, err
	}
	for _, w := range agreed.Workspaces {
		p.finder.Workspaces = append(p.finder.Workspaces, w.Dir)
	}
	switch damage := gate.CheckJournal(ctx, folder.Paths); {
	case damage == nil && !gate.JournalExists(folder.Paths):
		p.say("There is no journal yet, and nothing to repair.")
	case damage == nil:
		err = p.completeSound(ctx, boot)
	case journal.IsDamage(damage):
		p.say("The journal cannot be used: %v.", damage)
		err = p.rebuild(ctx, boot)
	default:
		return nil, gate.JournalRefusal(folder.Paths, damage)
	}
	if _, worded := errors.AsType[*protocol.Error](err); err != nil && !worded {
		err = protocol.Errorf(protocol.CodeFailed, "the repair did not finish: %v", err).
			Fix("make sure that the disk of %s is writable and has room, then run rcd repair again", folder.Paths.State)
	}
	return p.said, err
}

func (p *repairer) say(format string, args ...any) {
	p.said = append(p.said, fmt.Sprintf(format, args...))
}

// completeSound leaves the sessions of a sound journal as they are, and their agents running.
func (p *repairer) completeSound(ctx context.Context, boot string) (err error) {
	p.journal, err = journal.Open(p.folder.Paths.Journal(), boot)
	if err != nil {
		return err
	}
	defer func() { _ = p.journal.Close() }()
	p.say("The journal is sound.")
	if err := p.findWorktrees(ctx); err != nil {
		return err
	}
	err = p.eachRecord(func(r *session.Record) error {
		p.own(r)
		return nil
	})
	if err != nil {
		return err
	}
	return p.takeBackAll(ctx)
}

// rebuild does all its work in a new file, so that the daemon never starts on a half-repaired journal.
func (p *repairer) rebuild(ctx context.Context, boot string) error {
	rebuilt, err := journal.Rebuild(ctx, p.folder.Paths.Journal(), boot)
	if err != nil {
		return err
	}
	p.journal = rebuilt.Journal
	for _, backup := range rebuilt.Unsound {
		p.say("Passed over the backup %s, which is damaged too.", backup.Path)
	}
	if rebuilt.Backup.Path == "" {
		p.say("There is no backup to restore.")
	} else {
		p.say("Restored the backup of %s.", rebuilt.Backup.Made.Local().Format(time.DateTime))
	}
	if len(rebuilt.Whole) > 0 {
		p.say("Saved %d session(s) whole from the damaged journal.", len(rebuilt.Whole))
	}
	if p.folder.HasHolders() {
		p.say("Stopped the agents that were still running. A prompt resumes each.")
	}
	err = p.folder.StopAgents(p.config)
	if err == nil {
		err = p.findWorktrees(ctx)
	}
	if err == nil {
		err = p.eachRecord(func(r *session.Record) error { return p.revise(ctx, r, rebuilt.Whole[r.ID]) })
	}
	if err == nil {
		err = p.takeBackAll(ctx)
	}
	if err != nil {
		rebuilt.Discard()
		p.said = nil // the journal is as it was
		return err
	}
	aside, err := rebuilt.Install()
	if aside != "" {
		p.say("The damaged journal is kept as %s, until rcd next erases a purged or expired session.", aside)
	}
	return err
}

func (p *repairer) findWorktrees(ctx context.Context) error {
	paths, err := p.finder.Paths()
	for _, path := range paths {
		if tree, err := p.finder.Identify(ctx, path); err == nil {
			p.found[path] = tree
		} else {
			p.unknown[path] = err
		}
	}
	return err
}

func (p *repairer) eachRecord(visit func(*session.Record) error) error {
	for after := int64(0); ; {
		page, err := p.journal.Sessions(journal.All(), after, recordsAtOnce)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, stored := range page {
			after = stored.N
			r, err := session.Decode(stored.ID, stored.Record)
			if err != nil {
				p.noteUnreadable(stored, err)
				continue
			}
			if r.Tree != nil {
				r.Tree.UseStore(p.finder.Stores)
			}
			if err := visit(r); err != nil {
				return err
			}
		}
	}
}

func (p *repairer) noteUnreadable(stored journal.Stored, why error) {
	var partly struct{ Tree struct{ Path string } }
	_ = json.Unmarshal(stored.Record, &partly) // without the path, its worktree gets a new session
	p.unreadable[stored.ID], p.owners[stored.ID] = why, true
	p.unreadableAt[partly.Tree.Path] = stored.ID
}

// filesOf reports whether a session's worktree is on disk. Its path may have gone to a later session of that name.
func (p *repairer) filesOf(r *session.Record) (_ worktree.Tree, onDisk bool) {
	path := r.OwnWorktree()
	if tree, identified := p.found[path]; identified {
		return tree, tree.ID == "" || tree.ID == r.Tree.ID
	}
	return worktree.Tree{}, p.unknown[path] != nil
}

// own notes what belongs to a session, so that it is not given to another.
func (p *repairer) own(r *session.Record) {
	if _, onDisk := p.filesOf(r); onDisk {
		delete(p.found, r.Tree.Path)
		delete(p.unknown, r.Tree.Path)
	}
	p.owners[r.ID], p.ports[r.Ports] = true, true
	if r.Tree != nil {
		p.owners[r.Tree.ID] = true
	}
}

// store commits a record, and a notice if there is one.
func (p *repairer) store(r *session.Record, batch *journal.Batch, notice string) (err error) {
	now := time.Now().UTC()
	if state := r.DeriveState(); state != r.State {
		r.State, r.Since = state, now
	}
	if notice != "" {
		batch.Items = append(batch.Items, &protocol.Item{
			ID: session.NewID(8), Session: r.ID, Kind: protocol.KindNotice, Level: protocol.LevelWarning, At: now,
			Text: notice,
		})
	}
	batch.Session, batch.Entry = r.ID, new(r.Entry())
	batch.Record, err = r.Encode()
	if err != nil {
		return err
	}
	p.own(r)
	return p.journal.Commit(batch)
}

func (p *repairer) takeBackAll(ctx context.Context) error {
	paths, err := p.finder.Paths()
	if err != nil {
		return err
	}
	for _, path := range paths {
		tree, orphaned := p.found[path]
		id := p.unreadableAt[path]
		if errors.Is(p.unreadable[id], session.ErrNewer) {
			p.owners[tree.ID] = true
			continue
		}
		if orphaned && tree.ID == "" {
			p.unknown[path] = p.finder.Reclaim(ctx, &tree, func(id string) bool { return p.owners[id] })
		}
		if why := p.unknown[path]; why != nil {
			p.say("Left alone: %v. If that can be put right, run rcd repair again.", why)
		} else if orphaned {
			err = errors.Join(err, p.takeBack(ctx, tree, id))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.unreadable)) {
		p.say("Session %s stays set aside, since %v.", id, p.unreadable[id])
	}
	if len(p.unreadable) == 0 { // such a record may own any of them
		p.nameLeftovers()
	}
	return err
}

// takeBack makes a stopped session for a worktree that has none. If damaged is the id of the session whose record
// was lost, the new record takes its place, and so its transcript.
func (p *repairer) takeBack(ctx context.Context, tree worktree.Tree, damaged string) error {
	agent, err := p.agentFor(tree.Workspace)
	if err != nil {
		return err
	}
	// An earlier release may have left the tree's checkpoints in the repository. Otherwise its first use moves them.
	_ = os.Remove(p.folder.MigratedMark())
	r := &session.Record{
		ID: cmp.Or(damaged, session.NewID(6)), Slug: tree.Slug, Title: tree.Slug, Workspace: tree.Workspace,
		Mode: protocol.ModeWorktree,
		Dir:  tree.Dir, Branch: tree.Branch, Tree: &tree, Created: time.Now().UTC(),
		Agent: agent.Name, Protocol: agent.Protocol,
	}
	r.Ports = worktree.FreePorts(p.ports)
	r.Edits = 1 // so that the daemon counts its changes
	where := "the worktree"
	if tree.InTrash() {
		r.Trash, where = foundInTrash(ctx, tree), "the trash entry"
	}
	lands := fmt.Sprintf("Its work lands in %s, which is a guess.", tree.BaseBranch)
	if tree.BaseBranch == "" {
		lands = "The branch that its work lands in is not known."
	}
	p.say("Took back %s %s as session %s, with the agent %s. %s", where, r.Slug, r.ID, r.Agent, lands)
	batch, lost := &journal.Batch{Sync: true}, "its transcript"
	if damaged != "" {
		delete(p.unreadable, damaged)
		lost = "its record"
		p.folder.StopAgent(p.config, damaged)
		if err := p.settle(r, batch); err != nil {
			return err
		}
	}
	return p.store(r, batch, "rcd repair found this session's files, but not "+lost+". "+
		"A prompt starts a new conversation in them. "+lands)
}

// agentFor picks the agent that a new session in the workspace would get.
func (p *repairer) agentFor(workspace string) (registry.Program, error) {
	w, _ := p.agreed.Workspace(workspace)
	name := cmp.Or(p.agent, w.Agent, p.config.Agent)
	agents := registry.Registry{Config: p.config}
	programs := agents.Programs()
	i := slices.IndexFunc(programs, func(candidate registry.Program) bool {
		if name != "" {
			return candidate.Name == name
		}
		_, err := agents.Find(candidate.Name)
		return err == nil || candidate.Name == registry.Demo // which comes last, and is always there
	})
	if i < 0 {
		return registry.Program{}, protocol.Errorf(protocol.CodeInvalid, "there is no agent named %q", name).
			Fix("run rcd repair again with --agent and one of %s", strings.Join(agents.Names(), ", "))
	}
	return programs[i], nil
}

// foundInTrash dates a removal that the journal has missed from now, so that it expires no sooner than it would have.
// It announces no teardown, since that may have run already and so needs a person's consent.
func foundInTrash(ctx context.Context, tree worktree.Tree) *session.Trash {
	return &session.Trash{Removed: time.Now().UTC(), Bytes: tree.DiskUse(ctx)}
}

// nameLeftovers tells of the stores and attachments of lost sessions, which no purge will reach.
func (p *repairer) nameLeftovers() {
	for _, dir := range []string{p.folder.Paths.Checkpoints(), p.folder.Paths.Attachments()} {
		entries, _ := os.ReadDir(dir) // there is none before the first session
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			inside, _ := os.ReadDir(path)
			shared := entry.Name() == attachment.Waiting || entry.Name() == attachment.Scheduled
			if !p.owners[entry.Name()] && len(inside) > 0 && !shared {
				p.say("No session owns %s. Delete it if you do not need it.", path)
			}
		}
	}
}
