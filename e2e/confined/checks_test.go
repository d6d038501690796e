package confined

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
)

func TestChecksAndForksAreInside(t *testing.T) {
	m, s := started(t)
	m.CommitFiles(m.Repo, ".gitignore", "built\n")
	m.WriteFile(m.Repo+"/.rcd.toml", `check = "touch ~/checked; git status -s; test -e built && ! test -e clash"`)
	m.Run("update", s.ID)
	m.Run("send", "--wait", s.ID, harness.Script(harness.Bash("touch built a; git add a; git commit -qm a; echo 1 >b")))
	sh(m, s, "rm ~/checked")

	fork := awaitIdle(m, m.Run("fork", s.ID))
	expect.Equal(t, "in the fork", sh(m, fork, "git log -1 --format=%s; git status -s; touch ~/forked"), "a\n?? b")

	m.CommitFiles(m.Repo, "clash", "")
	harness.Contains(t, m.Refused("merge", s.ID), "check")
	m.Shell(m.Repo, "git mv clash fine; git commit -qm rename")
	m.Run("merge", s.ID)
	sh(m, s, "test -e ~/checked")
	expect.NoFile(t, m.Home, "checked")
	expect.NoFile(t, m.Home, "forked")
}
