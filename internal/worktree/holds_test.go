package worktree

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/internal/base/plain"
	"rcd/internal/worktree/inventory"
)

// holdsPrelude gives a script $UP, a repository elsewhere with a tag on no branch, and two functions.
// forge makes a clone look as if it came over the network.
const holdsPrelude = `export GIT_ALLOW_PROTOCOL=file; UP="$WS/../up"
	work() { echo "$1 $2" >>"$1/file"; git -C "$1" add .; git -C "$1" commit -qm "work in $1"; }
	forge() { git -C "$1" config remote.origin.url https://example.com/up.git; }
`

// A holdsBench is a worktree whose repository ignores some files, and its workspace, which has a .env.
type holdsBench struct {
	Tree
	t *testing.T
}

func newHoldsBench(t *testing.T) holdsBench {
	t.Helper()
	b := holdsBench{newTree(t), t}
	b.run(b.Workspace, `printf '%s\n' .env '*.db' '*.o' data node_modules 'dist/*' .DS_Store >.git/info/exclude
		echo KEY=1 >.env; git init -q -b main "$UP"; work "$UP"
		git -C "$UP" switch -q --detach; work "$UP"; git -C "$UP" tag -am v1 v1; git -C "$UP" switch -q main`)
	return b
}

func (b holdsBench) run(dir, script string) {
	b.t.Helper()
	sh(b.t, dir, "WS='"+b.Workspace+"'; "+holdsPrelude+script)
}

// land commits all that git sees and puts it on main, so that only the rest is left to hold.
func (b holdsBench) land() {
	b.t.Helper()
	b.run(b.Path, `git add -A; git commit -q --allow-empty -m Land; git -C "$WS" merge -q --ff-only rcd/work`)
}

func (b holdsBench) holds() string { return strings.Join(b.Holds(b.t.Context()), "; ") }

func TestWorkInARepositoryInsideHolds(t *testing.T) {
	const oneCommit = "1 unpushed commit in the inner repository "
	const oneFile = "1 uncommitted file in the inner repository "
	const clone, submodule = `git clone -q "$UP" data/c; forge data/c; `, `git submodule -q add "$UP" lib; `
	const dependency = `git clone -q "$UP" node_modules/d; forge node_modules/d; `
	for name, c := range map[string]struct{ script, want string }{
		"a gitlink with no .gitmodules": {"git init -q api; work api", oneCommit + "api"},
		"in an ignored folder":          {"git init -q data/a/b; work data/a/b", oneCommit + "data/a/b"},
		"among packages": {"git init -q node_modules/x; work node_modules/x",
			oneCommit + "node_modules/x"},
		"around tracked files":   {"mkdir s; echo >s/file; git add s; git init -q s; work s", oneCommit + "s"},
		"inside a clean clone":   {clone + "git init -q data/c/in; work data/c/in", oneCommit + "data/c/in"},
		"tagged, with no remote": {"git init -q api; work api; git -C api tag v1", oneCommit + "api"},
		"bare": {"git init -q t; work t; git clone -q --bare t data/b.git; rm -rf t",
			oneCommit + "data/b.git"},
		"pushed only next door": {`git init -q api; work api; git clone -q --bare api data/b.git
			git -C api remote add origin ../data/b.git; git -C api fetch -q`,
			oneCommit + "api; " + oneCommit + "data/b.git"},
		"cloned from what is gone": {`git init -q "$WS/../t"; work "$WS/../t"; git clone -q "$WS/../t" data/c
			rm -rf "$WS/../t"`, oneCommit + "data/c"},
		"on another branch": {clone + "git -C data/c switch -qc b; work data/c; git -C data/c switch -q main",
			oneCommit + "data/c"},
		"tagged in a clone": {clone + "work data/c; git -C data/c tag v2; git -C data/c reset -q --hard HEAD~",
			oneCommit + "data/c"},
		"stashed twice": {clone + "cd data/c; for n in 1 2; do echo $n >file; git stash -q; done",
			"2 stashed changes in the inner repository data/c"},
		"untracked there": {clone + "echo >data/c/new", oneFile + "data/c"},
		"only staged":     {clone + "cd data/c; echo >new; git add new; rm new", oneFile + "data/c"},
		"a hidden edit":   {clone + "cd data/c; git update-index --skip-worktree file; echo >file", oneFile + "data/c"},
		"before a commit": {"git init -q data/n; echo >data/n/new", oneFile + "data/n"},
		"damaged": {"git init -q data/n; work data/n; rm data/n/.git/HEAD data/n/file",
			inventory.UnreadableWork + " in the inner repository data/n"},
		"a gitlink that lost its .git": {"git init -q api; work api; git add api; rm -rf api/.git", oneFile + "api"},
		"a patched dependency":         {dependency + "echo >node_modules/d/file", oneFile + "node_modules/d"},
		"a commit in a dependency":     {dependency + "work node_modules/d", oneCommit + "node_modules/d"},
		"a submodule":                  {submodule + "work lib", oneCommit + "lib"},
		"a submodule's edit":           {submodule + "echo >lib/file", oneFile + "lib"},
		"a submodule that moved on": {submodule + "git -C lib switch -q --detach; work lib; git -C lib switch -q main",
			oneCommit + "lib"},
		"a submodule that was removed": {submodule + "work lib; git add lib; git commit -qm Lib; git rm -qf lib",
			oneCommit + "lib"},
		"a detached worktree": {"git worktree add -q --detach data/w; work data/w", oneCommit + "data/w"},

		"a clean clone":            {clone, ""},
		"a clean submodule":        {submodule, ""},
		"a clean dependency":       {dependency, ""},
		"a clone of the project":   {"git clone -q . data/c", ""},
		"a worktree with a branch": {"git worktree add -q data/w; work data/w", ""},
		"an empty repository":      {"git init -q data/n", ""},
		"pushed":                   {`git clone -q "$UP" data/c; work data/c; git -C data/c push -q origin HEAD:b`, ""},
		"a shallow clone of a tag": {`git clone -q --depth 1 -b v1 "file://$UP" data/c; forge data/c`, ""},
		"one fetched commit": {`git init -q node_modules/d; cd node_modules/d; git fetch -q --depth 1 "file://$UP" main
			git checkout -q FETCH_HEAD`, ""},
		"a package manager's mirror": {`git clone -q --mirror "$UP" node_modules/m; forge node_modules/m
			git clone -q node_modules/m node_modules/d`, ""},
		"a stray .git file":       {"mkdir -p node_modules/d; echo 'gitdir: ../gone' >node_modules/d/.git", ""},
		"a committed bare one":    {"git init -q t; work t; git clone -q --bare t fixture.git; rm -rf t", ""},
		"a copy of the workspace": {`cd "$WS"; git init -q data; work data; echo >data/new; cp -R data "$OLDPWD"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newHoldsBench(t)
			b.run(b.Path, c.script)
			b.land()
			warning, err := inventory.LeftOut(t.Context(), b.site())
			must(t, err)
			if (warning == "") != (c.want == "") || !strings.Contains(warning, strings.ReplaceAll(c.want, ";", ",")) {
				t.Errorf("the merge warns %q, want %q", warning, c.want)
			}
			if merged := b.Merged(t.Context()); merged != (c.want == "") {
				t.Errorf("merged = %v", merged)
			}
			must(t, b.Trash(t.Context()))
			same(t, "what it holds", b.holds(), c.want)
		})
	}
}

func TestIgnoredFilesHoldUnlessTheWorkspaceHasThem(t *testing.T) {
	const copied = `cp -p "$WS/.env" .; `
	for name, c := range map[string]struct{ before, inTrash, want string }{
		"new and edited": {"echo KEY=2 >.env; echo >app.db", "", "ignored file .env; ignored file app.db"},
		"edited with its size and time kept": {`echo KEY=2 >.env; touch -r "$WS/.env" .env`, "",
			"ignored file .env"},
		"a few in a folder": {"mkdir -p data/x; echo >data/x/a", "", "ignored file data/x/a"},
		"many in a folder":  {"mkdir data; touch data/a data/b data/c data/d", "", "4 ignored files in data/"},
		"an odd name":       {`printf x >"$(printf 'a\n\033b.db')"`, "", "ignored file " + plain.Line("a\n\x1bb.db")},
		"in sources named build": {"mkdir build; echo >build/main.c; echo >build/.env", "",
			"ignored file build/.env"},
		"in a submodule": {`git submodule -q add "$UP" lib; cd lib
			echo '*.db' >"$(git rev-parse --git-path info/exclude)"; echo >a.db`, "", "ignored file lib/a.db"},
		"the workspace's has changed": {copied, `echo KEY=3 >"$WS/.env"`, "ignored file .env"},
		"the workspace's is gone":     {copied, `rm "$WS/.env"`, "ignored file .env"},
		"the workspace's is a link":   {copied, `ln -sf "$PWD/.env" "$WS/.env"`, "ignored file .env"},
		"written in the trash":        {"", "echo >late.db", "ignored file late.db"},
		"a hidden edit in the trash": {"git update-index --skip-worktree a", "echo late >a",
			"files changed since the removal"},

		"an unchanged copy":       {copied, "", ""},
		"copied to the workspace": {"echo >app.db", `cp app.db "$WS"`, ""},
		"links to the workspace":  {`ln -s "$WS/.env" .env; ln -s "$WS/node_modules" node_modules`, "", ""},
		"what tools make again": {`mkdir -p s/node_modules/p dist
			touch s/a s/node_modules/p/.env dist/.gitkeep; echo >a.ts; echo a >dist/a.js
			touch .DS_Store; git add -f dist/.gitkeep; mkfifo pipe.db`, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newHoldsBench(t)
			b.run(b.Path, c.before)
			b.land()
			must(t, b.Trash(t.Context()))
			b.run(b.trashPath(), c.inTrash)
			same(t, "what it holds", b.holds(), c.want)
		})
	}
}

func TestCommitsThatArePushedFromTheTrashHoldNoLonger(t *testing.T) {
	b := newHoldsBench(t)
	b.run(b.Path, `git clone -q "$UP" api; work api`)
	must(t, b.Trash(t.Context()))
	same(t, "what it holds", b.holds(), "1 unpushed commit in the inner repository api")
	b.run(b.trashPath(), "git -C api push -q origin HEAD:saved")
	same(t, "what it holds after the push", b.holds(), "")
}

func TestALongListOfIgnoredFilesIsCutAndCounted(t *testing.T) {
	b := newHoldsBench(t)
	b.run(b.Path, "mkdir src; touch src/main.c z.db; for n in $(seq 200); do touch src/$n.o; done")
	b.land()
	must(t, b.Trash(t.Context()))
	holds := b.Holds(t.Context())
	same(t, "the length, the first and the last", fmt.Sprint(len(holds), " ", holds[0], ", ", holds[len(holds)-1]),
		"51 ignored file z.db, 151 more ignored files")
}

// Each step makes something under $D, and says whether that exists nowhere else.
func TestAnEntryHoldsExactlyWhatExistsNowhereElse(t *testing.T) {
	steps := []struct {
		script string
		unique bool
	}{
		{`git init -q $D; work $D`, true},
		{`git clone -q "$UP" $D; forge $D; work $D`, true},
		{`git clone -q "$UP" $D; echo $D >$D/file; git -C $D stash -q`, true},
		{`git clone -q "$UP" $D; echo $D >$D/new`, true},
		{`git clone -q "$UP" $D`, false},
		{`git clone -q "$UP" $D; forge $D; git -C $D switch -q --detach v1`, false},
		{`git clone -q "$UP" $D; work $D; git -C $D push -q origin HEAD:refs/heads/$(basename $D)`, false},
	}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			b := newHoldsBench(t)
			parents := []string{".", "data", "node_modules", "deep/er"}
			var want, got []string
			for n := range 6 {
				step := steps[random.IntN(len(steps))]
				folder := filepath.Join(parents[random.IntN(len(parents))], fmt.Sprint("r", n))
				b.run(b.Path, "D="+folder+"; "+step.script)
				parents = append(parents, folder)
				if step.unique {
					want = append(want, folder)
				}
			}
			must(t, b.Trash(t.Context()))
			for _, line := range b.Holds(t.Context()) {
				got = append(got, line[strings.LastIndex(line, " ")+1:])
			}
			slices.Sort(got)
			slices.Sort(want)
			same(t, "the repositories that hold", strings.Join(got, " "), strings.Join(want, " "))
		})
	}
}
