// Package languages ties language servers to sessions: it checks what an agent has edited, tells the agent and the
// person what it found, and gives the agent tools to look code up.
package languages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/addon"
	"rcd/internal/gate"
	"rcd/internal/journal"
	"rcd/internal/lsp"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/tools"
	"rcd/internal/worktree"
)

// maxOriginal bounds the text of a file at a session's base.
const maxOriginal = 2 << 20

// An AddOn is the language servers of one daemon.
type AddOn struct {
	host    addon.Host
	servers *lsp.Manager
	tools   []tools.Tool
}

// New registers the ops. It starts no server.
func New(host addon.Host) *AddOn {
	a := &AddOn{host: host}
	a.servers = lsp.New(lsp.Options{
		Worktrees: host.Paths.WorktreeRoots(), Counters: host.Counters, Env: host.Environ, Changed: host.MachineChanged,
	}, host.Config.LSP)
	a.tools = a.servers.Tools(func(id string) (lsp.Session, error) {
		s, err := host.Sessions.Resolve(id)
		if err != nil {
			return lsp.Session{}, err
		}
		return a.subject(s)
	})
	server.Handle(host.Server, protocol.GetLanguageServers, server.Aside,
		func(*server.Call, protocol.None) (protocol.LanguageServers, error) { return a.status(), nil })
	server.Handle(host.Server, protocol.ReloadLanguageServers, server.Aside, a.reload)
	server.HandleSession(host.Server, protocol.CheckDiagnostics, server.Aside, host.Sessions.Resolve,
		func(call *server.Call, s addon.Session, _ protocol.SessionArgs) (protocol.DiagnosticReport, error) {
			return a.checkNow(call.Ctx, s)
		})
	return a
}

// Installed reports whether any server is installed for the session's workspace.
func (a *AddOn) Installed(s addon.Session) bool { return a.servers.Installed(s.Record().Workspace) }

// Tools implements addon.AddOn.
func (a *AddOn) Tools(s addon.Session) []tools.Tool {
	if !a.Installed(s) {
		return nil
	}
	return a.tools
}

// Show adds nothing, since the record has the counts.
func (a *AddOn) Show(*session.Record, *protocol.Session) {}

// Problems lists the servers that keep failing.
func (a *AddOn) Problems() []protocol.Problem { return a.servers.Problems() }

// Close ends every server.
func (a *AddOn) Close() { a.servers.Close() }

// subject describes the session to language servers, for as long as the user trusts its workspace.
func (a *AddOn) subject(s addon.Session) (lsp.Session, error) {
	r := s.Record()
	if err := a.host.Workspaces.CheckOpen(r.Workspace); err != nil {
		return lsp.Session{}, err
	}
	changes := func(ctx context.Context) (lsp.Changes, error) { return changedFiles(ctx, s) }
	return lsp.Session{ID: r.ID, Dir: r.Dir, Workspace: r.Workspace, Changes: changes}, nil
}

func changedFiles(ctx context.Context, s addon.Session) (lsp.Changes, error) {
	tree, err := s.Tree()
	if err != nil {
		return lsp.Changes{}, err
	}
	ctx, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	paths, base, err := tree.Touched(ctx)
	original := func(ctx context.Context, path string) (string, error) {
		return tree.Original(ctx, base, path, maxOriginal)
	}
	return lsp.Changes{Paths: paths, Original: original}, err
}

func (a *AddOn) status() protocol.LanguageServers { return a.servers.Status(a.host.Workspaces.Dirs()) }

// reload takes up config.toml, and forgets the counts of sessions that have no server any more.
func (a *AddOn) reload(call *server.Call, _ protocol.None) (protocol.LanguageServers, error) {
	settings, err := gate.LoadConfig(a.host.Paths)
	if err != nil {
		return protocol.LanguageServers{}, err
	}
	a.servers.Reload(settings.LSP)
	unread := a.host.Sessions.Walk(call.Ctx, journal.All(), func(s addon.Session) {
		if s.Record().Counts == nil || a.Installed(s) {
			return
		}
		err = errors.Join(err, s.Update(func(c *session.Change) error {
			c.Counts, c.Untold = nil, false
			return nil
		}))
	})
	return a.status(), errors.Join(err, unread)
}

func (a *AddOn) checkNow(ctx context.Context, s addon.Session) (protocol.DiagnosticReport, error) {
	found, err := a.survey(ctx, s, a.servers.Check)
	if err != nil {
		return protocol.DiagnosticReport{}, err
	}
	if slices.ContainsFunc(found.results, func(r lsp.Result) bool { return r.Busy || r.Unasked > 0 }) {
		addon.Kept[work](s).askRecheck() // the background has time for a slow start, and for the distant files
	}
	record(ctx, s, found)
	report := lsp.Report(found.results)
	if tree := s.Record().Tree; tree != nil {
		report.Folder = tree.Folder()
	}
	return report, nil
}

// Warning words what a person should know before they land a session's work, if anything.
func (a *AddOn) Warning(ctx context.Context, s addon.Session) string {
	if r := s.Record(); r.Checked != r.Edits && a.Installed(s) {
		_, _ = a.checkNow(ctx, s) // a failure leaves the count unknown
	}
	switch count := s.Record().Diagnostics(); {
	case count == nil:
	case count.Errors > 0:
		return fmt.Sprintf("Language servers report %d error(s) in this work.", count.Errors)
	case count.Unknown:
		return "The language servers have not checked all of this work, so it may have errors."
	}
	return ""
}

// Check implements addon.AddOn. A preset that is not installed is nobody's fault.
func (a *AddOn) Check(context.Context) (found []protocol.Problem) {
	status := a.status()
	if !status.Enabled {
		return []protocol.Problem{gate.Passed("lsp", "language servers are turned off")}
	}
	var absent []string
	for _, language := range status.Languages {
		switch code := "lsp-" + language.Name; {
		case language.Command != nil:
			found = append(found, gate.Passed(code, "language server for %s: %s", language.Name, language.Command[0]))
		case language.Custom:
			missing := fmt.Errorf("language server for %s: %s", language.Name, language.Missing)
			found = append(found, gate.Finding(code, protocol.LevelWarning, missing, language.Remedy))
		default:
			absent = append(absent, language.Name)
		}
	}
	if absent != nil {
		const format = "no language server is installed for %s; on the machine, rcd lsp status says how to get one"
		found = append(found, gate.Passed("lsp", format, strings.Join(absent, ", ")))
	}
	return found
}
