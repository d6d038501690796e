package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree"
	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/landing"
	"rcd/internal/worktree/tell"
)

const (
	kindOnItsCode = "Runs on its code"
	kindChanged   = "Run by your builds, tests, hooks and language servers"
)

// A Change is commits that a worktree is about to be made from, and that the user's checkout does not have.
type Change struct {
	Workspace string
	// Commit is the last of them, and Base a commit of the branch that they would be merged into.
	Commit, Base string
	// Settings are the workspace's. Their commands would run on the new code.
	Settings worktree.Settings
	// Agents holds the project files of every agent.
	Agents worktree.Layout
}

// SurveyChange looks at what a change would make rcd, git or an agent run or read unasked. It checks nothing out.
func SurveyChange(ctx context.Context, c Change) (none protocol.Trust, _ error) {
	top, err := offline(c.Workspace).Line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return none, err
	}
	g := offline(top)
	s := &survey{top: top, room: maxTextInAll, digest: sha256.New()}
	fmt.Fprintf(s.digest, "%q %s\n", top, c.Commit)
	commands := [][2]string{{"Setup", c.Settings.Setup}, {"Check", c.Settings.Check}, {"Teardown", c.Settings.Teardown}}
	for _, command := range commands {
		if command[1] != "" {
			s.add(kindOnItsCode, command[0], command[1])
		}
	}
	fork, err := g.Lookup(ctx, "merge-base", c.Base, c.Commit)
	if err != nil {
		return none, err
	}
	changes, err := g.Changes(ctx, cmp.Or(fork, c.Base), c.Commit, "")
	if err != nil {
		return none, err
	}
	kindOf, err := classifier(ctx, top, c.Agents)
	if err != nil {
		return none, err
	}
	var others []string
	for _, change := range changes {
		if kind := kindOf(change.To.Path); kind != "" {
			s.addEntry(ctx, kind, change.To)
		} else {
			others = append(others, tell.Path(change.To.Path))
		}
	}
	if len(others) > 0 {
		s.add(kindChanged, tell.Count(len(others), "other changed file"), strings.Join(others, "\n"))
	}
	s.trust.Token = hex.EncodeToString(s.digest.Sum(nil))
	return s.trust, ctx.Err()
}

// classifier returns a function that gives the kind of a path which is used unasked, and "" for any other. It ignores
// letter case, as some file systems do, and finds an agent's files in any folder, as some agents do.
func classifier(ctx context.Context, top string, agents worktree.Layout) (func(path string) string, error) {
	named, err := copies.ProjectFiles(top, agents)
	if err != nil {
		return nil, err
	}
	hooksPath, err := offline(top).Lookup(ctx, "config", "--type=path", "--get", "core.hooksPath")
	if err != nil {
		return nil, err
	}
	loaded := slices.Concat(agents.Places, agents.Instructions, agents.Settings, named)
	hooks := append(landing.HookSettings(), ".gitmodules", ".lfsconfig")
	if hooksPath != "" {
		hooks = append(hooks, copies.HookFolder(hooksPath))
	}
	return func(changed string) string {
		changed = "/" + strings.ToLower(changed) + "/"
		overlaps := func(place string) bool {
			place = "/" + strings.ToLower(path.Clean(place)) + "/"
			return strings.Contains(changed, place) || strings.HasPrefix(place, changed) // a link in a folder's place
		}
		switch {
		case slices.ContainsFunc(loaded, overlaps):
			return kindAgent
		case slices.ContainsFunc(hooks, overlaps):
			return "Used by git"
		}
		return ""
	}, nil
}

// addEntry shows a file as a commit has it.
func (s *survey) addEntry(ctx context.Context, kind string, entry git.Entry) {
	name := tell.Path(entry.Path)
	switch {
	case entry.Mode == git.AbsentMode:
		s.addUnshown(kind, name, "", "It is deleted.")
		return
	case entry.Mode == git.SubmoduleMode:
		s.addUnshown(kind, name, entry.ID, "It is a submodule.")
		return
	case len(s.trust.Runs) == maxShown:
		s.addUnshown(kind, name, entry.ID, "")
		return
	}
	text, err := offline(s.top).UpTo(maxRead).Output(ctx, "cat-file", "blob", entry.ID)
	switch {
	case err != nil:
		s.addUnshown(kind, name, entry.ID, "It is very large, or has not been fetched.")
	case entry.Mode == git.SymlinkMode:
		s.addUnshown(kind, name, entry.ID, "It is a link to "+plain.Short(text, maxName)+".")
	default:
		s.add(kind, name, text)
	}
}
