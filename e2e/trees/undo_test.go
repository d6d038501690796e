package trees

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/workbench"
)

var undoHint = regexp.MustCompile(`To undo: rcd rewind \S+ (\d+)`)

// goBack runs a revert or rewind. It returns the checkpoint that undoes it, if it changed anything,
// and all that it said.
func goBack(w workbench.Bench, args ...string) (undo, said string) {
	w.T.Helper()
	result := w.Try(args...)
	if result.Code != 0 {
		w.T.Fatalf("rcd %q: %s", args, result.Stderr)
	}
	if match := undoHint.FindStringSubmatch(result.Stderr); match != nil {
		undo = match[1]
	}
	return undo, result.Stdout + result.Stderr
}

func TestGoingBackNeverDeletesWhatWasIgnored(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"worktree", "same-dir"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			m := harness.New(t)
			m.CommitFiles(m.Repo, ".gitignore", "*.db\nnode_modules/\n")
			m.Start("--mode", mode)
			w := workbench.Open(m)
			m.PutFiles(w.WorkDir, "app.db", "rows\n", "node_modules/x/index.js", "x\n", "notes", "n\n")
			m.WriteFile(m.Repo+"/.git/info/exclude", "notes\n")
			start := filesState(t, w.WorkDir)
			w.Turn("echo other >.gitignore; echo made >made; : >$(git rev-parse --git-path info/exclude)")
			exposed := filesState(t, w.WorkDir)

			undo, said := goBack(w, "rewind", "--yes", w.ID, "1")
			harness.Contains(t, said, "Returned .gitignore, made to", "so they stay: app.db, node_modules, notes")
			wantSame(t, "the files after the rewind", filesState(t, w.WorkDir), start)
			goBack(w, "rewind", "--yes", w.ID, undo)
			wantSame(t, "the files after its undo", filesState(t, w.WorkDir), exposed)

			m.WriteFile(m.Repo+"/.git/info/exclude", "notes\n")
			goBack(w, "revert", "--yes", w.ID, ".")
			wantSame(t, "the files after a revert", filesState(t, w.WorkDir), start)

			// The other way round: it is going back that exposes the files.
			w.Turn("echo .env.local >>.gitignore; echo key >.env.local")
			ignoring := filesState(t, w.WorkDir)
			undo, _ = goBack(w, "revert", "--yes", w.ID, ".gitignore")
			goBack(w, "rewind", "--yes", w.ID, undo)
			wantSame(t, "the files after the revert's undo", filesState(t, w.WorkDir), ignoring)
		})
	}
}

func TestUndoTouchesOnlyWhatItsRevertChanged(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.PutFiles(w.WorkDir, "a", "a\n", "b", "b\n", "c", "c\n")
	undo, _ := goBack(w, "revert", w.ID, "a")
	goBack(w, "revert", w.ID, "b")
	w.PutFiles(w.WorkDir, "c", "later\n", "d", "later\n")
	goBack(w, "rewind", w.ID, undo)
	w.WantChanged("added a", "added c", "added d")
	wantSame(t, "the later edit", w.ReadFile(w.WorkDir, "c"), "later\n")
	goBack(w, "rewind", "--all", w.ID, undo)
	w.WantChanged("added a", "added b", "added c")
}

func TestRewindGivesBackExactBytesAndSaysWhatItCannot(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Link("truncate", harness.NeedProgram(t, "truncate"))
	m.CommitFiles(m.Repo, ".gitignore", "*.db\n", ".gitattributes", "* text=auto\n", "grows", "small\n")
	m.Start()
	w := workbench.Open(m)
	m.Shell(w.WorkDir,
		`printf 'a\r\n' >windows; echo k >key; chmod 600 key; echo rows >app.db; truncate -s 70M video kept`)
	w.Turn("rm video app.db windows key; truncate -s 70M grows")

	undo, said := goBack(w, "rewind", w.ID, "1")
	harness.Contains(t, said, "cannot come back", "video (larger than 64 MiB)", "app.db (ignored by git)")
	harness.Contains(t, m.Shell(w.WorkDir, "ls -l key kept"), "-rw-------", "73400320")
	wantSame(t, "the files", m.ReadFile(w.WorkDir, "windows")+m.ReadFile(w.WorkDir, "grows"), "a\r\nsmall\n")
	goBack(w, "rewind", w.ID, undo)
	harness.Contains(t, m.Shell(w.WorkDir, "ls -l grows"), "73400320")
}

func TestSoakGoingBackWorksAmongTooManyFilesToRecord(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	w := workbench.Start(t)
	w.Turn("echo work >work")
	const files = 50_001
	for i := range files {
		folder := fmt.Sprint(w.WorkDir, "/deps/", i/500)
		if i%500 == 0 {
			harness.Check(t, os.MkdirAll(folder, 0o755))
		}
		harness.Check(t, os.WriteFile(fmt.Sprint(folder, "/", i), nil, 0o644))
	}
	w.WantChanged("added work")
	harness.Contains(t, w.Try("diff", w.ID).Stderr, "deps, a folder with too many new files")

	undo, _ := goBack(w, "revert", w.ID, "deps")
	wantAbsent(t, w.WorkDir, "deps")
	goBack(w, "rewind", w.ID, undo)
	wantSame(t, "the files after the undo", w.Shell(w.WorkDir, "find deps -type f | wc -l"), fmt.Sprint(files))
	goBack(w, "rewind", w.ID, "1")
	wantSame(t, "the files after a rewind", w.Shell(w.WorkDir, "ls"), "README.md")
}

func TestGoingBackAsksBeforeItDeletesWhatItCannotKeep(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Configure(`checkpoint_limit = "1 MB"`)
	m.Start()
	w := workbench.Open(m)
	m.Shell(w.WorkDir, "head -c 2000000 /dev/zero >large; echo small >small")
	harness.Contains(t, m.Refused("revert", w.ID, "."), "cannot be undone", "large goes for good")
	undo, _ := goBack(w, "revert", "--yes", w.ID, ".")
	_, said := goBack(w, "rewind", w.ID, undo)
	harness.Contains(t, said, "Returned small", "cannot come back", "large")
}

func TestAnIncludedSecretIsNotCommittedUnasked(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.CommitFiles(m.Repo, ".gitignore", ".env\n", ".worktreeinclude", ".env\n")
	m.PutFiles(m.Repo, ".env", "KEY=1\n")
	m.Start()
	w := workbench.Open(m)
	w.Turn("echo dist >.gitignore")
	harness.Contains(t, m.Refused("commit", w.ID), ".env would be committed, although git ignored it")
	w.Turn("git commit -qm Ignore .gitignore")
	harness.Contains(t, m.Refused("commit", w.ID), ".env would be committed")
	m.Run("commit", "--yes", w.ID)
	harness.Contains(t, m.Git(w.WorkDir, "ls-files"), ".env")
}

func TestAbsolutePathsWorkInAFolderThatIsNoRepository(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Shell(m.Repo, "rm -rf .git")
	m.Start("--mode", "same-dir")
	w := workbench.Open(m)
	w.Turn("echo one >a; echo two >b")
	path := w.WorkDir + "/a"
	wantSame(t, "the list", strings.Join(strings.Fields(m.Run("diff", "--stat", w.ID, path)), " "), "added +1 -0 - a")
	harness.Contains(t, m.Run("show", w.ID, path), "one")
	harness.Contains(t, m.Refused("diff", w.ID, m.Dir), "outside the session's directory")
	goBack(w, "revert", "--yes", w.ID, path)
	w.WantChanged("added b")
}
