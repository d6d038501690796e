package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/worktree/tell"
)

const (
	// maxFindings bounds the lines about repositories, and again those about ignored files. The rest are counted.
	maxFindings = 50
	// maxNamedInFolder is how many files of one ignored folder are named. With more, the folder stands for them.
	maxNamedInFolder = 3
)

// takenLine matches Take's lines about commits and repositories. It stops at a bracket, where file names begin.
var takenLine = pattern.Lazy(`^[^(]*(inner repositor|on a detached HEAD)`)

// FoundByTake reports whether a line of LooseWork is one that Take finds again for as long as it is true.
func FoundByTake(line string) bool { return takenLine().MatchString(line) }

// findings collects what an inventory finds, and words it.
type findings struct {
	// stray holds the commits that were left behind on a detached HEAD.
	stray        []string
	repositories map[string]*innerWork
	// ignored is keyed by the outermost ignored folder, or by a file that lies in none.
	ignored map[string]*ignoredGroup
}

// innerWork is what exists only in one repository inside the worktree.
type innerWork struct {
	commits, stashes, files int
	unreadable              bool
}

// An ignoredGroup is the ignored files under one path of which the workspace has no copy.
type ignoredGroup struct {
	count int
	// first names up to maxNamedInFolder of them.
	first      []string
	unreadable bool
	// amongOutput says that they lie in a folder which a person would expect to expire.
	amongOutput bool
}

// repository returns the entry to add a repository's work to.
func (f *findings) repository(name string) *innerWork { return entryOf(&f.repositories, name) }

func (f *findings) ignoredFile(folder, name string) *ignoredGroup {
	group := entryOf(&f.ignored, cmp.Or(folder, name))
	group.count++
	if len(group.first) < maxNamedInFolder {
		group.first = append(group.first, name)
	}
	return group
}

func (f *findings) unreadableFolder(name string) { entryOf(&f.ignored, name).unreadable = true }

// entryOf returns a map's entry, and makes both if need be.
func entryOf[T any](entries *map[string]*T, key string) *T {
	if *entries == nil {
		*entries = map[string]*T{}
	}
	if (*entries)[key] == nil {
		(*entries)[key] = new(T)
	}
	return (*entries)[key]
}

func (f *findings) lines() []string {
	var lines []string
	if len(f.stray) > 0 {
		short := make([]string, len(f.stray))
		for i, id := range f.stray {
			short[i] = fmt.Sprintf("%.7s", id)
		}
		lines = append(lines, tell.Count(len(short), "commit")+" left on a detached HEAD ("+tell.SomeOf(short)+")")
	}
	names := shallowFirst(f.repositories)
	for _, name := range names[:min(len(names), maxFindings)] {
		lines = append(lines, f.repositories[name].line(name))
	}
	if more := len(names) - maxFindings; more > 0 {
		lines = append(lines, fmt.Sprintf("work in other inner repositories (%d)", more))
	}
	var ignored []string
	more := 0
	for _, name := range shallowFirst(f.ignored) {
		if len(ignored) < maxFindings {
			ignored = append(ignored, f.ignored[name].lines(name)...)
		} else {
			more += max(1, f.ignored[name].count)
		}
	}
	if more > 0 {
		ignored = append(ignored, tell.Count(more, "more ignored file"))
	}
	return append(lines, ignored...)
}

// shallowFirst sorts paths so that a .env at the top is named before the files deep in the sources.
func shallowFirst[T any](byPath map[string]T) []string {
	return slices.SortedFunc(maps.Keys(byPath), func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
	})
}

func (w innerWork) line(name string) string {
	var parts []string
	if w.commits > 0 {
		parts = append(parts, tell.Count(w.commits, "unpushed commit"))
	}
	if w.stashes > 0 {
		parts = append(parts, tell.Count(w.stashes, "stashed change"))
	}
	if w.files > 0 {
		parts = append(parts, tell.Count(w.files, "uncommitted file"))
	}
	if w.unreadable {
		parts = append(parts, UnreadableWork)
	}
	return strings.Join(parts, " and ") + " in the inner repository " + plain.Line(name)
}

func (g ignoredGroup) lines(name string) []string {
	why := ""
	if g.amongOutput {
		why = " (not known to be build output)"
	}
	switch {
	case g.unreadable:
		return []string{"the unreadable folder " + plain.Line(name) + "/"}
	case g.count > len(g.first):
		return []string{tell.Count(g.count, "ignored file") + " in " + plain.Line(name) + "/" + why}
	}
	var lines []string
	for _, file := range g.first {
		lines = append(lines, "ignored file "+plain.Line(file)+why)
	}
	return lines
}
