package worktree

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/internal/worktree/copies"
)

var testLayout = copies.Layout{
	Places: []string{".agent"}, Instructions: []string{"RULES.md"}, Except: []string{".agent/worktrees"},
	Settings: []string{".agent/settings.json", ".agent/config.toml"},
}

// treeAfter runs commands in a new repository, and then gives a folder of it a worktree.
func treeAfter(t *testing.T, folder, commands string) Tree {
	t.Helper()
	repo, under := newRepo(t)
	sh(t, repo, commands)
	tree, err := Plan(t.Context(), filepath.Join(repo, folder), Home{Under: under + ` [it's "odd"=]`}, "work", "")
	must(t, err)
	tree.UseStore(storesBeside(under))
	must(t, Create(t.Context(), tree))
	return tree
}

func guard(t *testing.T, tree Tree) {
	t.Helper()
	warning, err := tree.Guard(t.Context(), testLayout)
	must(t, err)
	same(t, "the warning", warning, "")
}

// asAgent runs commands in the worktree with the environment that an agent gets.
func asAgent(t *testing.T, tree Tree, commands string) string {
	t.Helper()
	name, value, _ := strings.Cut(tree.GitEnv()[0], "=")
	return sh(t, tree.Path, "export "+name+"='"+strings.ReplaceAll(value, "'", `'\''`)+"'\n"+commands)
}

func dirtyPaths(t *testing.T, tree Tree) string {
	t.Helper()
	must(t, tree.RevealEdits())
	out, err := tree.work().Records(t.Context(), "status", "--porcelain", "-z", "--untracked-files=all")
	must(t, err)
	for i, line := range out {
		out[i] = line[3:]
	}
	slices.Sort(out)
	return strings.Join(out, " ")
}

func TestGuardCopiesWhatTheAgentReadsAndNothingElse(t *testing.T) {
	tree := treeAfter(t, "app", `mkdir -p app/.agent app/src tools 'my hooks' .agent/worktrees/w .agent/node_modules/p
		echo x | tee app/src/code.js other.js; printf '.env\ntools/\n' >.gitignore; git add .; git commit -qm More
		echo unfinished | tee app/src/code.js other.js
		touch .env tools/helper.py tools/unrelated.sh 'my hooks/a b.sh' .agent/worktrees/w/f .agent/node_modules/p/f
		touch .agent/run.log app/src/RULES.md extra.md ../shared.md app/local.sh '.agent/* [odd] '
		echo 'import helper; protect(".env")' >tools/guard.py; echo 'See @extra.md.' >RULES.md
		ln -s ../../shared.md .agent/shared.md
		printf '\357\273\277{"hooks": {"Before": [{"command": "python3 \\"$DIR\\"/tools/guard.py .env"}, // why
			{"command": "sh \\"${DIR}/my hooks/a b.sh\\""}]},
			"permissions": ["Bash(node other.js)"]}' >.agent/settings.json
		echo 'servers.own.args = ["./local.sh", "src/code.js"]' >app/.agent/config.toml`)
	guard(t, tree)
	same(t, "the copies", sh(t, tree.Path, "git ls-files --others"), strings.Join([]string{
		".agent/* [odd] ", ".agent/node_modules", ".agent/settings.json", ".agent/shared.md", "RULES.md",
		"app/.agent/config.toml", "app/local.sh", "app/src/RULES.md", "extra.md", "my hooks/a b.sh",
		"tools/guard.py", "tools/helper.py",
	}, "\n"))
	same(t, "tracked code",
		sh(t, tree.Path, "cat .agent/shared.md .agent/node_modules/p/f app/src/code.js other.js"), "x\nx")
	same(t, "the changes", dirtyPaths(t, tree), "")
	same(t, "a repository inside",
		asAgent(t, tree, "git init -q in; cd in; touch RULES.md; git status -s"), "?? RULES.md")
}

func TestTheUsersOwnExcludesStillHold(t *testing.T) {
	tree := treeAfter(t, "", `printf '*.swp' >../excludes; git config core.excludesFile "$PWD/../excludes"
		touch RULES.md`)
	before := sh(t, tree.GitDir, "cat config info/exclude ../../excludes")
	guard(t, tree)
	same(t, "what is staged", asAgent(t, tree, "touch a.swp new; git add -A; git status -s"), "A  new")
	same(t, "the user's files", sh(t, tree.GitDir, "cat config info/exclude ../../excludes"), before)
	same(t, "the checkout", sh(t, tree.Workspace, "git status -s"), "?? RULES.md")
}

func TestACopyThatGitInsistsOnListingIsNamed(t *testing.T) {
	tree := treeAfter(t, "", `echo '!RULES.md' >.gitignore; echo 'f filter=own' >.gitattributes
		mkdir .agent; echo 1 >.agent/f
		git add .; git commit -qm More; echo 22 >.agent/f; touch RULES.md`)
	warning, err := tree.Guard(t.Context(), testLayout)
	if err != nil || !strings.Contains(warning, ": .agent/f, RULES.md.") {
		t.Fatalf("Guard = %q, %v", warning, err)
	}
	same(t, "the guard, and what is staged", sh(t, tree.Path, "cat .agent/f; git diff --cached"), "22")
	guard(t, tree) // which warns no second time
}

func TestGuardWritesNothingThroughASymlink(t *testing.T) {
	tree := treeAfter(t, "", "mkdir .agent ../outside; touch .agent/f")
	must(t, os.Symlink(filepath.Dir(tree.Workspace)+"/outside", tree.Path+"/.agent"))
	guard(t, tree)
	same(t, "the folder behind the link", sh(t, tree.Workspace, "ls ../outside"), "")
}

func TestTheHomeFoldersSettingsAreNoProjects(t *testing.T) {
	tree := treeAfter(t, "", "mkdir .agent; touch .agent/login")
	t.Setenv("HOME", tree.Workspace)
	guard(t, tree)
	same(t, "the copies", sh(t, tree.Path, "git ls-files --others"), "")
}

func TestAnIncludedCopyOfAGuardIsKeptFresh(t *testing.T) {
	tree := treeAfter(t, "", `echo RULES.md | tee .gitignore .worktreeinclude; git add .; git commit -qm More
		echo 1 >RULES.md`)
	must(t, tree.Fill(t.Context(), io.Discard))
	guard(t, tree)
	sh(t, tree.Workspace, "echo 22 >RULES.md")
	guard(t, tree)
	same(t, "the copy", sh(t, tree.Path, "cat RULES.md"), "22")
}

// Whatever either side does, a file that the session has not edited is the checkout's and is not listed,
// and one that it has edited keeps that edit and is listed or committed.
func TestGuardsFollowTheCheckoutAndKeepTheSessionsEdits(t *testing.T) {
	paths := []string{".agent/tracked", ".agent/tracked too", ".agent/loose", "RULES.md"}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			tree := treeAfter(t, "", `mkdir .agent; echo base | tee .agent/tracked '.agent/tracked too'
				git add .; git commit -qm More; echo base | tee .agent/loose RULES.md`)
			edits, uncommitted := map[string]string{}, map[string]bool{}
			guard(t, tree)
			for step := range 14 {
				path, text := paths[random.IntN(len(paths))], fmt.Sprintf("%04d", step)
				write := fmt.Sprintf("mkdir -p .agent; echo %s >'%s'", text, path)
				action := random.IntN(10)
				t.Log(action, path)
				switch action {
				case 0, 1, 2, 3:
					sh(t, tree.Workspace, write)
				case 4:
					sh(t, tree.Workspace, "rm -f '"+path+"'")
				case 5:
					sh(t, tree.Workspace, "git add -A; git commit -qm Theirs --allow-empty")
				case 6:
					asAgent(t, tree, write)
					edits[path], uncommitted[path] = text, true
				case 7:
					asAgent(t, tree, "git add -A; git commit -qm Ours --allow-empty")
					clear(uncommitted)
				case 8:
					asAgent(t, tree, "git read-tree HEAD") // which forgets every file's size and times
				case 9:
					if len(uncommitted) == 0 {
						asAgent(t, tree, "git clean -qfdx; git reset -q --hard")
					}
				}
				guard(t, tree)
				for _, path := range paths {
					want, edited := edits[path]
					if !edited {
						const theirsOrBase = "cat '%s' 2>/dev/null || git show '%s:%[1]s' 2>/dev/null || :"
						want = sh(t, tree.Workspace, fmt.Sprintf(theirsOrBase, path, tree.Base))
					}
					same(t, path, sh(t, tree.Path, "cat '"+path+"' 2>/dev/null || :"), want)
				}
				same(t, "the changes", dirtyPaths(t, tree), strings.Join(slices.Sorted(maps.Keys(uncommitted)), " "))
				isUncommitted := func(path string) bool { return uncommitted[path] }
				committed := slices.DeleteFunc(slices.Sorted(maps.Keys(edits)), isUncommitted)
				landed := strings.Split(sh(t, tree.Path, "git diff --name-only "+tree.Base+" HEAD"), "\n")
				landed = slices.DeleteFunc(landed, isUncommitted)
				same(t, "what is committed", strings.Join(landed, " "), strings.Join(committed, " "))
			}
		})
	}
}

func TestAnAgentsOwnMarkInItsSettingsIsNoEdit(t *testing.T) {
	tree := treeAfter(t, "", `mkdir .agent; echo '{"deny": ["a"]}' >.agent/settings.json`)
	guard(t, tree)
	sh(t, tree.Path, `printf '{\n  "deny": ["a"],\n  "$version": 4\n}' >.agent/settings.json`)
	same(t, "the changes", dirtyPaths(t, tree), "")
	sh(t, tree.Workspace, `echo '{"deny": ["b"]}' >.agent/settings.json`)
	guard(t, tree)
	same(t, "the copy", sh(t, tree.Path, "cat .agent/settings.json"), `{"deny": ["b"]}`)
	sh(t, tree.Path, `echo '{"deny": []}' >.agent/settings.json`)
	same(t, "the changes after an edit", dirtyPaths(t, tree), ".agent/settings.json")
}

func TestCopiesStayHiddenWhenTheRepositoryMoves(t *testing.T) {
	tree := treeAfter(t, "", "touch RULES.md")
	guard(t, tree)
	moved := tree.Workspace + "-moved"
	must(t, os.Rename(tree.Workspace, moved))
	sh(t, moved, "git worktree repair")
	tree.Workspace, tree.GitDir = moved, moved+"/.git"
	same(t, "the changes", dirtyPaths(t, tree), "")
}
