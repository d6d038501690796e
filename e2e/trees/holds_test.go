package trees

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/aging"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

// wantHolds checks what the trash says that a session holds, and that it expires only if that is nothing.
func wantHolds(m *harness.Machine, id, want string) {
	m.T.Helper()
	for _, e := range m.Trash() {
		if e.ID == id {
			wantSame(m.T, "what the entry holds", strings.Join(e.Holds, ", "), want)
			expect.Equal(m.T, "whether it expires", e.Expires != nil, want == "")
			return
		}
	}
	m.T.Fatalf("%s is not in the trash", id)
}

// mergedBench starts a session whose one commit is on main.
func mergedBench(m *harness.Machine) workbench.Bench {
	m.T.Helper()
	w := workbench.Open(m)
	m.CommitFiles(w.WorkDir, w.ID, "work\n")
	m.Run("merge", w.ID)
	return w
}

func TestARepositoryInsideTheWorktreeIsNotLostUnasked(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t)
	w.Turn(`git init -q api; echo only >api/main.go; git -C api add .; git -C api commit -qm Only
		git add api; git commit -qm "Add api"`)
	const work = "1 unpushed commit in the inner repository api"
	harness.Contains(t, w.Try("merge", "--yes", w.ID).Stderr, work)
	harness.Contains(t, w.Run("clean"), "No resting session")
	w.Run("rm", w.ID)
	aging.AgeTrash(w.Machine, 31)
	wantHolds(w.Machine, w.ID, work)
	harness.Contains(t, w.Refused("trash", "purge", w.ID), work, "--yes")
	w.Run("restore", w.ID)
	wantSame(t, "the inner commit", w.Git(w.WorkDir+"/api", "show", "HEAD:main.go"), "only")
}

func TestIgnoredFilesAreNamedAndDoNotExpire(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.CommitFiles(m.Repo, ".gitignore", ".env\n*.db\nnode_modules\n", ".worktreeinclude", ".env\n")
	m.PutFiles(m.Repo, ".env", "KEY=1\n")
	m.Start()
	edited, untouched := workbench.Open(m), workbench.Open(m)
	m.PutFiles(edited.WorkDir, ".env", "KEY=2\n", "app.db", "rows\n")
	m.PutFiles(untouched.WorkDir, "node_modules/left-pad/index.js", "\n")
	m.Run("rm", edited.ID, untouched.ID)
	wantHolds(m, edited.ID, "ignored file .env, ignored file app.db")
	wantHolds(m, untouched.ID, "")
	harness.Contains(t, m.Refused("trash", "purge", edited.ID), ".env", "app.db")

	// A file that matched the workspace's at the removal becomes the only copy once the workspace's changes.
	m.PutFiles(m.Repo, ".env", "KEY=3\n")
	harness.Contains(t, m.Refused("trash", "purge", untouched.ID), "ignored file .env")
	m.PutFiles(m.Repo, ".env", "KEY=1\n")
	aging.AgeTrash(m, 31)
	m.AwaitCount("trash_expired", 1)
	m.Run("restore", edited.ID)
	wantSame(t, "the ignored files",
		m.ReadFile(edited.WorkDir, ".env")+m.ReadFile(edited.WorkDir, "app.db"), "KEY=2\nrows\n")
}

func TestAPurgeShowsItsTeardownAndAsksAboutWhatThatLeaves(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	const teardown = "echo down >>~/runs; test ! -e ~/dump || echo rows >dump.db"
	m.CommitFiles(m.Repo, ".gitignore", "*.db\n", ".rcd.toml", "teardown = '"+teardown+"'")
	m.Start()
	plain, dumping := mergedBench(m), workbench.Open(m)
	harness.Contains(t, m.Run("clean"), teardown)
	harness.Contains(t, m.Run("trash"), "after the teardown: "+teardown)
	asked := harness.Call(m, protocol.Purge, protocol.PurgeArgs{Session: plain.ID}).Ask
	if asked == nil || asked.Lines[0] != teardown || harness.Exists(m.Home, "runs") {
		t.Fatalf("the purge asked %+v, or ran the teardown first", asked)
	}
	purged := m.Try("trash", "purge", plain.ID)
	harness.Contains(t, purged.Stderr+purged.Stdout, "teardown runs first", teardown, "Purged")

	m.PutFiles(m.Home, "dump", "")
	m.Run("rm", dumping.ID)
	harness.Contains(t, m.Refused("trash", "purge", dumping.ID), "has run", "ignored file dump.db")
	wantHolds(m, dumping.ID, "ignored file dump.db")
	m.Run("trash", "purge", "--yes", dumping.ID)
	wantSame(t, "the runs", m.ReadFile(m.Home, "runs"), "down\ndown\n")
	wantNoTrace(m)
}

func TestATeardownThatFailsAndWritesCanStillBePurged(t *testing.T) {
	t.Parallel()
	const teardown = "echo >>~/runs; echo >$(wc -l <~/runs).log; false"
	w := workbench.Start(t, ".gitignore", "*.log\n", ".rcd.toml", "teardown = '"+teardown+"'")
	harness.Contains(t, w.Refused("rm", "--teardown", w.ID), "the teardown failed")
	harness.Contains(t, w.Try("trash", "purge", "--yes", w.ID).Stderr, "ignored file 1.log", "ignored file 2.log")
	wantNoTrace(w.Machine)
}

func TestExpiryRunsOnlyTheTeardownThatWasAnnounced(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.PutFiles(m.Repo, ".rcd.toml", "teardown = 'echo old >>~/runs'")
	m.Start()
	before, after := workbench.Open(m), workbench.Open(m)
	m.Run("rm", before.ID)
	m.PutFiles(m.Repo, ".rcd.toml", "teardown = 'echo new >>~/runs'")
	m.Run("rm", after.ID)
	aging.AgeTrash(m, 31)
	m.AwaitCount("trash_expired", 1)
	wantHolds(m, before.ID, "a teardown that needs your consent")
	harness.Contains(t, m.Refused("trash", "purge", before.ID), "echo new")
	wantSame(t, "the runs", m.ReadFile(m.Home, "runs"), "new\n")
}

func TestCleanMovesExactlyWhatWasCounted(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	resting, working := mergedBench(m), mergedBench(m)
	m.Send(working.ID, harness.Script(harness.Hold("busy")))
	m.Model.AwaitHold("busy")
	use := harness.RunJSON[[]protocol.SessionDisk](m, "du", "--json")
	if !use[0].Cleanable || use[1].Cleanable || !use[1].Merged {
		t.Errorf("disk use = %+v", use)
	}
	harness.Contains(t, m.Run("du"), "yes, but in use")
	harness.Contains(t, m.Try("clean").Stderr, "stays: it is in use")
	if entries := m.Trash(); len(entries) != 1 || entries[0].ID != resting.ID {
		t.Errorf("the trash holds %+v, want only %s", entries, resting.ID)
	}
}

func TestAppTrashNamesWhatGoesAndMovesWhatItShowed(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	const teardown = "echo docker compose down --volumes --remove-orphans >~/torn-down"
	m.CommitFiles(m.Repo, ".gitignore", ".env\n*.db\n", ".rcd.toml", "teardown = '"+teardown+"'")
	m.Start()
	holding, shown, working, late := workbench.Open(m), mergedBench(m), mergedBench(m), mergedBench(m)
	m.Shell(holding.WorkDir, "echo >.env; echo >app.db; git init -q api; git -C api commit -q --allow-empty -m Only")
	m.Run("rm", holding.ID)
	m.Send(working.ID, harness.Script(harness.Hold("busy")))
	m.Model.AwaitHold("busy")
	m.PutFiles(late.WorkDir, "draft", "\n")

	phone := browser.Pair(m)
	phone.Tap("Machines")
	phone.Tap("Trash and disk")
	phone.See("inner repository api", "ignored file app.db", teardown, "Merged, in use", "Move 1 merged session")
	phone.Check("trash-holds")
	phone.Tap("Delete for good")
	phone.See("Its teardown runs first")
	phone.Check("trash-purge")
	wantAbsent(t, m.Home, "torn-down")
	m.Shell(late.WorkDir, "rm draft") // it could now be moved, though the screen does not say so
	phone.Tap("Close")
	phone.Tap("Move 1 merged session to trash")
	phone.See("Moved to the trash")
	if entries := m.Trash(); len(entries) != 2 || entries[1].ID != shown.ID {
		t.Errorf("the trash holds %+v, want %s and %s", entries, holding.ID, shown.ID)
	}
}

func TestAHandMadeFileAmongBuildOutputDoesNotExpire(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.CommitFiles(m.Repo, ".gitignore", "bin\nout\n", ".rcd.toml", "setup = 'mkdir bin out; echo made >out/schema.txt'")
	m.Start()
	built, mixed := workbench.Open(m), workbench.Open(m)
	for _, w := range []workbench.Bench{built, mixed} {
		w.Turn("cp /bin/sh bin/app")
	}
	m.PutFiles(mixed.WorkDir, "bin/deploy.sh", "rsync\n", "out/schema.txt", "mine\n")
	m.Run("rm", built.ID, mixed.ID)
	wantHolds(m, built.ID, "")
	aging.AgeTrash(m, 31)
	m.AwaitCount("trash_expired", 1)
	const why = " (not known to be build output)"
	wantHolds(m, mixed.ID, "ignored file bin/deploy.sh"+why+", ignored file out/schema.txt"+why)
	m.Run("restore", mixed.ID)
	wantSame(t, "the script", m.ReadFile(mixed.WorkDir, "bin/deploy.sh"), "rsync\n")
}
