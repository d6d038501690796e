package site

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rcd/internal/worktree/git"
)

// IndexPath returns where the index of the session's checkout is. It runs no git command.
func (s Site) IndexPath() string {
	if s.Private {
		return filepath.Join(s.GitDir, "index")
	}
	dir := filepath.Join(s.Path, ".git")
	if link, err := os.ReadFile(dir); err == nil {
		dir = strings.TrimRight(strings.TrimPrefix(string(link), "gitdir: "), "\r\n")
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(s.Path, dir)
		}
	}
	return filepath.Join(dir, "index")
}

// refreshedPath names rcd's refreshed copy of one version of an index.
// Git reads every file that was written in the same second as the index, which after a
// checkout can be all of them, until some command rewrites the index. rcd leaves the
// user's index alone, so it refreshes a copy instead.
func refreshedPath(index string, info fs.FileInfo) string {
	return fmt.Sprintf("%s-rcd-%x-%x", index, info.ModTime().UnixNano(), info.Size())
}

// ReserveRefreshed marks the index as a new checkout's, with an empty file where its copy will be.
func (s Site) ReserveRefreshed() error {
	info, err := os.Stat(s.IndexPath())
	if err != nil {
		return err
	}
	return os.WriteFile(refreshedPath(s.IndexPath(), info), nil, 0o600)
}

// ReadingIndex is Work for one command, with the refreshed copy of the index while that stands for it. The command must
// not write the index.
func (s Site) ReadingIndex(ctx context.Context) git.Command {
	g, path := s.Work(), s.IndexPath()
	info, err := os.Stat(path)
	if err != nil {
		return g
	}
	refreshed := refreshedPath(path, info)
	kept, err := os.Stat(refreshed)
	switch {
	case err != nil:
		return g
	case kept.Size() > 0:
	case time.Since(info.ModTime()) < time.Second:
		// An edit in the rest of this second would go unseen, so this copy is good for one command.
		refreshed += "-early"
		if !s.postdateCopy(info, refreshed) {
			return g
		}
	case !s.postdateCopy(info, refreshed) && !s.refreshCopy(ctx, refreshed):
		return g
	}
	return g.With("GIT_INDEX_FILE=" + refreshed)
}

// refreshCopy writes the refreshed copy. If that fails, the next snapshot tries again.
func (s Site) refreshCopy(ctx context.Context, refreshed string) (written bool) {
	index, err := s.Work().Scratch(s.IndexPath())
	if err != nil {
		return false
	}
	defer index.Close()
	_, err = index.Write(ctx, nil, "update-index", "-q", "--ignore-submodules", "--refresh")
	if err != nil {
		return false
	}
	if now, err := os.Stat(s.IndexPath()); err != nil || refreshedPath(s.IndexPath(), now) != refreshed {
		return false
	}
	partial := refreshed + "." + rand.Text()
	defer os.Remove(partial)
	return git.CopyIndex(index.Path, partial) == nil && os.Rename(partial, refreshed) == nil
}
