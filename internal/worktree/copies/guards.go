package copies

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/tell"
)

// A Layout says where an agent looks for its project-level files. agent.Layout describes the fields.
type Layout struct {
	Places, Instructions, Settings, Except []string
	FromMain                               string
}

// Guard brings the worktree's copies of the checkout's guards up to date: the agent's project-level
// files, and git's hooks. It overwrites nothing that the session changed, and is safe to repeat.
// It returns a warning if some of the copies that it made cannot be kept out of the review.
func (t Target) Guard(ctx context.Context, layout Layout) (warning string, err error) {
	if t.InPlace {
		return "", nil
	}
	var shown []string
	wanted, err := t.agentFiles(ctx, layout)
	if err == nil {
		shown, err = t.mirror(ctx, agentCopies, wanted)
	}
	if err != nil {
		return "", unguarded("the agent's project files", err)
	}
	if len(shown) > 0 {
		tell.Counters.Add("guard_copies_shown", uint64(len(shown)))
		warning = "These files come from your checkout, yet git lists them as this session's changes: " +
			tell.SomeOf(shown) +
			". Commit them in your checkout and update the session, or revert them before you commit."
	}
	return warning, t.CopyHooks(ctx)
}

func unguarded(what string, cause error) error {
	return protocol.Errorf(protocol.CodeFailed, "%s could not be copied into the worktree: %v", what, cause).
		Fix("put that right in your checkout and try again; no agent works without them")
}

// agentFiles finds the files in the user's checkout that make the agent behave as it does there.
func (t Target) agentFiles(ctx context.Context, layout Layout) (map[string]sourceFile, error) {
	if len(layout.Places)+len(layout.Instructions) == 0 {
		return nil, nil
	}
	g := newGathering(t.SourceRoot(), layout.Except)
	projects := t.projectFolders()
	for _, folder := range projects {
		for _, place := range layout.Places {
			g.add(filepath.Join(folder, place), true)
		}
	}
	// Going by a commit's folders is far quicker than a search, which would also enter node_modules.
	folders, err := t.baseFolders(ctx)
	if err != nil {
		return nil, err
	}
	for _, folder := range slices.Concat(projects, folders) {
		for _, name := range layout.Instructions {
			if path := filepath.Join(folder, name); g.hasFile(path) {
				g.add(path, true)
				g.addImports(path)
			}
		}
	}
	for _, folder := range projects {
		for _, name := range layout.Settings {
			g.addNamedBy(filepath.Join(folder, name), projects)
		}
	}
	// The agent reads this one where it is, so a copy would only keep a rule alive after its withdrawal.
	path, inCheckout := strings.CutPrefix(layout.FromMain, g.top+"/")
	if inCheckout && !disk.Exists(filepath.Join(t.Path, path)) {
		delete(g.found, path)
	}
	return g.found, g.err
}

// projectFolders lists the workspace and the folders above it, as paths from the top of the checkout.
// The home folder is left out: what an agent keeps there is the user's own, and holds everywhere.
func (t Target) projectFolders() (folders []string) {
	home, _ := os.UserHomeDir() // without one, nothing is left out
	for folder := filepath.Clean(t.Folder()); ; folder = filepath.Dir(folder) {
		if filepath.Join(t.SourceRoot(), folder) != disk.RealPath(home) {
			folders = append(folders, folder)
		}
		if folder == "." {
			return folders
		}
	}
}

// CopyHooks supplies what the worktree lacks of a core.hooksPath that is relative. Git looks for
// such a folder in each worktree, and runs no hook if it is not there.
func (t Target) CopyHooks(ctx context.Context) error {
	folder, err := git.In(t.Workspace).Lookup(ctx, "config", "--type=path", "--get", "core.hooksPath")
	if err != nil {
		return err
	}
	folder = HookFolder(folder)
	g := newGathering(t.SourceRoot(), nil)
	g.add(folder, false)
	err = g.err
	if err == nil {
		_, err = t.mirror(ctx, hookCopies, g.found)
	}
	if err != nil {
		return unguarded("git's hooks in "+folder, err)
	}
	return nil
}

// UntouchedGuards returns the copies of guards that are still as rcd made them. They are no work of
// the session's, however the originals have changed since. A doubtful copy is left out.
func (t Target) UntouchedGuards() map[string]bool {
	untouched := map[string]bool{}
	for _, kind := range []string{agentCopies, hookCopies} {
		notes, _ := t.readManifest(kind)
		for path, note := range notes {
			if note.copy != "" && note.copy == signatureOf(filepath.Join(t.Path, path)) {
				untouched[path] = true
			}
		}
	}
	return untouched
}
