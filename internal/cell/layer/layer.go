// Package layer knows which folders belong to confined sessions, and where each session's private files are.
//
// A worktree is confined because of where it lies: in a folder whose name ends in Suffix. So no lost record and no
// forgetful caller can start a process there unconfined.
package layer

import (
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
)

// Suffix follows the hash in the name of the folder that holds a repository's confined worktrees.
// A worktree is confined by where it lies, so that holds even after a repair has lost the session's record.
const Suffix = ".confined"

const (
	layersFolder = ".layers"
	trashFolder  = ".trash"
	hashDigits   = 8
)

// A Layer names one confined session's folders.
type Layer struct {
	// Parent is the folder that ends in Suffix, and Slug the worktree's name in it.
	Parent, Slug string
}

// Of returns the layer that a path belongs to, if it is in a confined worktree, in the trash or not, or in a layer.
// A path counts both as it is spelled and as its symlinks lead.
func Of(path string) (Layer, bool) {
	if !filepath.IsAbs(path) {
		return Layer{}, false
	}
	if l, confined := Spelled(path); confined {
		return l, true
	}
	return Spelled(disk.RealPath(path))
}

// Spelled is Of for a path that is known to be real. It does not look at the disk.
func Spelled(path string) (Layer, bool) {
	if !strings.Contains(path, Suffix+"/") {
		return Layer{}, false
	}
	parts := strings.Split(filepath.Clean(path), "/")
	for i, part := range parts { // the outermost decides, since the agent can make any folder below it
		if !holdsConfined(part) {
			continue
		}
		below := parts[i+1:]
		if len(below) > 0 && (below[0] == layersFolder || below[0] == trashFolder) {
			below = below[1:]
		}
		if len(below) == 0 {
			break
		}
		slug, _, _ := strings.Cut(below[0], ".") // a slug has no dot, but the name of its draft has
		return Layer{strings.Join(parts[:i+1], "/"), slug}, true
	}
	return Layer{}, false
}

func holdsConfined(name string) bool {
	stem, marked := strings.CutSuffix(name, Suffix)
	hash := stem[strings.LastIndexByte(stem, '-')+1:]
	return marked && len(hash) == hashDigits && strings.Trim(hash, "0123456789abcdef") == ""
}

// Worktree is the top of the session's files while they are out of the trash.
func (l Layer) Worktree() string { return filepath.Join(l.Parent, l.Slug) }

// Dir holds all that is below. The session sees only the parts that say so.
func (l Layer) Dir() string { return filepath.Join(l.Parent, layersFolder, l.Slug) }

// Root is what the session sees as /, and so has its home folder and its /tmp.
func (l Layer) Root() string { return l.File("root") }

// Git is the session's private repository. The session sees it at this same path, and can write it.
func (l Layer) Git() string { return l.File("git") }

// Shown has the files that rcd writes for the session. The session sees it at this same path, and cannot write it.
func (l Layer) Shown() string { return l.File("shown") }

// Overlays has what the session has written over the host's toolchains and caches.
func (l Layer) Overlays() string { return l.File("overlays") }

// Trials holds Trial. The session sees it at this same path, and can write it.
func (l Layer) Trials() string { return l.File("trials") }

// Trial is the checkout in which a merge is checked.
func (l Layer) Trial() string { return filepath.Join(l.Trials(), "merge") }

// Link is the file that the session sees in place of its worktree's .git.
func (l Layer) Link() string { return l.File("link") }

// Full is there from when the disk limit has ended a cell until the next starts. It has the words for a person.
func (l Layer) Full() string { return l.File("full") }

// File returns the path of a file or folder directly in Dir.
func (l Layer) File(name string) string { return filepath.Join(l.Dir(), name) }
