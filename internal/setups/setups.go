// Package setups prepares the worktrees of a workspace that has no .rcd.toml. It suggests a recipe from the lock
// files, and keeps a person's answer with their consent to the workspace. A suggestion alone runs nothing.
package setups

import (
	"context"
	"sync/atomic"
	"time"

	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/state/consent"
	"rcd/internal/worktree"
)

// suggestWithin bounds git's look through a checkout.
const suggestWithin = 20 * time.Second

// A Book holds the answer for each workspace.
type Book struct {
	Workspaces *gate.Workspaces
	// Find returns the workspace in which a session for dir would start.
	Find func(dir string) (consent.Workspace, error)
	// Changed is called after Revision has moved.
	Changed  func()
	Revision atomic.Uint64
}

// Register adds the ops.
func (b *Book) Register(s *server.Server) {
	server.Handle(s, protocol.GetSetup, server.Aside, b.get)
	// In order, so that a session which is asked for right after an answer has it.
	server.Handle(s, protocol.SetSetup, server.InOrder, b.set)
}

// Settings returns those of a tree's .rcd.toml, or else its workspace's answer. With an error it returns the defaults.
func (b *Book) Settings(tree worktree.Tree) (worktree.Settings, error) {
	settings, err := tree.Settings()
	if err != nil || tree.InPlace || settings.DecideSetup() {
		return settings, err
	}
	answer, err := b.answerFor(tree.Workspace)
	if answer != nil {
		settings.Setup, settings.Copy = answer.Command, answer.Copy
	}
	return settings, err
}

// Due reports whether a new worktree has anything to wait for. Settings that cannot be read are such a thing.
func (b *Book) Due(tree worktree.Tree) bool {
	settings, err := b.Settings(tree)
	return err != nil || settings.Setup != "" || tree.NeedsFilling(settings.Copy...)
}

// answerFor returns nil if nobody has answered.
func (b *Book) answerFor(workspace string) (*protocol.Recipe, error) {
	agreed, err := consent.Load(b.Workspaces.File)
	if err != nil {
		return nil, gate.StateRefusal(err)
	}
	return agreed.Setup(workspace), nil
}

func (b *Book) get(call *server.Call, args protocol.GetSetupArgs) (setup protocol.WorkspaceSetup, _ error) {
	w, err := b.Find(args.Dir)
	if err != nil {
		return setup, err
	}
	setup.Dir = w.Dir
	if w.Mode != protocol.ModeWorktree {
		setup.Source = protocol.SourceInPlace
		return setup, nil
	}
	if err := gate.CheckAccess(w.Dir); err != nil {
		return setup, err
	}
	setup.Answer, err = b.answerFor(w.Dir)
	switch {
	case err != nil:
		return setup, err
	case worktree.HasSettings(w.Dir):
		setup.Source = protocol.SourceFile
		return setup, nil
	case setup.Answer == nil:
		setup.Source = protocol.SourceUnanswered
	default:
		setup.Source = protocol.SourceAnswer
	}
	if setup.Answer == nil || args.Suggest {
		ctx, cancel := context.WithTimeout(call.Ctx, suggestWithin)
		defer cancel()
		setup.Suggestion, err = suggest(ctx, w.Dir)
	}
	if err != nil {
		return setup, protocol.Errorf(protocol.CodeFailed, "look for lock files in %s: %v", w.Dir, err).
			Fix("make git status work there").Offer(protocol.StepAtMachine)
	}
	return setup, nil
}

func (b *Book) set(_ *server.Call, args protocol.SetSetupArgs) (none protocol.None, _ error) {
	w, err := b.Find(args.Dir)
	if err != nil {
		return none, err
	}
	if args.Answer != nil {
		if err := checkAnswerable(w); err != nil {
			return none, err
		}
		*args.Answer, err = clean(*args.Answer)
		if err != nil {
			return none, err
		}
	}
	if err := b.Workspaces.Change(func(agreed *consent.Record) { agreed.PutSetup(w.Dir, args.Answer) }); err != nil {
		return none, err
	}
	b.Revision.Add(1)
	b.Changed()
	return none, nil
}

// checkAnswerable refuses an answer that would have no effect.
func checkAnswerable(w consent.Workspace) error {
	switch {
	case w.Mode != protocol.ModeWorktree:
		return protocol.Errorf(protocol.CodeInvalid, "sessions work directly in %s, so they have no setup", w.Dir).
			Fix("run the command yourself there").Offer(protocol.StepAtMachine)
	case worktree.HasSettings(w.Dir):
		return protocol.Errorf(protocol.CodeConflict, "%s has a .rcd.toml, which decides its setup", w.Dir).
			Fix("edit that file, or remove it").Offer(protocol.StepAtMachine)
	}
	return nil
}
