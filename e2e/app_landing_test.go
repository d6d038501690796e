package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"rcd/e2e/browser"
	"rcd/e2e/harness"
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
	phone, id := appOpen(m, "hello")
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
	phone, id := appOpen(m, "hello")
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
