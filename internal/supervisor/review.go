package supervisor

import (
	"context"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree"
)

// maxNotes bounds what waits to be told to the agent. The newest are kept.
const maxNotes = 10

func (d *Daemon) review(r *request, s *session, args protocol.ReviewArgs) (none protocol.Review, _ error) {
	tree, err := s.tree()
	if err != nil {
		return none, err
	}
	return tree.Review(r.ctx, args.Checkpoint)
}

func (d *Daemon) patch(r *request, s *session, args protocol.PatchArgs) (none protocol.FileText, _ error) {
	tree, err := s.tree()
	if err != nil {
		return none, err
	}
	return tree.Patch(r.ctx, args)
}

func (d *Daemon) readFile(_ *request, s *session, args protocol.FileArgs) (none protocol.FileText, _ error) {
	tree, err := s.tree()
	if err != nil {
		return none, err
	}
	return tree.Read(args.Path)
}

func (d *Daemon) listCheckpoints(r *request, s *session, _ protocol.SessionArgs) (list protocol.CheckpointList, _ error) {
	tree, err := s.tree()
	if err == nil {
		list.Checkpoints, err = tree.Checkpoints(r.ctx)
	}
	return list, err
}

func (d *Daemon) revert(r *request, s *session, args protocol.RevertArgs) (protocol.Change, error) {
	return s.changeFiles(r, jobRevert, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.Revert(ctx, args.Paths, args.Confirm)
	})
}

func (d *Daemon) rewind(r *request, s *session, args protocol.RewindArgs) (protocol.Change, error) {
	return s.changeFiles(r, jobRewind, func(ctx context.Context, tree *worktree.Tree) (protocol.Change, error) {
		return tree.Rewind(ctx, args.Checkpoint, args.Confirm)
	})
}

// changeFiles runs a job on a listed session, and puts its result in the transcript. do may change the tree's base branch.
func (s *session) changeFiles(r *request, kind jobKind, do func(context.Context, *worktree.Tree) (protocol.Change, error)) (result protocol.Change, _ error) {
	var tree worktree.Tree
	err := s.runJob(r.ctx, kind, notInTrash, func(ctx context.Context) (err error) {
		if tree, err = s.tree(); err == nil {
			result, err = do(ctx, &tree)
		}
		if err != nil && result.Undo != 0 {
			_ = s.update(func(c *change) error {
				c.tellAgent("The user began to return files to an earlier state, and only some were.")
				return nil
			})
		}
		return err
	}, func(c *change) {
		if c.answer(r, result); result.Ask != nil || result.Conflict != nil {
			return
		}
		c.Tree.BaseBranch = tree.BaseBranch
		c.notice(protocol.LevelInfo, strings.TrimSpace(result.Summary+" "+result.URL))
		if result.Undo != 0 || kind == jobUpdate && result.Commit != "" {
			c.tellAgent("The user changed the files: " + result.Summary)
		}
	})
	return result, err
}

// tellAgent keeps a note for the next prompt, since a turn of its own would set the agent to work unasked.
func (c *change) tellAgent(note string) {
	if c.Notes = append(c.Notes, note); len(c.Notes) > maxNotes {
		c.Notes = c.Notes[1:]
		c.count(countNotesDropped)
	}
}

// withNotes returns a prompt as the agent gets it. A slash command must come first and alone, so the notes wait.
func (c *change) withNotes(prompt string) string {
	if len(c.Notes) == 0 || strings.HasPrefix(prompt, "/") {
		return prompt
	}
	notes := strings.Join(c.Notes, "\n")
	c.Notes = nil
	return "[Note from rcd. " + notes + "\nRead files again before relying on what you saw or wrote earlier.]\n\n" + prompt
}

// turnIsDueLocked reports whether the agent should get a prompt now.
func (s *session) turnIsDueLocked() bool {
	r := s.record.Load()
	return r.betweenTurns() && r.nextPrompt() >= 0 && !s.stopping && !s.holdsTurnsLocked()
}

// checkpointLocked records the files before the next prompt, letting go of the
// lock meanwhile. If that fails the turn goes on, with a warning. It reports false if it was cut short.
func (s *session) checkpointLocked() bool {
	r := s.record.Load()
	prompt := r.Queue[r.nextPrompt()]
	if s.recorded == prompt.ID { // the journal refused the turn, and this is a retry
		return true
	}
	if s.recorded = prompt.ID; r.Unrecorded != "" {
		s.d.Counters.Inc(countCheckpointsMissed)
		return true
	}
	job, ctx := newFileJob(s.d.work, jobCheckpoint)
	defer job.end()
	limited, cancel := limitRecording(ctx)
	defer cancel()
	s.recording = job
	s.mu.Unlock()
	err := r.Tree.Checkpoint(limited, prompt.Body.Text)
	s.mu.Lock()
	if s.recording = nil; err == nil || ctx.Err() != nil {
		s.missed = ""
		return err == nil
	}
	s.d.Counters.Inc(countCheckpointsMissed)
	if reason := withRemedy(err); reason != s.missed {
		s.missed = reason
		_ = s.updateLocked(func(c *change) error {
			c.notice(protocol.LevelWarning, "Turns go on without checkpoints, because the files cannot be recorded: "+reason)
			return nil
		})
	}
	return true
}
