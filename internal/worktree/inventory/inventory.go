// Package inventory finds the work that exists only in a worktree, and would be lost with it. It changes none of
// the worktree's files.
package inventory

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// An Scope says what an inventory looks for.
type Scope int

// Ignored files matter to a purge, but are no part of the work that a merge leaves out.
const (
	RepositoriesOnly Scope = iota
	WithIgnoredFiles
)

// An inventory walks a worktree's folders for what its own git does not show: the work in the repositories inside it,
// the commits left on a detached HEAD, and the ignored files of which the workspace has no copy. It writes nothing.
//
// Its paths are relative to root, the top of the worktree, which is ".".
type inventory struct {
	tree  site.Site
	scope Scope
	// root is where the files are now: in the trash or out of it. source is the top of the workspace's checkout.
	root, source string
	// admin is git's folder for the worktree, or "".
	admin string
	// judged holds the git folders whose commits have been looked at.
	judged map[string]bool
	// guards holds the untouched copies of the checkout's guards.
	guards map[string]bool
	output outputJudge
	found  findings
}

// A place is what an inventory knows of the folder that it is in.
type place struct {
	// known is what the nearest repository sees.
	known *knownFiles
	// ignoredTop is the outermost folder around this place of which git sees nothing, or "".
	ignoredTop string
	// disposable is set in a folder that is wholly a tool's.
	disposable bool
	// shared is the outermost of the sharedFolders around this place, or "".
	shared string
	// clones is set where package managers put repositories.
	clones bool
	// gitlink is the path of a gitlink around this place that has no repository. Git looks at nothing below it.
	gitlink string
}

// knownFiles is what one repository tracks or lists as untracked. All else counts as ignored, so that a
// file which git passes over for any other reason is not lost either.
type knownFiles struct {
	files map[string]bool
	// folders holds those with more in them than a placeholder.
	folders map[string]bool
}

// Take names what it finds under root, which is the worktree's path or its place in the trash.
func Take(ctx context.Context, t site.Site, root string, scope Scope) ([]string, error) {
	v := inventory{
		tree: t, scope: scope, root: root, source: t.SourceRoot(), admin: t.AdminDir(), judged: map[string]bool{},
		guards: copies.Target{Site: site.Site{Path: root}}.UntouchedGuards(),
	}
	if disk.Exists(root) {
		known, err := listKnown(ctx, site.Site{ID: t.ID, Path: root}.Work(), ".")
		if err != nil {
			return nil, err
		}
		v.output = outputJudge{root: root, known: known, fromSetup: readSetupNotes(v.admin)}
		v.walk(ctx, ".", place{known: known})
	}
	if v.admin != "" {
		v.walkModules(ctx, "modules")
		stray, err := strayCommits(ctx, t, v.admin)
		if err != nil {
			return nil, err
		}
		v.found.stray = stray
	}
	return v.found.lines(), context.Cause(ctx)
}

// listKnown asks the repository whose checkout is the folder top.
func listKnown(ctx context.Context, g git.Command, top string) (*knownFiles, error) {
	names, err := g.Records(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	known := &knownFiles{files: map[string]bool{}, folders: map[string]bool{}}
	for _, name := range names {
		file := path.Join(top, name)
		known.files[file] = true
		if slices.Contains(placeholders, path.Base(file)) {
			continue
		}
		for folder := path.Dir(file); !known.folders[folder]; folder = path.Dir(folder) {
			known.folders[folder] = true
		}
	}
	return known, err
}

func (v *inventory) walk(ctx context.Context, folder string, at place) {
	entries, err := os.ReadDir(filepath.Join(v.root, folder))
	if err != nil && !at.disposable && v.scope == WithIgnoredFiles {
		v.found.unreadableFolder(folder)
	}
	if at.shared != "" && !at.disposable && isToolsOwn(folder, entries) {
		at.disposable, at.clones = true, true
	}
	// A bare repository that git sees is so many files of the repository around it.
	if at.ignoredTop != "" && isGitFolder(entries) {
		v.judgeCommits(ctx, folder, v.openInner(filepath.Join(v.root, folder), folder, at.clones))
		return
	}
	isCheckout := folder == "."
	if !isCheckout && hasEntry(entries, ".git") {
		at, isCheckout = v.enterCheckout(ctx, folder, at)
	}
	for _, entry := range entries {
		switch name := path.Join(folder, entry.Name()); {
		case ctx.Err() != nil:
			return
		case isCheckout && entry.Name() == ".git":
		case entry.IsDir():
			v.walk(ctx, name, at.enter(name))
		case !at.disposable && !at.known.files[name]:
			v.judgeUnknownFile(ctx, name, entry, at)
		}
	}
}

// enter returns the place of a folder that lies directly in p.
func (p place) enter(folder string) place {
	switch {
	case p.known.files[folder]:
		p.gitlink = folder
	case !p.known.folders[folder]:
		if p.ignoredTop == "" {
			p.ignoredTop = folder
		}
		name := path.Base(folder)
		p.disposable = p.disposable || matchesAny(toolFolders, name)
		p.clones = p.clones || p.disposable || matchesAny(cloneFolders, name)
		if p.shared == "" && matchesAny(sharedFolders, name) {
			p.shared = folder
		}
	}
	return p
}

func (v *inventory) judgeUnknownFile(ctx context.Context, name string, entry fs.DirEntry, at place) {
	linksToDisposable := entry.Type() == fs.ModeSymlink &&
		(matchesAny(toolFolders, entry.Name()) || matchesAny(sharedFolders, entry.Name()))
	switch {
	case at.gitlink == "" && v.scope == RepositoriesOnly:
	case linksToDisposable || matchesAny(disposableFiles, entry.Name()) || v.guards[name] || v.inWorkspace(ctx, name):
	case at.gitlink != "":
		v.found.repository(at.gitlink).files++
	case at.shared == "":
		v.found.ignoredFile(at.ignoredTop, name)
	case !v.output.isOutput(ctx, at.shared, name):
		v.found.ignoredFile(at.shared, name).amongOutput = true
	}
}

// inWorkspace reports whether the workspace has the same file at the same path.
func (v *inventory) inWorkspace(ctx context.Context, name string) bool {
	return hasCopy(ctx, filepath.Join(v.root, name), filepath.Join(v.source, name))
}

// enterCheckout judges the repository whose .git is in folder, and returns the place inside it.
// A .git that leads to no repository, as some packages ship, leaves the folder an ordinary one.
func (v *inventory) enterCheckout(ctx context.Context, folder string, outside place) (inside place, isCheckout bool) {
	gitDir := v.gitDirOf(folder)
	if !disk.Exists(filepath.Join(gitDir, "HEAD")) && !disk.Exists(filepath.Join(gitDir, "objects")) {
		return outside, false
	}
	repo := v.openInner(gitDir, folder, outside.clones)
	v.judgeCommits(ctx, folder, repo)
	checkout := repo.checkedOutAt(filepath.Join(v.root, folder))
	known, listErr := listKnown(ctx, checkout, folder)
	files, err := uncommittedFiles(ctx, checkout, func(name string) bool {
		return v.inWorkspace(ctx, path.Join(folder, name))
	})
	if listErr != nil || err != nil {
		v.found.repository(folder).unreadable = true
	} else if files > 0 {
		v.found.repository(folder).files += files
	}
	return place{known: known, disposable: outside.disposable, shared: outside.shared, clones: outside.clones}, true
}

// gitDirOf follows a folder's .git. A link in it was written for the worktree's own path, not for the trash.
func (v *inventory) gitDirOf(folder string) string {
	dotGit := filepath.Join(v.root, folder, ".git")
	const maxLink = 8 << 10
	if info, err := os.Stat(dotGit); err != nil || !info.Mode().IsRegular() || info.Size() > maxLink {
		return dotGit
	}
	link, _ := os.ReadFile(dotGit) // an unreadable link leads nowhere
	target, isLink := strings.CutPrefix(strings.TrimRight(string(link), "\r\n"), "gitdir: ")
	if !isLink {
		return dotGit
	}
	target = absoluteFrom(filepath.Join(v.tree.Path, folder), target)
	if rest, within := strings.CutPrefix(target, v.tree.Path+"/"); within {
		return filepath.Join(v.root, rest)
	}
	if l, confined := v.tree.Layer(); confined && !disk.Within(target, l.Git()) {
		return dotGit // the agent wrote the link, and git would follow it outside the sandbox
	}
	return target
}

// walkModules judges the submodules that have no checkout any more. Their repositories
// lie under folder in git's folder for the worktree, and go with that.
func (v *inventory) walkModules(ctx context.Context, folder string) {
	gitDir := filepath.Join(v.admin, folder)
	entries, _ := os.ReadDir(gitDir) // it is absent where there are no submodules
	if isGitFolder(entries) {
		name := strings.TrimPrefix(strings.ReplaceAll("/"+folder, "/modules/", "/"), "/")
		v.judgeCommits(ctx, name, v.openInner(gitDir, name, false))
		v.walkModules(ctx, path.Join(folder, "modules"))
		return
	}
	for _, entry := range entries {
		if entry.IsDir() {
			v.walkModules(ctx, path.Join(folder, entry.Name()))
		}
	}
}

func (v *inventory) judgeCommits(ctx context.Context, name string, repo innerRepo) {
	if v.judged[repo.gitDir] {
		return
	}
	v.judged[repo.gitDir] = true
	commits, stashes, err := repo.ownCommits(ctx)
	if err != nil || commits+stashes > 0 {
		work := v.found.repository(name)
		work.commits, work.stashes, work.unreadable = commits, stashes, err != nil
	}
}

// openInner describes the repository in gitDir, which belongs at folder in the worktree.
func (v *inventory) openInner(gitDir, folder string, dependency bool) innerRepo {
	peers := []string{filepath.Join(v.source, folder), v.tree.GitDir}
	if module, isModule := strings.CutPrefix(gitDir, v.admin+"/"); isModule && v.admin != "" {
		peers = append(peers, filepath.Join(v.tree.GitDir, module))
	}
	return innerRepo{
		gitDir: gitDir, home: filepath.Join(v.tree.Path, folder), marker: v.tree.Marker(), dependency: dependency,
		peers: peers, doomed: []string{v.tree.Path, v.root, v.admin},
	}
}

func isGitFolder(entries []fs.DirEntry) bool {
	return hasEntry(entries, "HEAD") && hasEntry(entries, "objects") && hasEntry(entries, "refs")
}

func hasEntry(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
}

// absoluteFrom resolves a path that may be relative to dir.
func absoluteFrom(dir, target string) string {
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(dir, target)
}
