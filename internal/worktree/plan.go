package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/cell/layer"
	"rcd/internal/protocol"
	"rcd/internal/worktree/git"
)

// maxSlug keeps paths short enough for tools that put sockets in them.
const maxSlug = 40

// Slug turns a title into lower-case words joined by hyphens, which are safe as
// a folder, a branch and a command-line argument. Latin letters lose their accents.
func Slug(title string) string {
	var kept []rune
	for _, r := range norm.NFD.String(strings.ToLower(plain.Head(title, 1024))) {
		if unicode.IsMark(r) && (len(kept) == 0 || kept[len(kept)-1] <= unicode.MaxASCII) {
			continue
		}
		if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) {
			r = ' '
		}
		kept = append(kept, r)
	}
	slug := norm.NFC.String(strings.Join(strings.Fields(string(kept)), "-"))
	if len(slug) > maxSlug {
		if end := strings.LastIndexByte(slug[:maxSlug+1], '-'); end > maxSlug/2 {
			slug = slug[:end]
		}
		slug = strings.TrimSuffix(plain.Head(slug, maxSlug), "-")
	}
	if slug == "" {
		return "session"
	}
	return slug
}

// planned holds the paths of the trees that are planned and not yet created.
var planned sync.Map

// Unplan frees the names of a tree that will not be created.
func Unplan(t Tree) { planned.CompareAndDelete(t.Path, t.ID) }

// A Home says where a new worktree goes.
type Home struct {
	Under string
	// Confined puts it where all that runs in it is confined.
	Confined bool
}

// Plan chooses a new branch and a folder below under, starting from base, or
// from the workspace's HEAD if that is empty. It changes nothing on disk. The
// names stay reserved until Create or Unplan.
func Plan(ctx context.Context, workspace string, under Home, slug, base string) (Tree, error) {
	t, root, err := locate(ctx, workspace)
	if err != nil {
		return Tree{}, err
	}
	g := git.In(root)
	t.Base, t.BaseBranch, err = resolveBase(ctx, g, base)
	if err != nil {
		return Tree{}, err
	}
	branches, err := g.Refs(ctx, git.Heads+"rcd", git.Heads+"rcd-*")
	if err != nil {
		return Tree{}, err
	}
	prefix := "rcd/"
	if branches[git.Heads+"rcd"] != "" { // git cannot have both rcd and rcd/x
		prefix = "rcd-"
	}
	err = t.place(ctx, root, under, slug, func(slug string) bool { return branchTaken(branches, prefix+slug) })
	t.Branch = prefix + t.Slug
	return t, err
}

// PlanTakeOver is Plan for a session that works on an existing branch.
func PlanTakeOver(ctx context.Context, workspace string, under Home, slug, branch string) (Tree, error) {
	t, root, err := locate(ctx, workspace)
	if err != nil {
		return Tree{}, err
	}
	g := git.In(root)
	branches, err := g.Refs(ctx, git.Heads)
	if err != nil {
		return Tree{}, err
	}
	t.Base = branches[git.Heads+branch]
	if t.Base == "" || strings.HasPrefix(branch, "-") {
		return Tree{}, protocol.Errorf(protocol.CodeNotFound, "%s has no local branch %q", root, branch).
			Fix("name a local branch, or start a new one from any revision with --base").Offer(protocol.StepChooseBase)
	}
	if path, err := g.CheckoutOf(ctx, branch); err != nil {
		return Tree{}, err
	} else if path != "" {
		return Tree{}, protocol.Errorf(protocol.CodeConflict, "branch %s is checked out in %s", branch, path).
			Fix("switch that checkout to another branch, or start a new branch from it with --base").
			Offer(protocol.StepChooseBase)
	}
	t.BaseBranch, err = g.Branch(ctx)
	if err != nil {
		return Tree{}, err
	}
	t.Branch, t.TakenOver = branch, true
	err = t.place(ctx, root, under, slug, func(string) bool { return false })
	return t, err
}

// locate starts a Tree for a workspace, and returns the top of its checkout.
func locate(ctx context.Context, workspace string) (t Tree, root string, err error) {
	repo, err := Inspect(ctx, workspace)
	if err != nil {
		return t, "", err
	}
	if repo.Root == "" {
		return t, "", protocol.Errorf(protocol.CodeInvalid, "%s is not in a git repository", workspace).
			Fix("run git init and commit, or run rcd --mode same-dir there").Offer(protocol.StepAtMachine)
	}
	t = Tree{Workspace: workspace}
	t.GitDir, err = git.In(repo.Root).CommonDir(ctx)
	return t, repo.Root, err
}

// resolveBase returns the commit that base names and the branch that work on it lands in.
func resolveBase(ctx context.Context, g git.Command, base string) (commit, branch string, err error) {
	commit, err = g.Commit(ctx, cmp.Or(base, "HEAD"))
	switch {
	case commit == "" && base != "":
		err = protocol.Errorf(protocol.CodeNotFound, "%q is not a branch, tag or commit in %s", base, g.Dir).
			Fix("check its spelling, or fetch it first")
	case commit == "" && err == nil:
		err = protocol.Errorf(protocol.CodeInvalid, "%s has no commit yet", g.Dir).
			Fix("commit once, or run rcd --mode same-dir there").Offer(protocol.StepAtMachine)
	}
	if err != nil {
		return "", "", err
	}
	if base != "" {
		full, err := g.Lookup(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", base)
		if err != nil {
			return "", "", err
		}
		if remote, ok := strings.CutPrefix(full, "refs/remotes/"); ok {
			_, name, _ := strings.Cut(remote, "/")
			full = git.Heads + name
		}
		if name, ok := strings.CutPrefix(full, git.Heads); ok {
			if local, err := g.Commit(ctx, full); err != nil || local != "" {
				return commit, name, err
			}
		}
	}
	branch, err = g.Branch(ctx)
	return commit, branch, err
}

// branchTaken ignores case, as the file systems of macOS do.
func branchTaken(branches map[string]string, name string) bool {
	for ref := range branches {
		if strings.HasPrefix(strings.ToLower(ref)+"/", git.Heads+strings.ToLower(name)+"/") {
			return true
		}
	}
	return false
}

// place reserves the first free folder of slug, slug-2 and so on.
func (t *Tree) place(ctx context.Context, root string, under Home, slug string, taken func(slug string) bool) error {
	// A session's refs keep its name taken even if its folder and branch are deleted by hand.
	claims, err := t.repo().Output(ctx, "for-each-ref", "--format=%(refname)", "refs/rcd/"+slug+"*/base")
	if err != nil {
		return err
	}
	name := filepath.Base(t.GitDir)
	if name == ".git" {
		name = filepath.Base(filepath.Dir(t.GitDir))
	}
	sum := sha256.Sum256([]byte(t.GitDir))
	parent := filepath.Join(disk.RealPath(under.Under), fmt.Sprintf("%s-%x", Slug(name), sum[:4]))
	if under.Confined {
		parent += layer.Suffix
	}
	t.Slug = slug
	for n := 2; ; n++ {
		t.ID, t.Path = newID(t.Slug), filepath.Join(parent, t.Slug)
		if _, held := planned.LoadOrStore(t.Path, t.ID); !held {
			claimed := strings.Contains(claims, "refs/rcd/"+t.Slug+".")
			onDisk := disk.Exists(t.Path) || disk.Exists(t.trashPath()) || disk.Exists(t.layerDir())
			if !claimed && !taken(t.Slug) && !onDisk && t.adminDir() == "" {
				break
			}
			planned.Delete(t.Path)
		}
		t.Slug = fmt.Sprintf("%s-%d", slug, n)
	}
	t.Dir = filepath.Join(t.Path, strings.TrimPrefix(disk.RealPath(t.Workspace), root))
	return nil
}

func newID(slug string) string { return slug + "." + strings.ToLower(rand.Text()[:8]) }
