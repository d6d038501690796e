// Package worktree owns all of rcd's use of git. It is the only part that the rest of rcd sees, through Tree.
// It creates, removes, restores and finds each session's worktree itself, and leaves the rest to its subpackages:
//
//	landing    commits, merges, updates and pushes
//	rollback   reverts, rewinds, and copies for a fork
//	review     compares a session's work with its base
//	store      keeps the snapshots and checkpoints
//	inventory  finds what exists only in a worktree
//	copies     copies files from the user's checkout
//	submodule  checks out submodules
//	private    keeps the repository that a confined session sees
//	folder     opens a session's files for a client
//	site       knows where a session's files are
//	git        runs git and reads its output
//	child      runs a program with nobody to answer it
//	tell       words results, and counts fallbacks
//
// Each imports only those below it. go-git answers look-ups; the git program does every write, status and diff.
//
// Each change of several steps can be finished or undone after a crash by a
// function that is safe to repeat. The caller runs one change per Tree at a time.
package worktree

import (
	"context"
	"path/filepath"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/child"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/tell"
)

// A Tree is the files of one session. site.Site describes its fields, which are stored in the journal.
type Tree site.Site

// Counters counts the fallbacks and drops of this package and those inside it.
var Counters = &tell.Counters

// Ask returns the question to put to the user, or nil if confirm answers exactly it.
func Ask(question string, lines []string, confirm string) *protocol.Consent {
	return tell.Ask(question, lines, confirm)
}

// ClaimScratch puts owner in the names of this process's temporary folders, and returns those that
// an earlier process of that owner left. It must come before any other use of the package.
func ClaimScratch(owner string) (left []string) { return git.ClaimScratch(owner) }

// Check fails if the session's files are gone, or git has forgotten them.
func (t Tree) Check() error { return t.site().Check() }

// InTrash reports whether the trash holds the worktree's files.
func (t Tree) InTrash() bool { return t.site().InTrash() }

// Folder is the way from the top of the checkout to Dir: "" or a folder and a slash.
func (t Tree) Folder() string { return t.site().Folder() }

// GitEnv returns the environment by which git leaves out the files that rcd copied into the worktree.
func (t Tree) GitEnv() []string { return t.site().GitEnv() }

// CheckedOut returns the branch that the session's files are on now, or a short hash on a detached HEAD. It returns
// "" if git cannot tell. The agent may have left t.Branch, which stays the only branch that rcd may delete.
func (t Tree) CheckedOut(ctx context.Context) string {
	if t.Check() != nil { // the look-up would go on to a repository further up
		return ""
	}
	repo, _ := Inspect(ctx, t.Path)
	return repo.Branch
}

// MainCheckout returns the top of the repository's main checkout. A bare repository has none.
func (t Tree) MainCheckout() string {
	if main, found := strings.CutSuffix(t.GitDir, "/.git"); found {
		return main
	}
	return ""
}

// Stores says where the sessions' stores lie, and how many bytes each may take.
type Stores struct {
	Dir   string
	Limit int64
}

// UseStore gives the tree its place among the stores. A Tree needs it once planned or decoded.
func (t *Tree) UseStore(stores Stores) {
	t.Store, t.StoreLimit = filepath.Join(stores.Dir, t.ID), stores.Limit
}

// Roots lists the folders that an agent may take for the project: the
// workspace, and the tops of the session's checkout and of the main one.
func (t Tree) Roots() []string {
	roots := []string{t.Workspace, t.Path}
	if main := t.MainCheckout(); main != "" {
		roots = append(roots, main)
	}
	return roots
}

// These are short names for the methods of site.Site that this package uses most.

func (t Tree) site() site.Site        { return site.Site(t) }
func (t Tree) repo() git.Command      { return t.site().Repo() }
func (t Tree) work() git.Command      { return t.site().Work() }
func (t Tree) job() child.Job         { return t.site().Job() }
func (t Tree) ref(name string) string { return t.site().Ref(name) }
func (t Tree) adminDir() string       { return t.site().AdminDir() }
func (t Tree) trashPath() string      { return t.site().TrashPath() }

func (t Tree) lockRepo(ctx context.Context) (unlock func(), err error) { return t.site().LockRepo(ctx) }
