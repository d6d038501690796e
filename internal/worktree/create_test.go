package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"rcd/internal/base/disk"
)

func TestSlug(t *testing.T) {
	for title, want := range map[string]string{
		"Fix the login page":           "fix-the-login-page",
		"--force; $(rm -rf) ../x.lock": "force-rm-rf-x-lock",
		"Caf\u00e9 cafe\u0301":         "cafe-cafe",
		"ログインを直す":                      "ログインを直す",
		"🙂 !":                          "session",
		strings.Repeat("sixsix ", 20):  "sixsix-sixsix-sixsix-sixsix-sixsix",
	} {
		same(t, title, Slug(title), want)
	}
}

func TestEverySlugIsOneHarmlessWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slug := Slug(rapid.String().Draw(t, "title"))
		special := strings.ContainsFunc(slug, func(r rune) bool {
			return r < 0x80 && r != '-' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
		})
		if slug == "" || len(slug) > maxSlug || slug[0] == '-' || special {
			t.Fatalf("slug = %q", slug)
		}
	})
}

func TestInspectAgreesWithGit(t *testing.T) {
	repo, _ := newRepo(t)
	dir := filepath.Dir(repo)
	short := sh(t, repo, "git worktree add -q --detach ../linked; mkdir sub ../plain; "+
		"git init -q -b new ../empty; git rev-parse --short=7 HEAD")
	for folder, want := range map[string]Repo{
		"repo/sub": {repo, "main", true},
		"linked":   {dir + "/linked", short, true},
		"empty":    {dir + "/empty", "new", false},
	} {
		quick, err := inspectInProcess(filepath.Join(dir, folder))
		must(t, err)
		slow, err := inspectWithProgram(t.Context(), filepath.Join(dir, folder))
		must(t, err)
		if quick != want || slow != want {
			t.Errorf("%s: go-git says %+v and git %+v, want %+v", folder, quick, slow, want)
		}
	}
	// A .git that is no repository, such as a sandbox leaves, makes none.
	sh(t, dir, "mkdir plain/.git")
	if found, err := Inspect(t.Context(), dir+"/plain"); err != nil || found != (Repo{}) {
		t.Errorf("plain: %+v, %v", found, err)
	}
}

func TestOnlyAPlainCheckoutHasAPlainBranch(t *testing.T) {
	repo, _ := newRepo(t)
	dir := filepath.Dir(repo)
	sh(t, repo, `git worktree add -q -b other ../linked; mkdir sub ../plain; git init -q -b fix/new ../empty
		git clone -q . ../detached; git -C ../detached checkout -q --detach
		git init -q ../reftable; echo 'ref: refs/heads/.invalid' >../reftable/.git/HEAD`)
	for folder, want := range map[string]string{
		"repo": "main", "empty": "fix/new", "repo/sub": "", "linked": "", "plain": "", "detached": "", "reftable": "",
	} {
		if branch, found := PlainBranch(filepath.Join(dir, folder)); found != (want != "") || found && branch != want {
			t.Errorf("%s: the branch is %q, %v; want %q", folder, branch, found, want)
		}
	}
}

func TestSixteenAtOnce(t *testing.T) {
	repo, under := newRepo(t)
	sh(t, repo, "git remote add origin .; git fetch -q origin; git branch rcd/same-3/mine")
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			tree, err := Plan(t.Context(), repo, Home{Under: under}, "same", "origin/main")
			if err == nil {
				tree.UseStore(storesBeside(under))
				err = Create(t.Context(), tree)
			}
			if err != nil || tree.BaseBranch != "main" || !disk.Exists(tree.Dir+"/a") {
				t.Errorf("%+v: %v", tree, err)
			}
		})
	}
	group.Wait()
	same(t, "worktrees on a branch of their own", sh(t, repo, "git worktree list | grep -c rcd/same"), "16")
}

func TestFailedCreateLeavesNothingAndTakesNothing(t *testing.T) {
	for name, obstacle := range map[string]string{
		"a hook fails": `printf '#!/bin/sh\ntouch junk; exit 1' >.git/hooks/post-checkout
			chmod +x .git/hooks/post-checkout`,
		"a filter fails": "echo 'b filter=x' >.git/info/attributes; " +
			"git config filter.x.smudge false; git config filter.x.required true",
		"the user got the name": "git branch rcd/work",
	} {
		t.Run(name, func(t *testing.T) {
			repo, under := newRepo(t)
			must(t, os.Mkdir(under, 0o700))
			tree, err := Plan(t.Context(), repo, Home{Under: under}, "work", "")
			must(t, err)
			stores := storesBeside(under)
			tree.UseStore(stores)
			must(t, os.Mkdir(stores.Dir, 0o700))
			sh(t, repo, obstacle)
			state := fmt.Sprintf("git for-each-ref; git worktree list; ls -A %q %q", under, stores.Dir)
			before := sh(t, repo, state)
			if Create(t.Context(), tree) == nil {
				t.Fatal("Create succeeded")
			}
			same(t, "after Create", sh(t, repo, state), before)
			must(t, Discard(t.Context(), tree))
			same(t, "after Discard", sh(t, repo, state), before)
		})
	}
}

func TestABranchNamedRcdIsNoObstacle(t *testing.T) {
	repo, under := newRepo(t)
	sh(t, repo, "git branch rcd")
	tree, err := Plan(t.Context(), repo, Home{Under: under}, "work", "")
	must(t, err)
	tree.UseStore(storesBeside(under))
	must(t, Create(t.Context(), tree))
	same(t, "the branch", sh(t, tree.Path, "git branch --show-current"), "rcd-work")
}

func TestAStoreThatCannotBeMadeFailsOnlyTheCheckpoint(t *testing.T) {
	repo, under := newRepo(t)
	tree, err := Plan(t.Context(), repo, Home{Under: under}, "work", "")
	must(t, err)
	stores := storesBeside(under)
	tree.UseStore(stores)
	must(t, os.WriteFile(stores.Dir, nil, 0o600))
	must(t, Create(t.Context(), tree))
	if tree.Checkpoint(t.Context(), "first") == nil {
		t.Error("a checkpoint succeeded without a store")
	}
	must(t, os.Remove(stores.Dir))
	must(t, tree.Checkpoint(t.Context(), "second"))
}

func TestANewStoreIsASoundRepository(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir := disk.RealPath(t.TempDir())
		sh(t, dir, "git init -q --object-format="+format+" repo; cd repo; echo a >a; git add a; git commit -qm Start")
		tree, err := Plan(t.Context(), dir+"/repo", Home{Under: dir + "/worktrees"}, "work", "")
		must(t, err)
		tree.UseStore(storesBeside(dir + "/worktrees"))
		must(t, Create(t.Context(), tree))
		got := sh(t, tree.Store, "git --git-dir=. fsck --strict 2>/dev/null")
		same(t, format, got, "dangling tree "+sh(t, tree.Path, "git hash-object -t tree /dev/null"))
	}
}

func TestPlanFindsTheBranchThatGitDoes(t *testing.T) {
	for _, test := range []struct{ do, want string }{
		{"true", "main"},
		{"git pack-refs --all", "main"},
		{"git switch -qc a/b", "a/b"},
		{"git switch -q --detach", ""},
		{"git symbolic-ref refs/heads/alias refs/heads/main; git symbolic-ref HEAD refs/heads/alias", "main"},
		{"ln -s refs/heads/main .git/refs/heads/alias; git symbolic-ref HEAD refs/heads/alias", "main"},
	} {
		repo, under := newRepo(t)
		sh(t, repo, test.do)
		tree, err := Plan(t.Context(), repo, Home{Under: under}, "work", "")
		must(t, err)
		Unplan(tree)
		same(t, test.do, tree.BaseBranch+" "+tree.Base, test.want+" "+sh(t, repo, "git rev-parse HEAD"))
	}
}
