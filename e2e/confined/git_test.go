package confined

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestWorkGoesBothWaysAndLands(t *testing.T) {
	m, s := started(t)
	items := m.PlayTurn(s.ID,
		harness.Bash("echo one >a && git add a && git commit -qm one && echo two >>a && git stash -q"))
	expect.Equal(t, "cards", len(items.Of(protocol.KindApproval)), 0)
	harness.Eventually(t, "the commit to reach the branch", func() bool {
		return m.Git(m.Repo, "log", "-1", "--format=%s by %an", s.Branch) == "one by Test"
	})
	expect.Equal(t, "the repository's stash", m.Git(m.Repo, "stash", "list"), "")

	m.CommitFiles(m.Repo, "b", "main's\n")
	m.PlayTurn(s.ID, harness.Bash("git rebase -q main && git stash pop -q"))
	expect.Equal(t, "the status inside", sh(m, s, "git status --short"), "M a")
	harness.Contains(t, m.Run("diff", s.ID), "+two")
	expect.Equal(t, "the branch's parent", m.Git(m.Repo, "rev-parse", s.Branch+"^"), m.Git(m.Repo, "rev-parse", "main"))

	m.Run("commit", s.ID, "-m", "two")
	m.CommitFiles(m.Repo, "c", "main's too\n")
	m.Run("update", s.ID)
	expect.Equal(t, "inside after an update", sh(m, s, "git status --short; git log -1 --format=%s; cat c"),
		"Merge branch 'main' into rcd/work\nmain's too")

	sh(m, s, "echo three >>a; git add a")
	m.Run("revert", s.ID, "a", "--yes")
	expect.Equal(t, "inside after a revert", sh(m, s, "git status --short"), "D  a")
	checkpoints := harness.RunJSON[[]protocol.Checkpoint](m, "checkpoints", s.ID, "--json")
	m.Run("rewind", s.ID, strconv.Itoa(checkpoints[len(checkpoints)-1].Number))
	expect.Equal(t, "inside after a rewind", sh(m, s, "git show :a | tail -1"), "three")

	m.Git(s.Dir, "commit", "-qam", "at the desk")
	m.Run("merge", s.ID)
	expect.Equal(t, "inside after a commit at the desk", sh(m, s, "git status --short; git log -1 --format=%s"),
		"at the desk")
	expect.Equal(t, "what landed", m.ReadFile(m.Repo, "a"), "one\ntwo\nthree\n")
	m.Git(m.Repo, "fsck", "--strict")
}

func TestAConflictIsResolvedInsideAndConcludedFromOutside(t *testing.T) {
	m, s := started(t)
	sh(m, s, "echo ours >README.md; git commit -qam ours")
	m.CommitFiles(m.Repo, "README.md", "theirs\n", "other", "main's\n")
	harness.Contains(t, m.Refused("update", s.ID), "conflicts with main")
	try(m, s, "git merge main; echo both >README.md")
	expect.Without(t, m.Run("diff", s.ID), "main's")
	harness.Contains(t, m.Run("commit", s.ID, "-m", "Merge"), "Concluded the merge")
	m.Run("merge", s.ID)
	expect.Equal(t, "what landed", m.ReadFile(m.Repo, "README.md"), "both\n")
}

func TestCommitsAreCheckedAndNeverOverwriteOthers(t *testing.T) {
	m, s := started(t)
	objects := m.Git(m.Repo, "count-objects")
	sh(m, s,
		`blob=$(echo evil | git hash-object -w --stdin); inner=$(printf '100755 blob %s\tconfig\n' $blob | git mktree)
		tree=$(printf '040000 tree %s\t.git\n' $inner | git mktree)
		git update-ref HEAD $(git commit-tree -p HEAD -m evil $tree)`)
	harness.Contains(t, m.Refused("diff", s.ID), "did not pass git's checks", "hasDotgit")
	expect.Equal(t, "the repository's objects", m.Git(m.Repo, "count-objects"), objects)
	expect.Counted(m, "confined_commits_refused", 1)

	m.Run("stop", s.ID) // so that nothing looks between the next two commits
	sh(m, s, "git reset -q main")
	m.Git(s.Dir, "commit", "-qm", "at the desk", "--allow-empty")
	private := strings.TrimSpace(sh(m, s, "git rev-parse --absolute-git-dir"))
	harness.Eventually(t, "the desk's commit to be seen inside", func() bool {
		return m.Git(m.Repo, "--git-dir", private, "log", "-1", "--format=%s") == "at the desk"
	})
	m.Kill()
	m.Shell(s.Dir, "echo new >new; git add new; git commit -qm outside")
	m.Git(s.Dir, "--git-dir", private, "commit", "-qm", "inside", "--allow-empty")
	m.Start()
	_, remedy, _ := strings.Cut(m.Refused("diff", s.ID), "ask the agent to run: ")
	sh(m, s, remedy)
	expect.Equal(t, "the file from outside", m.Git(m.Repo, "show", s.Branch+":new"), "new")
	harness.Contains(t, m.Git(m.Repo, "log", "--format=%s", s.Branch), "outside", "inside")
}

func TestTheLayerCountsAndGoesWithThePurge(t *testing.T) {
	m, s := started(t)
	size := func() int64 { return harness.RunJSON[[]protocol.SessionDisk](m, "du", "--json")[0].Bytes }
	before := size()
	sh(m, s, "echo kept >~/kept; head -c 3000000 /dev/urandom >/tmp/large; echo x >>README.md; git stash -q")
	if grown := size() - before; grown < 3_000_000 {
		t.Errorf("rcd du grew by %d bytes", grown)
	}
	m.Run("rm", s.ID)
	harness.Contains(t, strings.Join(m.Trash()[0].Holds, "\n"), "a stash in the sandbox")
	m.Run("restore", s.ID)
	expect.Equal(t, "inside after a restore", sh(m, s, "cat ~/kept; git stash list | wc -l"), "kept\n1")
	m.WriteFile(m.Repo+"/.rcd.toml", `teardown = "cp ~/kept torn-down && git stash show"`)
	m.Run("rm", s.ID, "--teardown")
	expect.Equal(t, "the teardown's file", m.ReadFile(filepath.Dir(s.Dir), ".trash", s.Slug, "torn-down"), "kept\n")
	m.Run("trash", "purge", s.ID, "--yes")
	if left, err := os.ReadDir(filepath.Dir(s.Dir)); err == nil {
		t.Errorf("the purge left %v", left)
	}
}

func TestSubmodulesLargeFilesAndProjectFilesWork(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, name := range []string{"git-lfs", "expr"} {
		m.Link(name, harness.NeedProgram(t, name))
	}
	library, remote := m.NewRepo("library"), m.Dir+"/remote.git"
	m.Git(m.Dir, "init", "-q", "--bare", remote)
	m.Shell(m.Repo,
		"git remote add origin file://"+remote+"; git lfs install; git lfs track '*.bin'; echo old >a.bin\n"+
			"git -c protocol.file.allow=always submodule -q add "+library+" lib; echo committed >CLAUDE.md\n"+
			"git add .; git commit -qm more; echo edited >CLAUDE.md\n"+
			"mkdir .claude; echo {} >.claude/settings.local.json")
	m.Start()
	s := begin(m, "work", true)
	expect.Equal(t, "inside", sh(m, s, "cat a.bin lib/README.md CLAUDE.md .claude/*; git status --short"),
		"old\n# Example\nedited\n{}")
	sh(m, s, "echo middle >a.bin; git commit -qam middle; echo new >a.bin; git commit -qam new")
	expect.Equal(t, "the review", len(harness.RunJSON[protocol.Review](m, "diff", s.ID, "--json").Files), 1)
	m.Run("push", s.ID)
	m.Run("merge", s.ID)
	expect.Equal(t, "what landed", m.ReadFile(m.Repo, "a.bin"), "new\n")
	expect.Equal(t, "large files on the remote", m.Shell(remote, "find lfs/objects -type f | wc -l"), "3")
}
