package releases

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

// recordWork has the build under test do a day's work, and stores in dir what that leaves on disk.
func recordWork(t *testing.T, dir string) {
	m := harness.New(t)
	m.SetHome(workState)
	m.Shell(workTop, `mkdir shop notes folder
		cd shop; git init -q -b main --template=
		echo '*.txt text' >.gitattributes; echo '*.log' >.gitignore
		echo one >list.txt; echo 'port = 1' >app.conf; echo shipped >old.log
		git add -f .; git commit -qm Start
		cd ../notes; git init -q -b main --template=
		echo monday >diary.md; echo milk >shopping.md; git add .; git commit -qm Start
		echo tuesday >>diary.md; echo 'only here' >idea.md; echo eggs >>shopping.md; git add shopping.md
		cd ../folder; printf 'Dear all,\r\n' >letter.txt; echo 'only here' >address.txt`)
	m.Start(workShop)
	m.Run("run", "--yes", "--mode", "same-dir", workNotes)
	m.Run("run", "--yes", workFolder)
	work := storedWork{
		Sessions: []storedSession{recordWorktreeSession(m), recordSameDirSession(m), recordFolderSession(m)},
		Trash: []storedEntry{
			recordEntry(m, "unfinished", true, workShop, `echo done >part.md; git add .; git commit -qm 'Do a part'
				echo staged >list.txt; git add list.txt; echo unstaged >>list.txt
				echo untracked >loose.md; chmod 750 loose.md; echo ignored >debug.log`),
			recordEntry(m, "untouched", false, workShop, "true"),
		},
	}
	m.Shutdown()

	facts, err := json.MarshalIndent(work, "", "  ")
	harness.Check(t, err)
	m.WriteFile(filepath.Join(dir, workFacts), string(facts)+"\n")
	for _, ofThisMachine := range []string{
		m.Paths.Identity(), m.Paths.ConfigFile(), m.Paths.Pointer(), filepath.Dir(m.Paths.Log()),
	} {
		harness.Check(t, os.RemoveAll(ofThisMachine))
	}
	found := m.Finish(m.Program("grep", "-rlF", "-e", m.Dir, "-e", harness.Root(), workTop))
	if found.Code != 1 {
		t.Fatalf("these files name a path of this machine:\n%s%s", found.Stdout, found.Stderr)
	}
	runTar(t, "--create", "--owner=0", "--group=0", "--numeric-owner", "--sort=name",
		"--file", filepath.Join(dir, workArchive), filepath.Base(workTop))
}

func openNamedBench(m *harness.Machine, workspace, title string) workbench.Bench {
	m.T.Helper()
	return workbench.Open(m, "--dir", workspace, "--title", title)
}

// beforeTurn notes the files that the next turn's checkpoint will hold.
func beforeTurn(w workbench.Bench) storedRewind {
	rewind := beforeUndoable(w)
	rewind.Modes = nil
	return rewind
}

// beforeUndoable notes what the undo of the next revert or rewind must give back.
func beforeUndoable(w workbench.Bench) storedRewind {
	files, modes := readFolder(w.T, w.WorkDir)
	return storedRewind{len(describeCheckpoints(w.Machine, w.ID)) + 1, files, modes}
}

func stored(w workbench.Bench, rewinds ...storedRewind) storedSession {
	w.Run("stop", w.ID)
	session := storedSession{
		Slug: w.Session(w.ID).Slug, Dir: w.WorkDir, Checkpoints: describeCheckpoints(w.Machine, w.ID), Rewinds: rewinds,
	}
	if !strings.HasPrefix(w.WorkDir, workState) {
		session.Review = changedFiles(w.Machine, w.ID)
	}
	return session
}

func recordWorktreeSession(m *harness.Machine) storedSession {
	w := openNamedBench(m, workShop, "feature")
	w.Turn("echo feature >feature.md; git add .; git commit -qm 'Add a feature'")
	m.Run("merge", "--squash", w.ID)
	m.CommitFiles(workShop, "colleague.md", "from a colleague\n")
	m.Run("update", w.ID)
	w.Turn("echo trial >trial.md; git add .; git commit -qm 'Try it'; echo 'never committed' >draft.md")
	withTrial := beforeTurn(w)
	w.Turn("git reset -q --hard HEAD~; rm draft.md; echo second >second.md")
	w.Turn("echo mistake >second.md")
	m.Run("rewind", w.ID, "5")
	// Git would give none of these back as they are: the line endings, the permissions, the ignored file.
	w.Turn(`printf 'one\r\ntwo\r\n' >list.txt; echo 'port = 2' >app.conf; chmod 604 app.conf
		git rm -q --cached old.log; echo 'ignored, and in the way' >old.log`)
	beforeRevert := beforeUndoable(w)
	m.Run("revert", w.ID, "list.txt", "app.conf", "old.log")
	return stored(w, beforeRevert, withTrial)
}

func recordSameDirSession(m *harness.Machine) storedSession {
	w := openNamedBench(m, workNotes, "tidy")
	atStart := beforeTurn(w)
	w.Turn("rm idea.md; echo wednesday >>diary.md")
	w.Turn("echo bread >shopping.md; chmod 640 shopping.md; echo plan >plan.md")
	beforeRewind := beforeUndoable(w)
	m.Run("rewind", "--yes", w.ID, "2")
	return stored(w, beforeRewind, atStart)
}

func recordFolderSession(m *harness.Machine) storedSession {
	w := openNamedBench(m, workFolder, "letter")
	atStart := beforeTurn(w)
	w.Turn(`printf 'we move.\r\n' >>letter.txt; rm address.txt; echo draft >draft.txt`)
	withDraft := beforeTurn(w)
	w.Turn("rm draft.txt; echo final >final.txt")
	return stored(w, withDraft, atStart)
}

func recordEntry(m *harness.Machine, slug string, holdsWork bool, workspace, work string) storedEntry {
	w := openNamedBench(m, workspace, slug)
	w.Turn(work)
	m.Run("stop", w.ID)
	m.AwaitState(w.ID, protocol.Stopped)
	entry := describeEntry(m, slug, w.WorkDir, holdsWork)
	m.Run("rm", w.ID)
	return entry
}
