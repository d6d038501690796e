package worktree

import (
	"errors"
	"fmt"
	"testing"
)

// lookAt lists all that a worktree has, and what git makes of that.
const lookAt = `find . -path ./.git -prune -o -type f -print | sort | xargs cksum; ls -lR | cut -c1-10
	git status --porcelain=v2 --ignored; git ls-files -s -v; git rev-parse HEAD ORIG_HEAD; git reflog --format=%gs`

func TestASpareGivesTheWorktreeThatACheckoutWould(t *testing.T) {
	const commit = "; git add .; git commit -qm More"
	for name, setUp := range map[string]string{
		"kinds of file": `mkdir -p d/e; echo x >d/e/run; chmod +x d/e/run; ln -s a link; echo x >é` + commit +
			`; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm Module`,
		"line endings": `printf 'a text eol=crlf\nb ident\n' >.gitattributes; echo '$Id$' >b` + commit,
		"a filter": `echo 'a filter=up' >.gitattributes; echo 'b -filter' >>.gitattributes` + commit +
			`; git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z'`,
		"a split index": `git config core.splitIndex true; git update-index --split-index`,
		// The base has a hook too, which git worktree add does not run.
		"a hook": `mkdir h; printf '#!/bin/sh\necho base >hooked\n' >h/post-checkout; chmod +x h/post-checkout` +
			commit + `; printf '#!/bin/sh\necho "$@" >hooked\n' >h/post-checkout; git config core.hooksPath h`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo, under := newRepo(t)
			sh(t, repo, setUp)
			before := sh(t, repo, "find .git | sort")
			spare, err := MakeSpare(t.Context(), repo, under, "")
			must(t, err)
			same(t, "git's files", sh(t, repo, "find .git | sort"), before)

			plain, err := Plan(t.Context(), repo, Home{Under: under}, "plain", "")
			must(t, err)
			plain.UseStore(storesBeside(under))
			must(t, Create(t.Context(), plain))
			quick, err := Plan(t.Context(), repo, Home{Under: under}, "quick", "")
			must(t, err)
			quick.UseStore(storesBeside(under))
			written := sh(t, spare.files(), "ls -i b")
			must(t, spare.Create(t.Context(), quick))
			same(t, "the file that was written ahead", sh(t, quick.Path, "ls -i b"), written)
			must(t, spare.Discard())
			same(t, "the worktree", sh(t, quick.Path, lookAt), sh(t, plain.Path, lookAt))
			same(t, "used, and left", fmt.Sprint(spare.Used(), LeftSpares([]string{under})), "true []")
		})
	}
}

func TestASparseCheckoutGetsNoSpare(t *testing.T) {
	repo, under := newRepo(t)
	sh(t, repo, "git sparse-checkout set d")
	if _, err := MakeSpare(t.Context(), repo, under, ""); !errors.Is(err, ErrSparse) {
		t.Errorf("error = %v", err)
	}
}

func TestARepairTakesNoSpareForAWorktree(t *testing.T) {
	repo, under := newRepo(t)
	_, err := MakeSpare(t.Context(), repo, under, "")
	must(t, err)
	paths, err := Finder{Roots: []string{under}}.Paths()
	must(t, err)
	same(t, "worktrees and spares", fmt.Sprint(paths, len(LeftSpares([]string{under}))), "[] 1")
}
