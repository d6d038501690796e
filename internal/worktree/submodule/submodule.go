// Package submodule checks out a worktree's submodules, from the workspace's copies where it can.
package submodule

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// Init checks out the submodules of dir that are still empty, and
// theirs in turn. Source is the same folder in the workspace.
func Init(ctx context.Context, t site.Site, dir, source string, out io.Writer) error {
	if !disk.Exists(filepath.Join(dir, ".gitmodules")) {
		return nil
	}
	settings, err := git.In(dir).Records(ctx,
		"config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if err != nil && git.ExitCode(err) != 1 {
		return err
	}
	for _, setting := range settings {
		key, path, _ := strings.Cut(setting, "\n")
		folder := filepath.Join(dir, path)
		// The folder is absent outside a sparse checkout's patterns.
		if info, err := os.Lstat(folder); err != nil || !info.IsDir() || !filepath.IsLocal(path) {
			continue
		}
		section, local := strings.TrimSuffix(key, "path"), filepath.Join(source, path)
		if optsOut(ctx, dir, section) && !disk.Exists(filepath.Join(local, ".git")) {
			continue
		}
		if entries, _ := os.ReadDir(folder); len(entries) == 0 || len(entries) == 1 && entries[0].Name() == ".git" {
			fmt.Fprintf(out, "Checking out submodule %s\n", strings.TrimPrefix(folder, t.Path+"/"))
			if err := checkOut(ctx, t, dir, path, section+"url", local); err != nil {
				return err
			}
		}
		if err := Init(ctx, t, folder, local, out); err != nil {
			return err
		}
	}
	return nil
}

// optsOut reports whether git itself would leave a submodule empty, which --checkout overrides.
func optsOut(ctx context.Context, dir, section string) bool {
	own, _ := git.In(dir).Lookup(ctx, "config", "--get", section+"update")
	shared, _ := git.In(dir).Lookup(ctx, "config", "--file", ".gitmodules", "--get", section+"update")
	return cmp.Or(own, shared) == "none"
}

// checkOut clones from the workspace's copy if there is one, which needs no
// network and has the commits that were never pushed.
func checkOut(ctx context.Context, t site.Site, dir, path, urlKey, local string) error {
	g, spec := git.In(dir).As(t.Job()), git.Literal(path)[0]
	unlock, err := t.LockRepo(ctx) // this writes the shared configuration
	if err != nil {
		return err
	}
	err = g.Run(ctx, "submodule", "--quiet", "init", "--", spec)
	unlock()
	if err != nil {
		return err
	}
	update := []string{"submodule", "--quiet", "update", "--checkout", "--force", "--", spec}
	if folder := filepath.Join(dir, path); disk.Exists(filepath.Join(local, ".git")) {
		url, err := git.In(dir).Lookup(ctx, "config", "--get", urlKey)
		if err != nil {
			return err
		}
		fromLocal := []string{"--config-env=" + urlKey + "=RCD_SUBMODULE_URL", "-c", "protocol.file.allow=always"}
		source := repositoryOf(local, t.Confined())
		localErr := g.With("RCD_SUBMODULE_URL="+source).Run(ctx, append(fromLocal, update...)...)
		if disk.Exists(filepath.Join(folder, ".git")) {
			if err := git.In(folder).Run(ctx, "config", "remote.origin.url", url); err != nil {
				return err
			}
		}
		if localErr == nil {
			return nil
		}
		tell.Counters.Inc("submodules_fetched_after_local_clone")
	}
	return g.Run(ctx, update...)
}

// Follow moves the submodules that a move of dir between two commits has left behind.
// They would show as the session's change, and its next commit would undo the move.
func Follow(ctx context.Context, t site.Site, dir, source, from, to string) error {
	changes, err := git.In(dir).Changes(ctx, from, to, "")
	if err != nil {
		return err
	}
	for _, c := range changes {
		folder, local := filepath.Join(dir, c.To.Path), filepath.Join(source, c.To.Path)
		// In a confined session the list is the agent's word, and could name a folder outside.
		if c.From.Mode != git.SubmoduleMode || c.To.Mode != git.SubmoduleMode || !filepath.IsLocal(c.To.Path) ||
			!disk.Exists(filepath.Join(folder, ".git")) {
			continue
		}
		g := git.In(folder).As(t.Job())
		if head, err := g.Commit(ctx, "HEAD"); err != nil || head != c.From.ID {
			return cmp.Or(err, fmt.Errorf("%s has moved on its own", c.To.Path))
		}
		if !fetchFromWorkspace(ctx, g, local, c.To.ID, t.Confined()) {
			tell.Counters.Inc("submodules_fetched_after_local_clone")
		}
		spec := git.Literal(c.To.Path)[0]
		err := git.In(dir).As(t.Job()).Run(ctx, "submodule", "--quiet", "update", "--checkout", "--", spec)
		if err != nil {
			return err
		}
		if err := Follow(ctx, t, folder, local, c.From.ID, c.To.ID); err != nil {
			return err
		}
	}
	return nil
}

// fetchFromWorkspace reports whether it could get a commit from local, the workspace's copy of the submodule.
func fetchFromWorkspace(ctx context.Context, g git.Command, local, commit string, confined bool) bool {
	if !disk.Exists(filepath.Join(local, ".git")) {
		return false
	}
	local = repositoryOf(local, confined)
	err := g.Run(ctx, "-c", "protocol.file.allow=always", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules",
		"--", local, commit+":refs/remotes/rcd-workspace/"+commit)
	return err == nil
}

// repositoryOf returns the path by which git can fetch from a checkout. A sandbox has its repository and not its files.
func repositoryOf(checkout string, confined bool) string {
	if confined {
		return filepath.Dir(site.Site{Path: checkout}.IndexPath())
	}
	return checkout
}
