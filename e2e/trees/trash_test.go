package trees

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/aging"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

// mischief lists what an agent might do to a worktree. $F and $G are file names, $N is unique.
var mischief = []string{
	`echo $N >"./$F"`,
	`echo $N >"./$F"; git add -- "./$F"`,
	`echo $N >"./$F"; git add -- "./$F"; echo again >>"./$F"`,
	`echo $N >"./$F"; git add -- "./$F"; rm "./$F"`,
	`echo $N >"./$F"; git add -N -- "./$F"`,
	`echo $N >"./$F"; git add -A; git commit -qm $N`,
	`echo $N >"./$F"; git add -A; git commit -qm $N; git reset -q --hard HEAD~`,
	`rm -f "./$F"`,
	`git rm -q --cached -- "./$F"`,
	`git mv -- "./$F" "./$G"`,
	`chmod +x "./$F"`,
	`ln -s "./$G" link$N; ln -s /nowhere dangling$N`,
	`mkdir -p ignored/$N empty$N; head -c 3000 /dev/urandom >ignored/$N/blob`,
	`head -c 3000 /dev/urandom >"./$F"; git add -A`,
	`echo $N >README.md; git update-index --assume-unchanged README.md`,
	`git init -q inner$N; git -C inner$N commit -q --allow-empty -m inner`,
	`echo $N >"./$F"; git add -A; git commit -qm $N; git switch -q --detach; git commit -q --allow-empty -m detached`,
	`git switch -q -c side$N`,
}

// unfinished lists operations that stop at a conflict with a commit that no branch holds.
var unfinished = []string{"git merge $OTHER", "git cherry-pick $OTHER", "git rebase $OTHER"}

func randomState(m *harness.Machine, dir string, random *rand.Rand) {
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	var script strings.Builder
	steps := func(n int) {
		for range n {
			fmt.Fprintf(&script, "F='%s' G='%s' N=%d; (%s) || true\n",
				pick(oddNames), pick(oddNames), random.Uint32(), pick(mischief))
		}
	}
	steps(8)
	if random.IntN(2) == 0 {
		fmt.Fprintf(&script,
			`git add -A; git commit -q --allow-empty -m fork; echo theirs%d >clash; git add -A; git commit -qm theirs
			OTHER=$(git rev-parse HEAD); git reset -q --hard HEAD~
			echo ours >clash; git add -A; git commit -qm ours; %s || true
		`, random.Uint32(), pick(unfinished))
	}
	steps(1 + random.IntN(6))
	m.Shell(dir, "set +e\n"+script.String())
}

// deepState adds what only a running operation or the reflog still names.
func deepState(m *harness.Machine, dir string) string {
	return wholeState(m, dir) + m.Shell(dir, `git log -g --format='%H %T' HEAD
		for name in MERGE_HEAD CHERRY_PICK_HEAD REBASE_HEAD ORIG_HEAD; do
			if id=$(git rev-parse -q --verify $name); then git log -1 --format="$name %H %T" $id; fi
		done
		git ls-files --stage | grep -v ^160000 | cut -d' ' -f2 | git cat-file --batch-check`)
}

func TestSoakRandomWorktreesComeBackIdentical(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.CommitFiles(m.Repo, ".gitignore", "ignored/\n", "a b", "tracked\n", "-rf", "tracked\n",
		"line\nbreak", "tracked\n")
	m.Start()
	random := harness.Random(t)
	for round := range harness.Rounds(3, 200) {
		w := workbench.Open(m)
		randomState(m, w.WorkDir, random)
		before, branch := deepState(m, w.WorkDir), m.Session(w.ID).Branch
		m.Run("rm", w.ID)
		wantAbsent(t, w.WorkDir)
		if round%2 == 0 {
			m.Git(m.Repo, "branch", "-D", branch)
		}
		collectGarbage(m)
		m.Run("restore", w.ID)
		wantSame(t, "the restored worktree", deepState(m, w.WorkDir), before)
		m.Git(w.WorkDir, "fsck", "--no-dangling")
		m.Run("rm", w.ID)
		m.Run("trash", "purge", "--yes", w.ID)
	}
	wantNoTrace(m)
}

func TestRemoveStopsTheAgentAndRestoreKeepsTheConversation(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.Send(w.ID, harness.Script(harness.Say("before the removal"), harness.Hold("busy")))
	w.Model.AwaitHold("busy")
	pid := w.Session(w.ID).PID
	harness.Contains(t, w.Run("rm", w.ID), "rcd restore work")
	if harness.Alive(pid) {
		t.Error("the agent outlived rcd rm")
	}
	if listed := w.Run("ls", "--json") + w.Git(w.Repo, "worktree", "list"); strings.Contains(listed, w.WorkDir) {
		t.Errorf("the removed session is still listed:\n%s", listed)
	}
	harness.Contains(t, w.Refused("send", w.ID, "hello"), "in the trash", "rcd restore")
	other := workbench.Open(w.Machine)
	if other.WorkDir == w.WorkDir {
		t.Error("a new session took the removed one's folder")
	}

	w.Shutdown()
	w.Start()
	w.Run("restore", "work")
	harness.Contains(t, w.Transcript(w.ID).Text(protocol.KindText), "before the removal")
	w.Turn("echo again >again")
	w.WantChanged("added again")
	harness.Contains(t, w.Refused("restore", w.ID), "not in the trash")
	harness.Contains(t, w.Refused("trash", "purge", w.ID), "not in the trash")
}

func TestRestoreLeavesABranchThatMovedOn(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.CommitFiles(w.WorkDir, "a", "agent\n")
	head := w.Git(w.WorkDir, "rev-parse", "HEAD")
	w.Run("rm", w.ID)
	w.Git(w.Repo, "switch", "-q", "rcd/work")
	w.CommitFiles(w.Repo, "a", "user\n")
	theirs := wholeState(w.Machine, w.Repo)

	w.WriteFile(w.WorkDir+"/squatter", "someone else's\n")
	harness.Contains(t, w.Refused("restore", w.ID), "something else is now at "+w.WorkDir)
	harness.Check(t, os.Remove(w.WorkDir+"/squatter"))
	harness.Contains(t, w.Try("restore", w.ID).Stderr, "checked out in "+w.Repo, "rcd/work-restored")
	wantSame(t, "the restored commit", w.Git(w.WorkDir, "rev-parse", "HEAD"), head)
	wantSame(t, "the session's branch", w.Session(w.ID).Branch, "rcd/work-restored")
	w.Run("rm", w.ID)
	w.Run("trash", "purge", "--yes", w.ID)
	wantSame(t, "the user's checkout", wholeState(w.Machine, w.Repo), theirs)
}

func TestWorktreeDeletedByHand(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	for _, pruned := range []bool{false, true} {
		w := workbench.Open(m)
		w.CommitFiles(w.WorkDir, "committed", "c\n")
		w.PutFiles(w.WorkDir, "loose", "l\n")
		w.Turn("true")
		w.Run("stop", w.ID)
		harness.Check(t, os.RemoveAll(w.WorkDir))
		if pruned {
			collectGarbage(w.Machine)
		}
		for _, command := range [][]string{{"diff", w.ID}, {"commit", w.ID}, {"merge", w.ID}, {"send", w.ID, "hello"}} {
			harness.Contains(t, w.Refused(command...), "was deleted outside rcd", "rcd restore work")
		}
		if pruned {
			w.Run("rm", w.ID)
		}
		w.Run("restore", w.ID)
		w.WantChanged("added committed")
		w.Run("rewind", w.ID, "1")
		w.WantChanged("added committed", "added loose")

		harness.Check(t, os.Remove(w.WorkDir+"/.git"))
		harness.Contains(t, w.Refused("diff", w.ID), "its .git file")
		w.Run("restore", w.ID)
		w.WantChanged("added committed", "added loose")
	}
}

func TestTrashKeepsWorkUntilAPersonSaysSo(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	lib := m.NewRepo("lib")
	m.Git(m.Repo, "-c", "protocol.file.allow=always", "submodule", "-q", "add", lib, "lib")
	m.CommitFiles(m.Repo, ".gitignore", "dist\n")
	m.Start()
	const commit = "echo $PWD >>$(basename $PWD); git add .; git commit -qm work;"
	holds := map[string]string{}
	for _, c := range []struct{ work, holds string }{
		{"mkdir dist; head -c 300000 /dev/urandom >dist/big.o", ""},
		{commit + `git -C "$HOME/../repo" merge -q --squash $(git rev-parse HEAD)
			git -C "$HOME/../repo" commit -qm squashed`, ""},
		{commit + commit, "2 unmerged commits"},
		{commit + "git revert --no-edit HEAD", "2 unmerged commits"},
		{commit + "git switch -q --detach HEAD~", "1 unmerged commit"},
		{"echo x >loose", "1 uncommitted file (loose)"},
		{"echo x >README.md; git update-index --skip-worktree README.md",
			"1 uncommitted file (README.md with an edit hidden from git)"},
		{"cd lib; git switch -qc side; git commit -q --allow-empty -m inner; git switch -q --detach HEAD~",
			"1 unpushed commit in the inner repository lib"},
	} {
		w := workbench.Open(m)
		m.Shell(w.WorkDir, c.work)
		m.Run("rm", w.ID)
		holds[w.ID] = c.holds
	}
	// A shell that is in a worktree follows it into the trash.
	for _, late := range []string{"echo x >late", "echo x >README.md"} {
		w := workbench.Open(m)
		m.Shell(w.WorkDir, "rcd rm "+w.ID+"; "+late)
		holds[w.ID] = "files changed since the removal"
	}
	entries := m.Trash()
	for _, e := range entries {
		if got := strings.Join(e.Holds, ", "); got != holds[e.ID] || (e.Expires == nil) != (got != "") {
			t.Errorf("%s holds %q and expires %v, want it to hold %q", e.Slug, got, e.Expires, holds[e.ID])
		}
	}
	if len(entries) != len(holds) || entries[0].Bytes < entries[1].Bytes+200_000 {
		t.Fatalf("entries = %+v, want %d, the first 300 kB larger", entries, len(holds))
	}
	harness.Contains(t, m.Run("trash"), "KiB", "never: it holds 2 unmerged commits")

	aging.AgeTrash(m, 29)
	if n := len(m.Trash()); n != len(holds) {
		t.Fatalf("%d entries are left after 29 days, want %d", n, len(holds))
	}
	aging.AgeTrash(m, 31)
	harness.Eventually(t, "two entries to expire", func() bool { return m.Status().Counters["trash_expired"] == 2 })
	entries = m.Trash()
	if len(entries) != len(holds)-2 || slices.ContainsFunc(entries, func(e protocol.TrashEntry) bool {
		return holds[e.ID] == ""
	}) {
		t.Fatalf("left after 31 days: %+v", entries)
	}
	harness.Contains(t, m.Refused("trash", "purge", entries[0].ID), "2 unmerged commits", "--yes")
	m.Run("trash", "purge", "--all", "--yes")
	wantNoTrace(m)
	m.Refused("log", entries[0].ID)
}

func TestCleanRemovesOnlyWhatIsMerged(t *testing.T) {
	t.Parallel()
	merged := workbench.Start(t)
	m := merged.Machine
	fresh, unmerged, dirty := workbench.Open(m), workbench.Open(m), workbench.Open(m)
	for _, w := range []workbench.Bench{merged, unmerged, dirty} {
		m.CommitFiles(w.WorkDir, w.ID, "work\n")
	}
	m.Run("merge", merged.ID)
	m.Run("merge", "--squash", dirty.ID)
	m.Shell(dirty.WorkDir, "head -c 300000 /dev/urandom >draft")
	use := harness.RunJSON[[]protocol.SessionDisk](m, "du", "--json")
	if len(use) != 4 || use[3].Bytes < use[0].Bytes+200_000 || !use[0].Merged || use[1].Merged ||
		use[2].Merged || use[3].Merged {
		t.Errorf("disk use = %+v", use)
	}
	harness.Contains(t, m.Run("du"), "KiB", "yes")
	m.Run("clean")
	if entries := m.Trash(); len(entries) != 1 || entries[0].ID != merged.ID {
		t.Errorf("the trash holds %+v, want only %s and not %s", entries, merged.ID, fresh.ID)
	}
}
