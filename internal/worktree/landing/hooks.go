package landing

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
	"rcd/internal/worktree/tell"
)

// A hookSet is the git hooks that guard one of rcd's commands.
type hookSet struct {
	// checkout is where they run, and dir holds them.
	checkout, dir string
	// borrowed means that git would not find dir by itself.
	borrowed bool
	// doubts words each change that the session made to them. A person must agree to those first.
	doubts []string
}

// in returns g, set up to run these hooks. It sets nothing unless it must, since the setting
// also reaches every git that a hook starts, in whatever repository.
func (h hookSet) in(g git.Command) git.Command {
	if !h.borrowed {
		return g
	}
	return g.Set("core.hooksPath=" + h.dir)
}

func (h hookSet) has(name string) bool {
	info, err := os.Stat(filepath.Join(h.dir, name))
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func (h hookSet) installed() bool {
	files, _ := os.ReadDir(h.dir) // there may be no such folder
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		return !strings.HasSuffix(file.Name(), ".sample") && h.has(file.Name())
	})
}

// scripts returns the folder that holds the hooks' own code. Husky has git
// run stubs in .husky/_, which call the scripts of the same names above them.
func (h hookSet) scripts() string { return strings.TrimSuffix(h.dir, "/_") }

// scriptsInside returns the way to scripts from the top of the checkout, or "" if a session cannot have its own.
func (h hookSet) scriptsInside() string {
	folder, inside := strings.CutPrefix(h.scripts(), h.checkout+"/")
	if !inside || disk.Within(folder, ".git") {
		return ""
	}
	return folder
}

func hooksOf(ctx context.Context, checkout string) (hookSet, error) {
	dir, err := git.In(checkout).Line(ctx, "rev-parse", "--git-path", "hooks")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(checkout, dir)
	}
	return hookSet{checkout: checkout, dir: dir}, err
}

// hookSettings are the files at the top of a checkout from which hook managers take their commands.
var hookSettings = []string{
	".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml", ".overcommit.yml",
	"lefthook.yml", "lefthook.yaml", "lefthook.toml", "lefthook.json", "lefthook-local.yml",
	".lefthook.yml", ".lefthook.yaml", ".lefthook.toml", ".lefthook.json", ".lefthook-local.yml",
	".lintstagedrc", ".lintstagedrc.json", ".lintstagedrc.yaml", ".lintstagedrc.yml", ".lintstagedrc.js",
	".lintstagedrc.cjs", ".lintstagedrc.mjs",
	"lint-staged.config.js", "lint-staged.config.cjs", "lint-staged.config.mjs",
}

// HookSettings returns the names of those files.
func HookSettings() []string { return slices.Clone(hookSettings) }

// doubt adds a doubt for each of the changed paths that is part of the hooks' code or settings.
func (h *hookSet) doubt(changed git.PathSet) {
	folder := h.scriptsInside()
	for _, path := range changed.Sorted() {
		if folder != "" && disk.Within(path, folder) || slices.Contains(hookSettings, path) && h.installed() {
			h.doubts = append(h.doubts, changedHook(path))
		}
	}
}

func changedHook(path string) string {
	return "git's hooks would run with the session's version of " + tell.Path(path)
}

// branchHooks returns the hooks for a merge that brings the landed paths into branch: those of its checkout.
func branchHooks(ctx context.Context, t site.Site, branch string, landed git.PathSet) (hookSet, error) {
	checkout, err := t.Repo().CheckoutOf(ctx, branch)
	if err != nil {
		return hookSet{}, err
	}
	if !disk.Exists(checkout) || (site.Site{Path: checkout}).Confined() {
		checkout = t.SourceRoot()
	}
	hooks, err := hooksOf(ctx, checkout)
	hooks.doubt(landed)
	return hooks, err
}

// sessionHooks returns the hooks for a command in the session's own directory.
func sessionHooks(ctx context.Context, v *review.Survey) (hookSet, error) {
	t := v.Store.Site
	if t.Confined() { // they run in the sandbox, so it matters only which there are
		return hooksOf(ctx, t.SourceRoot())
	}
	own, err := hooksOf(ctx, t.Path)
	if err != nil || t.InPlace {
		own.doubt(git.PathsOf(v.Changes))
		return own, err
	}
	usual, err := hooksOf(ctx, t.SourceRoot())
	if err != nil {
		return own, err
	}
	// The files are read from disk, since one that git ignores or is told to overlook runs all the same.
	folder := usual.scriptsInside()
	ours, theirs := map[string]string{}, map[string]string{}
	if disk.RealPath(own.dir) != disk.RealPath(usual.dir) {
		identify(v.Store, ours, own.scripts(), folder)
		identify(v.Store, theirs, usual.scripts(), folder)
	}
	if own.installed() || usual.installed() {
		for _, name := range hookSettings {
			identify(v.Store, ours, filepath.Join(own.checkout, name), name)
			identify(v.Store, theirs, filepath.Join(usual.checkout, name), name)
		}
	}
	if len(ours)+len(theirs) == 0 {
		return own, nil
	}
	base, err := baseIdentities(ctx, v, append([]string{folder}, hookSettings...))
	if err != nil {
		return own, err
	}
	all := maps.Clone(theirs)
	maps.Copy(all, ours)
	maps.Copy(all, base)
	stubs := filepath.Join(folder, strings.TrimPrefix(usual.dir, usual.scripts()))
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if ours[path] != theirs[path] && ours[path] != base[path] {
			own.doubts = append(own.doubts, changedHook(path))
		}
		// The worktree lacks a hook that git does not track. Git would skip it in silence.
		if ours[path] == "" && base[path] == "" && disk.Within(path, stubs) {
			own.dir, own.borrowed = usual.dir, true
		}
	}
	return own, nil
}

// identify notes the mode and content of a file, or of each in a folder, under its path below name.
func identify(s *store.Store, into map[string]string, top, name string) {
	top = disk.RealPath(top)
	_ = filepath.WalkDir(top, func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return nil // what cannot be read does not run either
		}
		mode, id := git.FileMode, ""
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			id, _ = s.BlobID(path)
			if info.Mode()&0o100 != 0 {
				mode = git.ProgramMode
			}
		}
		into[filepath.Join(name, strings.TrimPrefix(path, top))] = mode + " " + id
		return nil
	})
}

// baseIdentities is identify for the paths as the review's base has them.
func baseIdentities(ctx context.Context, v *review.Survey, paths []string) (map[string]string, error) {
	out, err := v.Store.Site.Stored().DiffTrees(ctx, v.Store.EmptyTree, v.From, paths, "-z", "--raw")
	if err != nil {
		return nil, err
	}
	files, err := git.ParseChanges(out)
	identities := map[string]string{}
	for _, file := range files {
		identities[file.To.Path] = file.To.Mode + " " + file.To.ID
	}
	return identities, err
}
