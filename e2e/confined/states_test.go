package confined

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
)

func TestConflictsInsideAreKnownOutside(t *testing.T) {
	m, s := started(t)
	sh(m, s, `echo ours >README.md; printf '\0ours' >data; git add .; git commit -qm ours`)
	m.CommitFiles(m.Repo, "README.md", "theirs\n", "data", "\x00theirs")
	try(m, s, "git merge main")
	harness.Contains(t, m.Refused("commit", s.ID, "-m", "x", "--yes"), `"README.md" is still in conflict`)
	sh(m, s, "echo both >README.md; git add README.md")
	harness.Contains(t, m.Refused("commit", s.ID, "-m", "x"), "data is still in conflict")

	try(m, s, "git merge --abort; git rebase main")
	harness.Contains(t, m.Refused("push", s.ID)+m.Refused("merge", s.ID), "on no branch")
	expect.Equal(t, "the branch in a rebase", m.Git(m.Repo, "log", "-1", "--format=%s", s.Branch), "ours")
	sh(m, s, "echo both >README.md; git add .; GIT_EDITOR=true git rebase --continue")
	m.Run("merge", s.ID)
	expect.Equal(t, "what landed", m.ReadFile(m.Repo, "README.md"), "both\n")
}

func TestNoWorkInsideIsOverwrittenOrPurgedUnasked(t *testing.T) {
	m, s := started(t)
	m.Git(m.Repo, "branch", "feature")
	m.PlayTurn(s.ID, harness.Bash("git commit -qm own --allow-empty"))
	sh(m, s, "git checkout -q feature; git commit -qm aside --allow-empty")
	expect.Equal(t, "the branch while it is left", m.Git(m.Repo, "log", "-1", "--format=%s", s.Branch), "own")
	m.Shell(m.Repo, "git checkout -q "+s.Branch+"; git commit -qm desk --allow-empty; git checkout -q main")
	sh(m, s, "git checkout -q "+s.Branch)
	harness.Contains(t, m.Refused("diff", s.ID), "git merge outside")
	sh(m, s, "git merge -q outside; git checkout -qb next; git commit -qm next --allow-empty")
	expect.Equal(t, "the branch under a new name", m.Git(m.Repo, "log", "-1", "--format=%s", s.Branch), "next")

	m.CommitFiles(m.Repo, "other", "main's\n")
	m.Git(m.Repo, "branch", "-f", "feature", "main")
	m.PlayTurn(s.ID,
		harness.Bash("git checkout -q --detach; echo x >>README.md; git commit -qam stray; git checkout -q next"))
	expect.Equal(t, "what was kept", sh(m, s, "git log -1 --format=%s --branches='feature-kept-*'"), "aside")

	sh(m, s, "git worktree add -q /tmp/second; echo staged >gone; git add gone; rm gone")
	fork := strings.TrimSpace(m.Run("fork", s.ID))
	expect.Equal(t, "staged in a fork", sh(m, awaitIdle(m, fork), "git show :gone"), "staged")
	m.Run("rm", s.ID)
	harness.Contains(t, strings.Join(m.Trash()[0].Holds, "\n"), "1 commit in the sandbox alone",
		"gone with a staged version", "1 commit on no branch in the sandbox", "another worktree")
}

func TestTheHooksOfTheMomentSeeWhatWouldLand(t *testing.T) {
	m, s := started(t)
	sh(m, s, "git commit -qm first --allow-empty; echo SECRET >b")
	m.Shell(m.Repo, `mkdir -p .git/hooks; cd .git/hooks
		echo 'git diff --cached --name-only | grep -q b || exit 0; git branch --show-current; exit 1' >pre-commit
		chmod +x pre-commit`)
	harness.Contains(t, m.Refused("commit", s.ID, "-m", "x"), s.Branch)
	sh(m, s, "git add b; git commit -qnm unchecked")
	harness.Contains(t, m.Refused("merge", s.ID, "--squash", "-m", "x"), "a hook refused: main")
	m.Shell(m.Repo, "rm .git/hooks/pre-commit")
	m.Run("merge", s.ID, "--squash", "-m", "x")
}
