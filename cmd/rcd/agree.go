package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"rcd/internal/agent/registry"
	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/service"
	"rcd/internal/state/config"
	"rcd/internal/state/consent"
	"rcd/internal/state/home"
	"rcd/internal/term/console"
	"rcd/internal/worktree"
)

const workspaceTerms = `rcd will open %s to remote control.

A device that you pair can start coding agents there and approve what they ask,
so it can run any command on this machine as you. Agents load this directory's
own configuration and hooks: open only one that you trust.

`

const checkTerms = `Its .rcd.toml has a check, which rcd will run after each turn and before a merge.
It runs code that agents write, and asks nobody:

  %s

`

const relayTerms = `rcd will connect to the relay %s.

It carries only encrypted frames. But unless you set app_url it also serves the
app, and whoever serves the app's code could read a phone's keys.

`

// An agreement holds the answers that passed gates 1 to 3. Nothing is stored until remember is called.
type agreement struct {
	paths home.Paths
	// config is what counts, and file what config.toml alone says.
	config, file config.Config
	// workspace is nil when no directory is being opened, and reach when none was chosen.
	workspace *consent.Workspace
	reach     *config.Reach
	// kept holds the earlier addresses that stay open.
	kept config.Kept
	// root is the directory, which is then no workspace, or the folder that holds the workspace.
	root string
	// selfReview is nil unless it has just been asked.
	selfReview *bool
}

// agree passes gates 1 to 3, and asks whatever the flags and earlier answers
// leave open. An empty dir opens no workspace.
func (a *app) agree(ctx context.Context, f *runFlags, dir string) (g agreement, err error) {
	g.paths = a.paths
	agreed, err := a.loadConsent()
	if err != nil {
		return g, err
	}
	g.config, err = a.settings(f, agreed)
	if err != nil {
		return g, err
	}
	g.file, err = gate.LoadConfig(a.paths)
	if err != nil {
		return g, err
	}
	g.kept = f.stillKept(agreed, g.file)
	g.root = agreeOnRoot(ctx, f, dir, agreed)
	if dir != "" && g.root == "" {
		g.workspace, err = agreeOnWorkspace(ctx, f, dir, g.config, agreed)
		if err != nil {
			return g, err
		}
	}
	switch undecided := agreed.Reach == nil && g.config.Reach == (config.Reach{}); {
	case f.namesReach():
		g.reach = &f.reach
	case agreed.Reach != nil:
		// What the file has closed is forgotten, so that it cannot open again when a line is deleted there.
		spared := g.file.Spares(*agreed.Reach)
		if spared != *agreed.Reach || len(g.kept.Ways) < len(agreed.Kept.Ways) {
			g.reach = &spared
		}
	case undecided && g.config.Enabled && dir != "" && !f.yes && console.Interactive(os.Stdin, os.Stderr):
		g.config.Reach, err = askReach(ctx)
		if err != nil {
			return g, err
		}
		g.reach = &g.config.Reach
	}
	if relay := g.config.Relay; relay != "" && g.config.Enabled && !slices.Contains(agreed.Relays, relay) {
		err = consentTo(relayTerms, relay, "Trust it? ", f.yes)
	}
	asks := dir != "" && g.single() == nil && !f.yes && console.Interactive(os.Stdin, os.Stderr)
	if err != nil || !asks || len(agreed.Workspaces)+len(agreed.Roots) > 0 {
		return g, err
	}
	if g.workspace != nil {
		g.root = offerNeighbours(ctx, g.workspace.Dir, a.paths.User)
	}
	if agreed.SelfReview == nil {
		g.selfReview = askSelfReview(g.config)
	}
	return g, nil
}

func (a *app) loadConsent() (consent.Record, error) {
	agreed, err := consent.Load(a.paths.Consent())
	if err != nil {
		return agreed, protocol.GateErrorf(gate.Consent, "%v", err).
			Fix("restore the file, or delete it and answer the questions again")
	}
	return agreed, nil
}

func agreeOnWorkspace(
	ctx context.Context, f *runFlags, dir string, c config.Config, agreed consent.Record,
) (*consent.Workspace, error) {
	dir, err := gate.WorkspaceDir(dir)
	if err != nil {
		return nil, err
	}
	old, known := agreed.Workspace(dir)
	wanted := consent.Workspace{
		Dir: dir, Mode: cmp.Or(protocol.Mode(f.mode), old.Mode), Agent: cmp.Or(f.agent, old.Agent), Check: old.Check,
	}
	w, err := gate.CheckWorkspace(ctx, wanted)
	if err == nil && f.agent != "" {
		var self string
		self, err = service.InstalledPath()
		if err == nil {
			_, err = registry.Registry{Config: c, Self: self}.Find(f.agent)
		}
	}
	if err == nil && !known {
		question := "Open it? "
		if settings, _ := worktree.CheckSettings(dir); settings.Check != "" { // a broken file shows when it is used
			w.Check = protocol.CheckAnswer{Command: settings.Check, Allowed: true}
			question = fmt.Sprintf(checkTerms, strings.ReplaceAll(plain.Text(settings.Check), "\n", "\n  ")) + question
		}
		err = consentTo(workspaceTerms, dir, question, f.yes)
	}
	return &w, err
}

// consentTo is the consent gate for one workspace or relay.
func consentTo(terms, subject, question string, yes bool) error {
	if yes {
		return nil
	}
	if !console.Interactive(os.Stdin, os.Stderr) {
		return protocol.GateErrorf(gate.Consent, "nobody has agreed to %s, "+
			"and there is no terminal to ask on; paired devices can run commands on this machine", subject).
			Fix("run rcd on a terminal, or add --yes")
	}
	fmt.Fprintf(os.Stderr, terms, plain.Line(subject))
	if !answersYes(question) {
		return protocol.GateErrorf(gate.Consent, "you did not agree to %s, so nothing was changed", subject).
			Fix("run rcd again and answer y")
	}
	return nil
}

func (g agreement) single() *consent.Workspace {
	if g.workspace != nil && g.workspace.Mode == protocol.ModeSingleSession {
		return g.workspace
	}
	return nil
}

// remember stores the answers. A single-session daemon remembers nothing.
func (g agreement) remember() error {
	if g.single() != nil || g.workspace == nil && g.root == "" && g.reach == nil && g.config.Relay == "" {
		return nil
	}
	return consent.Update(g.paths.Consent(), func(agreed *consent.Record) {
		if g.workspace != nil {
			agreed.Put(*g.workspace)
		}
		if g.root != "" {
			agreed.PutRoot(g.root)
		}
		agreed.SelfReview = cmp.Or(g.selfReview, agreed.SelfReview)
		if g.reach != nil {
			agreed.Reach, agreed.Kept = g.reach, g.kept
		}
		if relay := g.config.Relay; relay != "" && g.config.Enabled && !slices.Contains(agreed.Relays, relay) {
			agreed.Relays = append(agreed.Relays, relay)
		}
	})
}
