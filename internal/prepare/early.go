package prepare

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/draft"
	"rcd/internal/protocol"
	"rcd/internal/state/keyfile"
	"rcd/internal/worktree"
)

// An early is a session that was begun before its Start, with all that it was made from.
type early struct {
	Session
	steps    steps
	terms    terms
	sources  string
	hasAgent bool
}

// terms are what a request's choices came to. They can change with the choices the same, as when a default does.
type terms struct {
	workspace, slug, agent, model, permission, warnings string
	mode                                                protocol.Mode
	confined, sandboxed                                 bool
}

func termsOf(wanted draft.Draft) terms {
	r := wanted.Record
	return terms{
		workspace: r.Workspace, slug: r.Slug, agent: r.Agent, model: r.Model, permission: r.Permission.ID,
		warnings: strings.Join(wanted.Warnings, "\n"), mode: r.Mode, confined: r.Confined(), sandboxed: r.Sandboxed,
	}
}

func (e *early) session() Session { return e.Session }

func (e *early) warmUp(ctx context.Context) error { return e.Record().Tree.WarmUp(ctx) }

func (e *early) fits(ctx context.Context, wanted draft.Draft) bool {
	if e.terms != termsOf(wanted) {
		return false
	}
	tree := *e.Record().Tree
	sameBase, err := tree.StartsAt(ctx, wanted.Args.Base)
	if err != nil || !sameBase || tree.Check() != nil {
		return false
	}
	settings, err := e.steps.Setups.Settings(tree)
	if err != nil {
		return false
	}
	sources, err := e.readSources(ctx, settings)
	return err == nil && sources == e.sources && e.wentWell()
}

// wentWell is false after anything that might not happen again, or that a person could have prevented.
func (e *early) wentWell() bool {
	r := e.Record()
	hosts := r.HostVerdicts()
	agentIsLost := e.hasAgent && !r.Live() && (r.Run != nil || !r.Restart)
	return r.Failure == nil && r.Setup != protocol.SetupFailed && !agentIsLost && len(hosts.Refused) == 0
}

// readSources returns a text that changes with whatever the setup and the agent read as they start.
func (e *early) readSources(ctx context.Context, settings worktree.Settings) (string, error) {
	r, drafts := e.Record(), e.steps.Drafts
	project, err := r.Tree.Sources(ctx, worktree.Layout(r.Layout()), settings)
	sources := fmt.Sprintln(project, keyfile.Fingerprints(drafts.Keys.Keys()))
	if resident, ok := r.Driver().(agent.Resident); ok {
		sources += signSettings(resident.Habitat(drafts.Keys.WithKeys()))
	}
	if err != nil || !r.Confined() {
		return sources, err
	}
	// A sandbox holds copies, such as of the user's git identity, from when it started.
	given, err := drafts.Cells.Digest(r)
	return sources + given, err
}

// signSettings covers the files of the user's own settings and instructions for an agent, but not its folders.
func signSettings(h agent.Habitat) (signatures string) {
	for _, path := range slices.Concat(h.Settings, h.Files) {
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && !slices.Contains(h.Rewritten, path) {
			signatures += fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return signatures
}
