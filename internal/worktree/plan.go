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
	t, root, err := locateBase(ctx, workspace, base)
	if err != nil {
		return Tree{}, err
	}
	refs, err := git.In(root).Refs(ctx, git.Heads+"rcd", git.Heads+"rcd-*", claimsOf(slug))
	if err != nil {
		return Tree{}, err
	}
	prefix := "rcd/"
	if refs[git.Heads+"rcd"] != "" { // git cannot have both rcd and rcd/x
		prefix = "rcd-"
	}
	t.place(root, under, slug, func(slug string) bool { return claimed(refs, slug) || branchTaken(refs, prefix+slug) })
	t.Branch = prefix + t.Slug
	return t, nil
}

// PlanTakeOver is Plan for a session that works on an existing branch.
func PlanTakeOver(ctx context.Context, workspace string, under Home, slug, branch string) (Tree, error) {
	t, root, err := locate(ctx, workspace)
	if err != nil {
		return Tree{}, err
	}
	g := git.In(root)
	refs, err := g.Refs(ctx, git.Heads, claimsOf(slug))
	if err != nil {
		return Tree{}, err
	}
	t.Base = refs[git.Heads+branch]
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
	t.place(root, under, slug, func(slug string) bool { return claimed(refs, slug) })
	return t, nil
}

// locate starts a Tree for a workspace, and returns the top of its checkout.
func locate(ctx context.Context, workspace string) (t Tree, root string, err error) {
	root, err = checkoutTop(ctx, workspace)
	if err != nil {
		return t, "", err
	}
	t = Tree{Workspace: workspace}
	t.GitDir, err = git.In(root).CommonDir(ctx)
	return t, root, err
}

func checkoutTop(ctx context.Context, workspace string) (string, error) {
	repo, err := Inspect(ctx, workspace)
	if err == nil && repo.Root == "" {
		err = protocol.Errorf(protocol.CodeInvalid, "%s is not in a git repository", workspace).
			Fix("run git init and commit, or run rcd --mode same-dir there").Offer(protocol.StepAtMachine)
	}
	return repo.Root, err
}

// locateBase is locate for a Tree with the commit that base names, and the branch that work on it lands in.
func locateBase(ctx context.Context, workspace, base string) (t Tree, root string, err error) {
	root, err = checkoutTop(ctx, workspace)
	if err != nil {
		return t, "", err
	}
	g := git.In(root)
	t = Tree{Workspace: workspace}
	t.GitDir, t.Base, err = g.Locate(ctx, cmp.Or(base, "HEAD"))
	if err != nil && base != "" { // git fails in the same way for a bad repository and for some bad names
		_, err = g.CommonDir(ctx)
	}
	switch {
	case err != nil:
	case t.Base != "":
		t.BaseBranch, err = landingBranch(ctx, g, base)
	case base != "":
		err = protocol.Errorf(protocol.CodeNotFound, "%q is not a branch, tag or commit in %s", base, root).
			Fix("check its spelling, or fetch it first")
	default:
		err = protocol.Errorf(protocol.CodeInvalid, "%s has no commit yet", root).
			Fix("commit once, or run rcd --mode same-dir there").Offer(protocol.StepAtMachine)
	}
	return t, root, err
}

// landingBranch returns the local branch that base stands for, or else the one that is checked out.
func landingBranch(ctx context.Context, g git.Command, base string) (string, error) {
	if base != "" {
		full, err := g.Lookup(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", base)
		if err != nil {
			return "", err
		}
		if remote, ok := strings.CutPrefix(full, "refs/remotes/"); ok {
			_, name, _ := strings.Cut(remote, "/")
			full = git.Heads + name
		}
		if name, ok := strings.CutPrefix(full, git.Heads); ok {
			if local, err := g.Commit(ctx, full); err != nil || local != "" {
				return name, err
			}
		}
	}
	return g.Branch(ctx)
}

// claimsOf matches the refs of the sessions whose slugs begin with slug. They keep a name taken even if its folder
// and branch are deleted by hand.
func claimsOf(slug string) string { return "refs/rcd/" + slug + "*/base" }

func claimed(refs map[string]string, slug string) bool {
	for ref := range refs {
		if strings.HasPrefix(ref, "refs/rcd/"+slug+".") {
			return true
		}
	}
	return false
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
func (t *Tree) place(root string, under Home, slug string, taken func(slug string) bool) {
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
			onDisk := disk.Exists(t.Path) || disk.Exists(t.trashPath()) || disk.Exists(t.layerDir())
			if !taken(t.Slug) && !onDisk && t.adminDir() == "" {
				break
			}
			planned.Delete(t.Path)
		}
		t.Slug = fmt.Sprintf("%s-%d", slug, n)
	}
	t.Dir = filepath.Join(t.Path, strings.TrimPrefix(disk.RealPath(t.Workspace), root))
}

func newID(slug string) string { return slug + "." + strings.ToLower(rand.Text()[:8]) }
