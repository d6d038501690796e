// Package site knows where a session's files, refs and store are, how to run git on them, and how to lock them.
package site

import (
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/protocol"
)

// A Site says where the files of one session are. Other packages know it as worktree.Tree.
// It is stored in the journal, so its JSON names never change.
type Site struct {
	// ID names the session's refs.
	ID        string `json:"id"`
	Workspace string `json:"workspace"`
	// GitDir is the folder that all of the repository's worktrees share.
	GitDir string `json:"git_dir"`
	// Path is the top of the worktree, and Dir is Path plus the workspace's subfolder.
	Path   string `json:"path"`
	Dir    string `json:"dir"`
	Branch string `json:"branch"`
	Slug   string `json:"slug"`
	// Base is the commit that the session started from.
	Base string `json:"base"`
	// Start is the commit that a fork's branch was made at. Any other branch is made at Base.
	Start string `json:"start,omitempty"`
	// BaseBranch is where the work lands. It is empty when no branch was in sight.
	BaseBranch string `json:"base_branch"`
	// TakenOver means that Branch is the user's, so rcd never deletes it.
	TakenOver bool `json:"taken_over,omitempty"`
	// InPlace means that the files are the user's own, and only those under Dir are the session's.
	InPlace bool `json:"in_place,omitempty"`
	// Private means that the workspace is no repository, and GitDir is rcd's.
	Private bool `json:"private,omitempty"`
	// Store is the folder of rcd's own that holds the session's checkpoints, and StoreLimit bounds
	// its bytes. Tree.UseStore sets both afresh when a record is read, so they follow the settings.
	Store      string `json:"store,omitempty"`
	StoreLimit int64  `json:"store_limit,omitempty"`
	// Withheld lists rcd's own files and folders, which no client may read even if the session's folder holds them.
	// It is set by whoever hands the Site to a client's request, and is not stored.
	Withheld []string `json:"-"`
}

// Ref names one of the session's own refs.
func (s Site) Ref(name string) string { return "refs/rcd/" + s.ID + "/" + name }

// Check fails if the session's files are gone, or git has forgotten them.
func (s Site) Check() error {
	if err := s.CheckFiles(); err != nil || !s.Forgotten() {
		return err
	}
	return protocol.Errorf(protocol.CodeNotFound, "git has forgotten the worktree %s, as after a prune", s.Path).
		Fix("its files are safe; attach them again with: rcd restore %s", s.Slug).Offer(protocol.StepRestore)
}

// Forgotten reports whether the worktree's .git file leads to no folder of git's, or to that of another
// worktree, although there is a repository at GitDir.
func (s Site) Forgotten() bool {
	own, err := os.Stat(filepath.Join(s.Path, ".git"))
	if s.InPlace || err != nil || own.IsDir() || !disk.Exists(filepath.Join(s.GitDir, "HEAD")) {
		return false
	}
	admin := filepath.Dir(s.IndexPath())
	for _, name := range []string{ListedLink, UnlistedLink} {
		link, _ := os.ReadFile(filepath.Join(admin, name)) // only one of the two is there
		back := strings.TrimRight(string(link), "\r\n")
		if !filepath.IsAbs(back) {
			back = filepath.Join(admin, back)
		}
		if named, err := os.Stat(back); err == nil && os.SameFile(own, named) {
			return false
		}
	}
	return true
}

// CheckFiles fails if the session's files are gone.
func (s Site) CheckFiles() error {
	switch {
	case s.InPlace && !disk.Exists(s.Dir):
		return protocol.Errorf(protocol.CodeNotFound, "the session's directory %s is gone", s.Dir).
			Fix("put it back, or remove the session")
	case !s.InPlace && !disk.Exists(filepath.Join(s.Path, ".git")):
		const message = "the worktree %s, or its .git file, was deleted outside rcd"
		return protocol.Errorf(protocol.CodeNotFound, message, s.Path).
			Fix("its commits and checkpoints are safe; check it out again with: rcd restore %s", s.Slug).
			Offer(protocol.StepRestore)
	}
	return nil
}

// Scope is the part of the checkout that belongs to the session: "" or a folder and a slash.
func (s Site) Scope() string {
	if !s.InPlace {
		return ""
	}
	return s.Folder()
}

// Folder is the way from the top of the checkout to Dir: "" or a folder and a slash.
func (s Site) Folder() string {
	return strings.TrimPrefix(s.Dir+"/", s.Path+"/")
}

// SourceRoot is the top of the workspace's checkout.
func (s Site) SourceRoot() string {
	return strings.TrimSuffix(disk.RealPath(s.Workspace), strings.TrimPrefix(s.Dir, s.Path))
}

// ScratchPath is where files are put together before one rename moves them into place.
func (s Site) ScratchPath() string { return s.TrashPath() + ".partial" }

// TrialPath is where a merge is checked out for its check. No slug has a dot, so it is no session's path.
func (s Site) TrialPath() string { return s.Path + ".merge" }

// TrashPath is where the files wait while the session is in the trash.
func (s Site) TrashPath() string {
	return filepath.Join(filepath.Dir(s.Path), ".trash", filepath.Base(s.Path))
}

// AdminDir finds git's folder for this worktree: its HEAD, index and submodules.
// It returns "" when git has forgotten the worktree.
func (s Site) AdminDir() string {
	parent := filepath.Join(s.GitDir, "worktrees")
	entries, _ := os.ReadDir(parent) // git removes the folder with the last worktree
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		for _, name := range []string{ListedLink, UnlistedLink} {
			link, err := os.ReadFile(filepath.Join(dir, name))
			if err == nil && strings.TrimSuffix(string(link), "\n") == filepath.Join(s.Path, ".git") {
				return dir
			}
		}
	}
	return ""
}

// WithFiles calls use with the worktree, opened so that no symlink leads out of it, however late it is made.
func (s Site) WithFiles(use func(*os.Root) error) error {
	files, err := os.OpenRoot(s.Path)
	if err != nil {
		return err
	}
	defer func() { _ = files.Close() }()
	return use(files)
}

// HasFile reports whether path is a file or symlink that no other symlink leads to.
func (s Site) HasFile(path string) bool {
	info, err := os.Lstat(filepath.Join(s.Path, path))
	return err == nil && !info.IsDir() && s.FirstNonFolder(path) == path
}

// FirstNonFolder returns path, or the file or symlink that stands where one of its folders should.
func (s Site) FirstNonFolder(path string) string {
	for i, b := range []byte(path) {
		if b == '/' {
			if info, err := os.Lstat(filepath.Join(s.Path, path[:i])); err == nil && !info.IsDir() {
				return path[:i]
			}
		}
	}
	return path
}

// A worktree goes to the trash whole: its files by one rename, while git's
// folder for it stays where it is. Without its link file git does not list
// that folder, which frees the branch; with a lock file git does not prune it.
const (
	ListedLink   = "gitdir"
	UnlistedLink = "gitdir-in-rcd-trash"
)

// InTrash reports whether the trash holds the worktree's files.
func (s Site) InTrash() bool { return !s.InPlace && disk.Exists(s.TrashPath()) }
