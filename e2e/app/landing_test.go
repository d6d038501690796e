package app

import (
	"os"
	"path/filepath"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/workbench"
)

func TestAppUpdatesPushesSquashesAndCleansUp(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	origin := filepath.Join(m.Dir, "origin.git")
	m.Git(m.Dir, "clone", "--bare", m.Repo, origin)
	m.Git(m.Repo, "remote", "add", "origin", origin)
	gh := filepath.Join(m.Bin, "gh")
	m.WriteFile(gh, "#!/bin/sh\necho \"$@\" >>\"$HOME/gh-arguments\"\necho https://forge.test/pull/1\n")
	harness.Check(t, os.Chmod(gh, 0o700))
	m.Start()
	phone, id := browser.OpenSession(m, "hello")
	m.AwaitTurns(id, 1)
	dir := m.Session(id).Dir
	m.WriteFile(filepath.Join(dir, "feature.txt"), "new\n")
	m.Run("commit", id)
	appCommit(m, "meanwhile.txt", "on main\n")

	phone.Tap("Changes")
	phone.See("1 behind")
	phone.Tap("More")
	phone.Tap("Update from main")
	phone.SeeNo("1 behind")
	harness.Contains(t, m.ReadFile(dir, "meanwhile.txt"), "on main")

	phone.Tap("More")
	phone.Tap("Push")
	phone.SeeNo("Update from main")
	if got, want := m.Git(origin, "rev-parse", "rcd/the-task"), m.Git(dir, "rev-parse", "HEAD"); got != want {
		t.Errorf("the pushed branch is at %s, want %s", got, want)
	}
	phone.Tap("More")
	phone.Tap("Open a pull request…")
	phone.Type("Title", "Please take this")
	phone.Tap("Draft")
	phone.Tap("Push and open")
	phone.Await(`document.querySelector(".banners a")?.href === "https://forge.test/pull/1"`)
	harness.Contains(t, m.ReadFile(m.Home, "gh-arguments"), "Please take this", "--draft")

	phone.Tap("Merge…")
	phone.Tap("Squash into one commit")
	phone.Type("Commit message", "All in one")
	phone.Tap("Merge")
	phone.SeeNo("Merge this work")
	if got := m.Git(m.Repo, "log", "-2", "--format=%s"); got != "All in one\nChange meanwhile.txt" {
		t.Errorf("main ends in %q", got)
	}

	phone.Tap("Back")
	phone.Tap("Back")
	phone.Tap("Machines")
	phone.Tap("Trash and disk")
	phone.See("Merged · ")
	phone.Check("disk")
	phone.Tap("Move 1 merged session to trash")
	phone.Tap("Delete for good")
	phone.Tap("Delete")
	phone.See("Removed sessions wait here")
	m.Refused("restore", id)
}

func TestAppHandsAConflictToTheAgent(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	phone, id := browser.OpenSession(m, "hello")
	m.AwaitTurns(id, 1)
	m.WriteFile(filepath.Join(m.Session(id).Dir, "README.md"), "the session's\n")
	m.Run("commit", id)
	appCommit(m, "README.md", "main's\n")

	phone.Tap("Changes")
	phone.Tap("Merge…")
	phone.Tap("Merge")
	phone.See("These files conflict")
	phone.Check("conflict")
	phone.Tap("Ask the agent to resolve them")
	m.AwaitTurns(id, 2)
	harness.Contains(t, m.FakeInput(), "README.md")
	if got := m.Git(m.Repo, "status", "--porcelain"); got != "" {
		t.Errorf("the main checkout has changes: %q", got)
	}
}

func TestAppRetriesSetupAndOffersTeardown(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	appCommit(m, ".rcd.toml", `setup = 'test -e "$HOME/fixed" || { echo missing-$((6*7)); exit 1; }'
teardown = 'echo done >"$HOME/torn-down"'
`)
	m.Git(m.Repo, "branch", "begun-elsewhere")
	m.Start()
	phone := browser.Pair(m)
	phone.Tap("New session")
	phone.Choose("Agent", harness.Fake)
	phone.Type("Prompt", "hello")
	phone.Tap("More choices")
	phone.Type("Start from", "begun-elsewhere")
	phone.Tap("Work on that branch itself")
	phone.Tap("Start")
	phone.See("The setup failed", "missing-42")
	phone.Check("setup")
	m.WriteFile(filepath.Join(m.Home, "fixed"), "")
	phone.Tap("Run it again")
	phone.See("OK.")

	phone.Tap("Session menu")
	phone.See("Branch begun-elsewhere")
	phone.Tap("Move to trash")
	phone.Tap("Tear down")
	phone.See("torn-down")
	if harness.Exists(m.Home, "torn-down") {
		t.Fatal("the teardown ran before the answer")
	}
	phone.Tap("Go ahead")
	phone.SeeNo("Are you sure?")
	harness.Contains(t, m.ReadFile(m.Home, "torn-down"), "done")
	phone.Tap("Undo")
	phone.SeeNo("No sessions yet")
}

func TestAppCommitsOnlyWhatItShowedAndConcludesAMerge(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	phone, id := browser.OpenSession(m, "hello")
	m.AwaitTurns(id, 1)
	dir := m.Session(id).Dir
	m.PutFiles(dir, "README.md", "the session's\n")
	phone.Tap("Changes")
	phone.Tap("Commit…")
	phone.See("Commit 1 file")
	m.PutFiles(dir, "unseen.txt", "u\n")
	phone.Tap("Commit")
	phone.See("The work has changed since you opened this")
	phone.Check("commit-outdated")
	expect.Equal(t, "commits", m.Git(dir, "rev-list", "--count", "main..HEAD"), "0")
	phone.Tap("Close")
	phone.Tap("Commit…")
	phone.See("Commit 2 files")
	phone.Tap("Commit")
	phone.See("1 commit ahead")

	phone.TapText("unseen.txt")
	phone.Tap("Revert")
	phone.See("Taken back, but still in a commit: unseen.txt")
	phone.Check("withdrawn")
	appCommit(m, "README.md", "main's\n")
	m.Shell(dir, "git commit -qam Tidy; git merge main || git checkout --ours README.md")
	phone.Tap("Refresh")
	phone.See("Still in conflict: README.md")
	phone.Check("unresolved")
	phone.See("A merge is under way")
	phone.Tap("Commit…")
	phone.See("Conclude the merge")
	phone.Tap("Commit")
	phone.See("README.md is still in conflict")
	phone.Tap("Go ahead")
	phone.Tap("Merge…")
	phone.Tap("Merge")
	phone.See("Changes that main does not have yet")
	expect.Equal(t, "the file on main", m.ReadFile(m.Repo, "README.md"), "the session's\n")
}

func TestAppShowsACheckpointsOwnFileAndSaysWhatItsRewindTakes(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	phone, id := browser.OpenSession(m, "hello")
	m.AwaitTurns(id, 1)
	w := workbench.Bench{Machine: m, ID: id, WorkDir: m.Session(id).Dir}
	m.PutFiles(w.WorkDir, "a.txt", "as it was then\n")
	m.Run("revert", id, "a.txt")
	m.PutFiles(w.WorkDir, "a.txt", "as it is today\n", "b.txt", "later\n")
	phone.Tap("Changes")
	phone.Tap("Checkpoints")
	phone.TapText("hello")
	phone.See("every later change, except what main has")
	phone.Check("rewind")
	phone.TapText("a.txt")
	phone.Tap("Whole file")
	phone.See("Changes only", "as it was then")
	phone.Tap("Back")
	phone.Tap("Back")
	phone.TapText("return a.txt")
	phone.See("only the files that the revert changed")
	phone.Tap("Every file, with no exception")
	phone.Tap("Rewind to before this")
	phone.See("Returned a.txt, b.txt")
}
