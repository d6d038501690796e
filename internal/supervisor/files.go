package supervisor

import (
	"context"

	"rcd/internal/draft"
	"rcd/internal/gate"
	"rcd/internal/prepare"
	"rcd/internal/protocol"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// Files returns the session's files, for as long as the user trusts its workspace. They may have no recorded base.
func (s *runner) Files() (worktree.Tree, error) {
	r := s.Record()
	if err := s.d.workspaces.CheckSession(s.d.life.Life, r); err != nil {
		return worktree.Tree{}, err
	}
	tree := *r.Tree
	// The state folder has agents' unmasked output and their tokens, besides some of the secret files.
	tree.Withheld = append(s.d.paths.Secrets(s.d.Config.TokenFile), s.d.paths.State)
	return tree, nil
}

// Tree is Files for work that compares them with their base.
func (s *runner) Tree() (worktree.Tree, error) {
	tree, err := s.Files()
	if err != nil {
		return tree, err
	}
	if r := s.Record(); r.Unrecorded != "" {
		const format = "the session's files were not recorded when it started: %s"
		return worktree.Tree{}, protocol.Errorf(protocol.CodeUnavailable, format, r.Unrecorded).
			Fix("look at them in %s", r.Dir)
	}
	return tree, tree.RevealEdits()
}

// LandingWarning implements review.Session.
func (s *runner) LandingWarning(ctx context.Context) string { return s.d.languages.Warning(ctx, s) }

// makeFiles gives a provisional session its files. It journals them before making them, so that a crash can undo that.
// written may be nil.
func (s *runner) makeFiles(ctx context.Context, wanted draft.Draft, written prepare.Files) error {
	origin := wanted.Origin
	tree, err := gate.PlanFiles(ctx, s.d.paths, s.Record(), wanted.Args)
	if err != nil {
		return err
	}
	origin.Fork.Place(&tree)
	tree.UseStore(s.d.State.Stores(s.d.Config))
	if pull := s.Record().Pull; pull != nil {
		tree.BaseBranch = pull.Base
	}
	err = s.change(func(c *session.Change) {
		c.Tree = &tree
		c.Sync()
		if !tree.InPlace {
			c.Dir, c.Branch, c.Slug = tree.Dir, tree.Branch, tree.Slug
		}
		origin.Apply(c)
		if c.Ports == 0 {
			c.Count(countPortsExhausted)
			c.Notice(protocol.LevelWarning, "This session has no ports of its own, because every range is taken. "+
				"Purging sessions from the trash frees theirs.")
		}
	})
	switch {
	case err != nil:
		worktree.Unplan(tree)
		return err
	case tree.InPlace:
		return s.recordBase(ctx, tree)
	}
	create := origin.Fork.Create
	if written != nil {
		create = written.Create
	}
	if err := create(ctx, tree); err != nil || !s.d.setups.Due(tree) {
		return err
	}
	return s.change(func(c *session.Change) { c.Setup = protocol.SetupRunning })
}

// recordBase records the user's own files, against which the review then compares. A session can do without.
func (s *runner) recordBase(ctx context.Context, tree worktree.Tree) error {
	ctx, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	record, imported := tree.RecordBase, s.Record().Import != ""
	if imported {
		record = tree.RecordLastCommit
	}
	err := record(ctx)
	if err == nil && !imported {
		return nil
	}
	return s.change(func(c *session.Change) {
		switch {
		case err != nil:
			c.Unrecorded = protocol.WithRemedy(err)
			c.NoticeOf(protocol.LevelWarning,
				"This session has no review or checkpoints, because its files cannot be recorded: ", err)
		case tree.Private:
			c.Notice(protocol.LevelWarning,
				"The review leaves out what the conversation changed before now, since the folder is in no repository.")
		default:
			c.Edits++ // so that the work done before the import is counted
		}
	})
}
