package repair

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// revise makes a record of a rebuilt journal agree with the disk. whole says that the session was saved
// from the damaged journal with all that it has; any other may be a day old, and have gaps.
func (p *repairer) revise(ctx context.Context, r *session.Record, whole bool) error {
	found, onDisk := p.filesOf(r)
	_, pathReused := p.found[r.OwnWorktree()]
	if r.Tree == nil || !onDisk && (pathReused || !whole && r.Tree.Purged(ctx)) {
		p.say("Dropped session %s, which has been purged or never started.", r.ID)
		return p.journal.Commit(&journal.Batch{Session: r.ID, Erase: true})
	}
	if onDisk || r.Tree.InPlace {
		r.Prepared = false
		r.Provisional = false // the daemon would delete the files of a session that seems never to have started
	}
	if onDisk {
		p.followFiles(ctx, r, found)
	}
	// Even a whole session lacks its last moments if the write-ahead log was lost.
	r.Restart = false
	if r.Limit != nil {
		r.Limit.Awaited = false
	}
	for i := range r.Queue {
		r.Queue[i].Paused = true
	}
	batch := &journal.Batch{}
	var notice string
	if !whole {
		if err := p.settle(r, batch); err != nil {
			return err
		}
		p.say("%s (%s) may lack part of its transcript.", r.Slug, r.ID)
		notice = "rcd repair restored this session after damage to the journal. The transcript may lack some of " +
			"the conversation; the files are as the agent left them."
	}
	if len(r.Queue) > 0 {
		p.say("%s (%s) has queued prompts, which are paused since they may have run already.", r.Slug, r.ID)
		notice = strings.TrimSpace(notice + " The repair paused the queued prompts, since they may have run already.")
	}
	return p.store(r, batch, notice)
}

// followFiles puts a session in the trash or out of it, as its files are. found is empty if git could not read them.
func (p *repairer) followFiles(ctx context.Context, r *session.Record, found worktree.Tree) {
	switch inTrash := r.Tree.InTrash(); {
	case inTrash && r.Trash == nil:
		r.Trash = foundInTrash(ctx, *r.Tree)
		p.say("%s (%s) has been removed since, and is in the trash.", r.Slug, r.ID)
	case !inTrash && r.Trash != nil:
		r.Trash = nil
		p.say("%s (%s) has been restored since, and is out of the trash.", r.Slug, r.ID)
	}
	if r.Trash != nil { // the daemon would take a removal that was under way for one to undo
		r.Job = ""
	}
	if found.GitDir != "" && found.GitDir != r.Tree.GitDir { // the repository has been moved, and opened there
		r.Workspace, r.Tree.Workspace, r.Tree.GitDir = found.Workspace, found.Workspace, found.GitDir
	}
	// A restore moves a session to a new branch of rcd's own if the old one is in use.
	if found.Branch != "" && found.Branch != r.Tree.Branch && !found.TakenOver {
		r.Branch, r.Tree.Branch, r.Tree.TakenOver = found.Branch, found.Branch, false
	}
}

// settle ends all that a doubtful record shows as under way, and drops its references to what is lost.
func (p *repairer) settle(r *session.Record, batch *journal.Batch) error {
	// The holder's folder may be that of a later run, whose output would be read from the wrong place.
	if err := os.RemoveAll(filepath.Join(p.folder.Paths.Runs(), r.ID)); err != nil {
		return err
	}
	r.Run, r.Script, r.Execs = nil, "", nil
	batch.Settled, batch.DropTemporaryRules = math.MaxInt64, true
	// A person may since have left a mode that asks less.
	r.Permission = agent.Mode{}
	if r.Listed() {
		r.Edits++
	}
	if r.Trash != nil {
		r.Trash.Teardown = "" // it may have run since, so no expiry may run it unasked
	}
	if p.lost(r.Offer) {
		r.Offer = nil
	}
	r.Queue = slices.DeleteFunc(r.Queue, func(prompt protocol.Prompt) bool {
		// A prompt keeps its id in the transcript. The start of one whose rest is lost must not pass for all of it.
		_, err := p.journal.Item(prompt.ID)
		return err == nil || p.lost(prompt.Body.Ref) || prompt.Editor != nil && p.lost(&prompt.Editor.Ref)
	})
	for after, more := uint64(0), true; more; {
		items, rest, err := p.journal.After(r.ID, after, itemBytesAtOnce)
		if err != nil {
			return err
		}
		for _, item := range items {
			ended := endItem(&item)
			cut := p.dropLostBodies(&item)
			if ended || cut {
				batch.Items = append(batch.Items, &item)
			}
			after = item.Seq
		}
		more = rest
	}
	return nil
}

func (p *repairer) lost(ref *protocol.Ref) bool {
	if ref == nil {
		return false
	}
	_, err := p.journal.Body(ref.ID)
	return errors.Is(err, journal.ErrNotFound)
}

// endItem closes an item that is still under way, and reports whether it was.
func endItem(item *protocol.Item) bool {
	switch {
	case item.Streaming:
		item.Streaming = false
	case item.Tool != nil && item.Tool.Status == protocol.ToolRunning:
		item.Tool.Status = protocol.ToolUnknown
	case item.Approval != nil && item.Approval.State == protocol.ApprovalOpen:
		item.Approval.State, item.Approval.Reason = protocol.ApprovalClosed, "The journal has lost how this ended."
	default:
		return false
	}
	return true
}

// dropLostBodies leaves an item with the start of each long text whose rest is lost, and reports whether any was.
func (p *repairer) dropLostBodies(item *protocol.Item) (cut bool) {
	drop := func(text *string, ref **protocol.Ref) {
		if p.lost(*ref) {
			*text += "\n[The rest was lost with the journal.]"
			*ref, cut = nil, true
		}
	}
	drop(&item.Text, &item.TextRef)
	if tool := item.Tool; tool != nil {
		drop(&tool.Detail.Body.Text, &tool.Detail.Body.Ref)
		if tool.Output != nil {
			drop(&tool.Output.Text, &tool.Output.Ref)
		}
	}
	if approval := item.Approval; approval != nil {
		drop(&approval.Detail.Body.Text, &approval.Detail.Body.Ref)
		drop(new(string), &approval.InputRef)
		if approval.Edited != nil {
			drop(&approval.Edited.Body.Text, &approval.Edited.Body.Ref)
		}
	}
	return cut
}
