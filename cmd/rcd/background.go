package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"rcd/internal/gate"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/service"
	"rcd/internal/state/consent"
	"rcd/internal/term/reconnect"
)

// answerRetry is short, since an agent's start waits for the daemon's.
const answerRetry = 5 * time.Millisecond

// flagless returns the flags of an rcd run that was given none but --yes.
func flagless(yes bool) *runFlags {
	f := &runFlags{}
	f.bind(&cobra.Command{})
	f.yes = yes
	return f
}

// startDaemonFor is startDaemon after the questions of a first run, if dir is new to rcd.
func (a *app) startDaemonFor(ctx context.Context, dir string, yes bool) error {
	agreed, err := a.loadConsent()
	if err != nil {
		return err
	}
	holds := func(folder string) bool { return gate.Within(dir, folder) }
	isOpen := slices.ContainsFunc(agreed.Workspaces, func(w consent.Workspace) bool { return holds(w.Dir) })
	if !isOpen && !slices.ContainsFunc(slices.Concat(agreed.Roots, a.paths.WorktreeRoots()), holds) {
		if err := errors.Join(a.refuseAgent(), gate.CheckState(a.paths)); err != nil {
			return err
		}
		g, err := a.agree(ctx, flagless(yes), dir)
		if err == nil {
			err = g.remember()
		}
		if err != nil {
			return err
		}
	}
	return a.startDaemon(ctx)
}

// startDaemon starts the installed service, or else a daemon that outlives this terminal, and waits for its answer.
func (a *app) startDaemon(ctx context.Context) error {
	if a.refuseAgent() != nil { // the daemon would get the desk's rights from a process that lacks them
		return protocol.Errorf(protocol.CodeForbidden, "no daemon is running, and this process may not start one").
			Fix("do this from a terminal of your own")
	}
	logEnd := service.LogEnd(a.paths)
	manager, err := service.Find()
	if err == nil && manager.Serves(a.paths) {
		err = manager.Start(ctx)
	} else {
		err = spawnDaemon()
	}
	if err != nil {
		return fmt.Errorf("start the daemon: %w", err)
	}
	for began := time.Now(); time.Since(began) < reconnect.Patience; time.Sleep(answerRetry) {
		c, err := a.dialQuietly(ctx)
		if err == nil {
			c.Close()
			say("rcd now runs in the background. rcd pair adds a phone, and rcd shutdown stops it.")
			return nil
		}
		if failure := service.StartFailure(a.paths, logEnd); failure != nil {
			return failure
		}
	}
	return protocol.Errorf(protocol.CodeUnavailable, "the daemon that was started does not answer").
		Fix("see why by running: rcd run")
}

func spawnDaemon() error {
	self, err := service.InstalledPath()
	if err != nil {
		return err
	}
	child, err := proctree.Spawn(context.Background(), proctree.Program{
		Argv: []string{self, "run", "--background"}, Dir: "/", Grouping: proctree.OwnSession,
	})
	if err == nil {
		go func() { _ = child.Wait() }()
	}
	return err
}

// openFolder asks for consent to a folder, and adds it to the running daemon.
func (a *app) openFolder(ctx context.Context, dir string, yes bool) error {
	agreed, err := a.loadConsent()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(agreed.Roots, func(root string) bool { return root != dir && gate.Within(dir, root) }) {
		_, err := a.openUnderRoot(ctx, dir, yes)
		return err
	}
	settings, err := gate.LoadConfig(a.paths)
	if err != nil {
		return err
	}
	w, err := agreeOnWorkspace(ctx, flagless(yes), dir, settings, agreed)
	if err == nil {
		_, err = call(ctx, a, protocol.AddWorkspace, protocol.WorkspaceArgs(*w))
	}
	return err
}
