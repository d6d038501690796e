package roots

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
)

const (
	// maxDepth has room for host/group/subgroup/name.
	maxDepth = 4
	// maxListed and maxSearched bound the repositories and the folders of one list.
	maxListed   = 5000
	maxSearched = 50_000
	// searchLimit is how long a list may take on a slow disk.
	searchLimit = 5 * time.Second
)

// A search goes through folders, the shallowest first. It follows no link, and enters no repository.
type search struct {
	// skip holds folders to leave out.
	skip []string
	// depth, wanted and folders say how far to go.
	depth, wanted, folders int
	deadline               time.Time

	found []protocol.Repository
	// closed holds the folders that the system did not let it open.
	closed []string
	// cut is set if it stopped before the end.
	cut bool
}

func newSearch(depth, wanted int) *search {
	return &search{depth: depth, wanted: wanted, folders: maxSearched, deadline: time.Now().Add(searchLimit)}
}

// HoldsRepositories reports whether there is a repository in dir, or one folder further down, besides those named.
func HoldsRepositories(dir string, besides ...string) bool {
	s := newSearch(2, 1)
	s.skip = besides
	s.through(dir)
	return len(s.found) > 0
}

func (r *roots) list(*server.Call, protocol.None) (protocol.Repositories, error) {
	var warnings []string
	s, all := newSearch(maxDepth, maxListed), r.Workspaces.Roots()
	s.skip = append(r.ownFolders(), all...) // a root inside another lists its own
	for _, root := range all {
		if err := checkInPlace(root); err != nil {
			warnings = append(warnings, "A root is left out: "+err.Error())
			continue
		}
		s.through(root)
	}
	if len(s.closed) > 0 {
		names := plain.Short(strings.Join(s.closed, ", "), maxQuoted)
		warnings = append(warnings, "The system does not let rcd look into "+names+".")
	}
	if s.cut || len(s.closed) > 0 {
		r.Counters.Inc(countListsCut)
	}
	if s.cut {
		warnings = append(warnings, fmt.Sprintf("The roots are too large or too slow to search whole. "+
			"These are the first %d repositories that were found.", len(s.found)))
	}
	slices.SortFunc(s.found, func(a, b protocol.Repository) int {
		return cmp.Or(b.Used.Compare(a.Used), cmp.Compare(a.Name, b.Name))
	})
	return protocol.Repositories{Repositories: append([]protocol.Repository{}, s.found...), Warnings: warnings}, nil
}

func (s *search) through(root string) {
	level := []string{""}
	for range s.depth {
		var next []string
		for _, parent := range level {
			entries, _ := os.ReadDir(filepath.Join(root, parent)) // one that is closed to rcd holds nothing it can use
			for _, entry := range entries {
				name := filepath.Join(parent, entry.Name())
				dir := filepath.Join(root, name)
				if !worthEntering(entry) || slices.Contains(s.skip, dir) {
					continue
				}
				if len(s.found) == s.wanted || s.folders == 0 || time.Now().After(s.deadline) {
					s.cut = true
					return
				}
				s.folders--
				// macOS holds up any look into Documents or Desktop while it asks, on a screen that nobody may be at.
				if parent == "" && gate.CheckAccess(dir) != nil {
					s.closed = append(s.closed, dir)
					continue
				}
				if used, isRepository := lastUsed(dir); isRepository {
					s.found = append(s.found, protocol.Repository{Root: root, Name: name, Used: used.UTC()})
				} else {
					next = append(next, name)
				}
			}
		}
		level = next
	}
}

// worthEntering is false for a link, and for a name that JSON would change.
func worthEntering(entry fs.DirEntry) bool {
	name := entry.Name()
	return entry.IsDir() && !strings.HasPrefix(name, ".") && name != "node_modules" && utf8.ValidString(name)
}

// lastUsed goes by the times of what a checkout, a commit and a new worktree write. A fetch or a git status, which
// editors run by themselves, does not count.
func lastUsed(dir string) (used time.Time, isRepository bool) {
	info, err := os.Lstat(dir + "/.git")
	if err != nil {
		return used, false
	}
	if !info.IsDir() {
		return info.ModTime(), info.Mode().IsRegular()
	}
	for _, name := range []string{"HEAD", "logs/HEAD", "worktrees"} {
		if info, err := os.Lstat(dir + "/.git/" + name); err == nil && info.ModTime().After(used) {
			used = info.ModTime()
		}
	}
	return used, !used.IsZero()
}
