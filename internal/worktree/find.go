package worktree

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
)

// Find returns up to limit paths below Dir that suit what has been typed, best
// first. It leaves out ignored files. A folder ends in a slash.
func (t Tree) Find(ctx context.Context, typed string, limit int) ([]string, error) {
	g := t.work()
	g.dir = t.Dir
	files, err := g.records(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	typed = strings.ToLower(strings.TrimPrefix(typed, "./"))
	ranks := map[string]int{}
	for _, file := range files {
		for end := range len(file) {
			if name := file[:end+1]; file[end] == '/' || name == file {
				if rank, suits := rankPath(strings.ToLower(name), typed); suits {
					ranks[name] = rank
				}
			}
		}
	}
	var found []string
	for name := range ranks {
		found = append(found, name)
	}
	slices.SortFunc(found, func(a, b string) int {
		return cmp.Or(ranks[a]-ranks[b], depth(a)-depth(b), strings.Compare(a, b))
	})
	best := []string{}
	for _, name := range found {
		if len(best) < limit && exists(path.Join(t.Dir, name)) { // the index still lists a deleted file
			best = append(best, name)
		}
	}
	return best, nil
}

func depth(name string) int { return strings.Count(strings.TrimSuffix(name, "/"), "/") }

func rankPath(name, typed string) (rank int, suits bool) {
	switch {
	case name == typed && strings.HasSuffix(name, "/"):
		return 0, false
	case strings.HasPrefix(name, typed):
		return 0, true
	case strings.HasPrefix(path.Base(name), typed):
		return 1, true
	}
	return 2, strings.Contains(name, typed)
}

// Roots lists the folders that an agent may take for the project: the
// workspace, and the tops of the session's checkout and of the main one.
func (t Tree) Roots() []string {
	roots := []string{t.Workspace, t.Path}
	if main, found := strings.CutSuffix(t.GitDir, "/.git"); found {
		roots = append(roots, main)
	}
	return roots
}
